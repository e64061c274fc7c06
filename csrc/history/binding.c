/* The functions of core.history. Runs and series are numbered from 1 in Lua, and from 0 in C. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "history/collection.h"
#include "history/stamp.h"
#include "history/summarize_binding.h"
#include "stats/sample.h"

#define COLLECTION_TYPE "tidemark.history"

static int history_stamp(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)stamp_of_run(binding_check_text(L, 1)));
  return 1;
}

static int history_open(lua_State *L) {
  Summary summary;
  Span bytes = binding_check_span(L, 1);
  if (!summary_read(bytes, &summary) || !summary_has_its_checksum(bytes))
    return 0;
  binding_push_span(L, summary.head);
  binding_push_span(L, summary.facts);
  return 2;
}

static Collection *check_collection(lua_State *L) {
  Collection *collection = luaL_checkudata(L, 1, COLLECTION_TYPE);
  binding_check_memory(L, &(Buffer){.failed = collection_has_failed(collection)});
  return collection;
}

enum { BYTES = 2, RUN, RECIPE, SITE, RESOLVE };

/* Returns the collection's number for each item of a list. */
static const uint32_t *number_items(lua_State *L, const Summary *summary, SummaryList list) {
  Collection *collection = check_collection(L);
  uint32_t scope = (uint32_t)luaL_checkinteger(L, list == LIST_POINTS ? RECIPE : SITE);
  uint32_t *numbers = lua_newuserdatauv(L, summary->counts[list] * sizeof *numbers, 0);
  Span rest = summary->lists[list], text;
  for (size_t i = 0; summary_take_text(&rest, &text); i++)
    numbers[i] = collection_number(collection, list, scope, text);
  check_collection(L);
  return numbers;
}

static Target ask_for_target(lua_State *L, const Collection *collection, uint32_t point,
                             uint32_t metric) {
  lua_pushvalue(L, RESOLVE);
  binding_push_span(L, collection_text(&collection->lists[LIST_POINTS], point));
  binding_push_span(L, collection_text(&collection->lists[LIST_METRICS], metric));
  lua_call(L, 2, 2);
  lua_Integer series = lua_tointeger(L, -2) - 1;
  double factor = lua_tonumber(L, -1);
  lua_pop(L, 2);
  if (series < 0 || (size_t)series > collection_series_count(collection) || !(factor > 0))
    luaL_error(L, "expected a known series or the next one, and a positive factor");
  return (Target){(uint32_t)series, factor};
}

static Target *find_target(lua_State *L, Collection *collection, uint32_t point, uint32_t metric) {
  Target *target = collection_target(collection, point, metric);
  if (target == NULL)
    binding_check_memory(L, &(Buffer){.failed = true});
  return target;
}

static int history_add(lua_State *L) {
  Collection *collection = check_collection(L);
  Summary summary;
  luaL_argcheck(L, summary_read(binding_check_span(L, BYTES), &summary), BYTES, "no summary");
  lua_Integer run = luaL_checkinteger(L, RUN) - 1;
  luaL_argcheck(L, run >= 0 && run < INT32_MAX, RUN, "out of range");
  luaL_checktype(L, RESOLVE, LUA_TFUNCTION);
  const uint32_t *numbers[LIST_COUNT];
  for (SummaryList list = 0; list < LIST_COUNT; list++)
    numbers[list] = number_items(L, &summary, list);
  for (Median median; summary_take_median(&summary.medians, &median);) {
    uint32_t point = numbers[LIST_POINTS][median.of[LIST_POINTS]];
    uint32_t metric = numbers[LIST_METRICS][median.of[LIST_METRICS]];
    Target target = *find_target(L, collection, point, metric);
    if (target.factor == 0) {
      target = ask_for_target(L, collection, point, metric);
      *find_target(L, collection, point, metric) = target;
    }
    uint32_t hosts = numbers[LIST_HOSTS][median.of[LIST_HOSTS]];
    collection_add(collection, target.series,
                   (Observation){(uint32_t)run, hosts, median.value * target.factor});
  }
  check_collection(L);
  return 0;
}

static int history_extent(lua_State *L) {
  const Collection *collection = check_collection(L);
  size_t series = (size_t)luaL_checkinteger(L, 2) - 1;
  luaL_argcheck(L, series < collection_series_count(collection), 2, "no such series");
  const Extent *extent = (const Extent *)collection->extents.data + series;
  lua_pushinteger(L, extent->first_run + 1);
  lua_pushinteger(L, extent->last_run + 1);
  lua_pushinteger(L, extent->runs);
  return 3;
}

