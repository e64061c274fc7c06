#include "history/collection.h"

#include <math.h>

typedef struct {
  uint32_t series;
  Observation observation;
} Entry;

void collection_open(Collection *collection) {
  *collection = (Collection){.targets.value_size = sizeof(Target)};
}

void collection_close(Collection *collection) {
  Buffer *buffers[] = {&collection->key,     &collection->members,  &collection->ends,
                       &collection->extents, &collection->entries,  &collection->observations,
                       &collection->series,  &collection->host_sets};
  for (size_t i = 0; i < sizeof buffers / sizeof(Buffer *); i++)
    buffer_free(buffers[i]);
  for (size_t list = 0; list < LIST_COUNT; list++)
    texts_free(&collection->lists[list]);
  texts_free(&collection->hosts);
  map_clear(&collection->targets);
  collection_open(collection);
}

bool collection_has_failed(const Collection *collection) {
  return collection->failed || collection->members.failed || collection->ends.failed ||
         collection->extents.failed || collection->entries.failed;
}

static uint32_t number_of(Collection *collection, Texts *texts, uint32_t scope, Span text) {
  collection->key.length = 0;
  buffer_add(&collection->key, &scope, sizeof scope);
  buffer_add_span(&collection->key, text);
  uint32_t number = texts_add(texts, span_of_buffer(&collection->key));
  collection->failed |= number == TEXTS_FULL || collection->key.failed;
  return number;
}

uint32_t collection_number(Collection *collection, SummaryList list, uint32_t scope, Span text) {
  size_t known = collection->lists[list].count;
  uint32_t number = number_of(collection, &collection->lists[list], scope, text);
  if (list == LIST_HOSTS && number == known) {
    for (Span name; span_take_word(&text, ",", &name);) {
      uint32_t host = number_of(collection, &collection->hosts, scope, name);
      buffer_add(&collection->members, &host, sizeof host);
    }
    size_t end = collection->members.length / sizeof(uint32_t);
    buffer_add(&collection->ends, &end, sizeof end);
  }
  return number;
}

Span collection_text(const Texts *texts, uint32_t number) {
  Span text = texts_get(texts, number);
  text.at += sizeof(uint32_t);
  return text;
}

Target *collection_target(Collection *collection, uint32_t point, uint32_t metric) {
  uint32_t pair[] = {point, metric};
  Span key = span_sized((const char *)pair, sizeof pair);
  Target *target = map_find(&collection->targets, key);
  return target != NULL ? target : map_add(&collection->targets, key);
}

size_t collection_series_count(const Collection *collection) {
  return collection->extents.length / sizeof(Extent);
}

void collection_add(Collection *collection, uint32_t series, Observation observation) {
  if (series == collection_series_count(collection)) {
    Extent fresh = {.first_run = observation.run, .last_run = observation.run, .runs = 1};
    buffer_add(&collection->extents, &fresh, sizeof fresh);
  }
  /* A huge value can overflow when it is converted to another unit. */
  if (collection->extents.failed || !isfinite(observation.value))
    return;
  Extent *extent = (Extent *)collection->extents.data + series;
  extent->runs += extent->first_run != observation.run;
  extent->first_run = observation.run;
  extent->count++;
  if (observation.run >= collection->run_count)
    collection->run_count = observation.run + 1;
  buffer_add(&collection->entries, &(Entry){series, observation}, sizeof(Entry));
}

static void *room_for(Collection *collection, Buffer *buffer, size_t count, size_t size) {
  void *room = buffer_reserve(buffer, (count + 1) * size);
  collection->failed |= room == NULL;
  return room;
}

Series *collection_history(Collection *collection, History *history) {
  size_t count = collection->entries.length / sizeof(Entry);
  size_t series_count = collection_series_count(collection);
  size_t set_count = collection->ends.length / sizeof(size_t);
  Observation *all = room_for(collection, &collection->observations, count, sizeof *all);
  Series *series = room_for(collection, &collection->series, series_count, sizeof *series);
  HostSet *sets = room_for(collection, &collection->host_sets, set_count, sizeof *sets);
  if (collection_has_failed(collection))
    return NULL;

  const Extent *extents = (const Extent *)collection->extents.data;
  for (size_t i = 0, end = 0; i < series_count; i++) {
    end += extents[i].count;
    series[i] = (Series){.observations = all + end, .earlier_level = NAN};
  }
  /* The entries are newest first, so each series is filled from its end. */
  for (size_t i = 0; i < count; i++) {
    const Entry *entry = (const Entry *)collection->entries.data + i;
    Series *own = &series[entry->series];
    own->count++;
    all[--own->observations - all] = entry->observation;
  }
  const size_t *ends = (const size_t *)collection->ends.data;
  for (size_t i = 0, start = 0; i < set_count; start = ends[i++]) {
    const uint32_t *members = (const uint32_t *)collection->members.data;
    sets[i] = (HostSet){ends[i] > start ? members + start : NULL, ends[i] - start};
  }
  *history = (History){.series = series,
                       .series_count = series_count,
                       .host_sets = sets,
                       .run_count = collection->run_count,
                       .host_count = collection->hosts.count};
  return series;
}
