/* Gathers the medians of many runs into the series that the detector takes. */
#ifndef TIDEMARK_HISTORY_COLLECTION_H
#define TIDEMARK_HISTORY_COLLECTION_H

#include "accounts/map.h"
#include "history/changes.h"
#include "history/summary.h"
#include "samples/texts.h"

/* What a point and a metric stand for. Their values are multiplied by the factor. */
typedef struct {
  uint32_t series;
  double factor;
} Target;

typedef struct {
  uint32_t first_run, last_run, runs;
  size_t count; /* of its observations */
} Extent;

/* `collection_open` makes an empty one. Once memory has run out, `collection_has_failed`. */
typedef struct {
  /* Each text starts with a scope, so that equal texts of different recipes or sites differ. */
  Texts lists[LIST_COUNT], hosts;
  Map targets;
  Buffer key;     /* reused for each look-up */
  Buffer members; /* the hosts of all sets */
  Buffer ends;    /* of each set, in `members` */
  Buffer extents; /* of each series */
  Buffer entries; /* all observations, newest first */
  uint32_t run_count;
  bool failed;
  /* `collection_history` fills these. */
  Buffer observations, series, host_sets;
} Collection;

void collection_open(Collection *collection);
void collection_close(Collection *collection);
bool collection_has_failed(const Collection *collection);

/* Returns the number of an item of a summary's list. A set of hosts has commas between them. */
uint32_t collection_number(Collection *collection, SummaryList list, uint32_t scope, Span text);

Span collection_text(const Texts *texts, uint32_t number);

/* Returns the target of a point and a metric, or NULL if memory ran out. A new one has the factor
   0, and the caller fills it in. */
Target *collection_target(Collection *collection, uint32_t point, uint32_t metric);

size_t collection_series_count(const Collection *collection);

/* Runs are added newest first. A series is a known one, or the next new one. */
void collection_add(Collection *collection, uint32_t series, Observation observation);

/* Sorts the observations into series, whose `better` and `earlier_level` the caller then sets. */
Series *collection_history(Collection *collection, History *history);

#endif