static Series *check_history(lua_State *L, History *history) {
  Series *series = collection_history(check_collection(L), history);
  check_collection(L);
  return series;
}

static int history_medians(lua_State *L) {
  History history;
  const Series *series = check_history(L, &history);
  Buffer *values = binding_new_buffer(L);
  lua_newtable(L);
  for (size_t i = 0; i < history.series_count; i++) {
    values->length = 0;
    for (size_t at = 0; at < series[i].count; at++)
      buffer_add(values, &series[i].observations[at].value, sizeof(double));
    binding_check_memory(L, values);
    Sample sample = {(double *)values->data, series[i].count};
    if (sample.count > 0) {
      sample_sort(sample);
      lua_pushnumber(L, sample_median(sample));
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
  }
  return 1;
}

/* Sets the run before a change, and the hosts of its first run if those were not always used. */
static void set_surroundings(lua_State *L, const Collection *collection, const Series *series,
                             uint32_t run) {
  const Observation *all = series->observations;
  size_t at = 0, uses = 0;
  while (at < series->count && all[at].run < run)
    at++;
  if (at > 0)
    binding_set_integer(L, "previous_run", all[at - 1].run + 1);
  if (at == series->count || (at + 1 < series->count && all[at + 1].run == run))
    return;
  for (size_t i = 0; i < series->count; i++)
    uses += all[i].hosts == all[at].hosts;
  if (uses < series->count) {
    binding_set_span(L, "hosts", collection_text(&collection->lists[LIST_HOSTS], all[at].hosts));
    binding_set_boolean(L, "are_hosts_new", uses == 1);
  }
}

static void push_change(lua_State *L, const Collection *collection, const Series *series,
                        const Change *change) {
  static const char *const kinds[] = {[CHANGE_STEP] = "step",
                                      [CHANGE_DRIFT] = "drift",
                                      [CHANGE_OUTLIER] = "outlier",
                                      [CHANGE_SUSPECT] = "suspect",
                                      [CHANGE_HOST] = "host"};
  lua_newtable(L);
  binding_set_span(L, "kind", span_of(kinds[change->kind]));
  binding_set_integer(L, "series", change->series + 1);
  binding_set_integer(L, "run", change->run + 1);
  binding_set_finite(L, "before", change->before);
  binding_set_finite(L, "after", change->after);
  binding_set_finite(L, "low", change->low);
  binding_set_finite(L, "high", change->high);
  binding_set_finite(L, "origin", change->origin);
  binding_set_finite(L, "latest", change->latest);
  set_surroundings(L, collection, &series[change->series], change->run);
  if (change->kind == CHANGE_HOST) {
    binding_set_span(L, "host", collection_text(&collection->hosts, change->host));
    binding_set_boolean(L, "was_sound", change->was_sound);
    binding_set_boolean(L, "is_sound", change->is_sound);
  }
}

static int history_find(lua_State *L) {
  History history;
  Series *series = check_history(L, &history);
  luaL_checktype(L, 2, LUA_TTABLE);
  history.threshold = luaL_checknumber(L, 3);
  for (size_t i = 0; i < history.series_count; i++) {
    luaL_argcheck(L, lua_geti(L, 2, (lua_Integer)i + 1) == LUA_TTABLE, 2, "a series is missing");
    series[i].better = (int)binding_get_number(L, -1, "direction", 0);
    series[i].earlier_level = binding_get_number(L, -1, "earlier_level", NAN);
    lua_pop(L, 1);
  }
  Buffer *changes = binding_new_buffer(L);
  history_find_changes(&history, changes);
  binding_check_memory(L, changes);
  lua_newtable(L);
  for (size_t i = 0; i < changes->length / sizeof(Change); i++) {
    push_change(L, lua_touserdata(L, 1), series, (const Change *)changes->data + i);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int release(lua_State *L) {
  collection_close(luaL_checkudata(L, 1, COLLECTION_TYPE));
  return 0;
}

static int history_collection(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"add", history_add},   {"extent", history_extent},
      {"find", history_find}, {"medians", history_medians},
      {NULL, NULL},
  };
  binding_define_type(L, COLLECTION_TYPE, methods, release);
  collection_open(binding_new_object(L, COLLECTION_TYPE, sizeof(Collection)));
  return 1;
}

int open_history(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"collection", history_collection}, {"open", history_open}, {"stamp", history_stamp},
      {"summarize", history_summarize},   {NULL, NULL},
  };
  luaL_newlib(L, functions);
  binding_set_integer(L, "LEAST_RUNS", HISTORY_LEAST_RUNS);
  return 1;
}
