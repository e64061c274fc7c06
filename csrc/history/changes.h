/* Finds what has changed in series of measurements from run to run. docs/reference/history.md
   gives the method. */
#ifndef TIDEMARK_HISTORY_CHANGES_H
#define TIDEMARK_HISTORY_CHANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"

/* A series that has values in fewer runs is not judged. */
enum { HISTORY_LEAST_RUNS = 5 };

/* The median of one series' values in one run, on one set of hosts. It is finite. */
typedef struct {
  uint32_t run;   /* numbered from 0, oldest first */
  uint32_t hosts; /* an index into `host_sets` */
  double value;
} Observation;

typedef struct {
  const uint32_t *hosts; /* numbered from 0; none if they are unknown */
  size_t count;
} HostSet;

typedef struct {
  const Observation *observations; /* in the order of their runs */
  size_t count;
  int better; /* 1 if higher is better, -1 if lower is, and otherwise 0 */
  /* The level that held before the first observation, or NAN. It lets a change be seen after the
     runs from before it have been deleted. */
  double earlier_level;
} Series;

typedef struct {
  const Series *series;
  size_t series_count;
  const HostSet *host_sets;
  size_t run_count, host_count;
  double threshold; /* the least change that matters, as a share */
} History;

typedef enum {
  CHANGE_STEP,
  CHANGE_DRIFT,
  CHANGE_OUTLIER, /* one run was off, and the level stayed */
  CHANGE_SUSPECT, /* the newest values are off, but they are too few to be sure */
  CHANGE_HOST,    /* the values on one host are off, and those on others are not */
} ChangeKind;

typedef struct {
  ChangeKind kind;
  uint32_t series;
  uint32_t run;         /* the first that shows it */
  double before, after; /* levels, in the series' unit; of a host, the others' and its own */
  double low, high;     /* the 95% interval of `after`, with `before` taken as given */
  double origin;        /* of a step, the level before the smaller moves that led up to it */
  double latest;        /* the series' level now, without outliers, suspects and odd hosts */
  uint32_t host;        /* of CHANGE_HOST, like the two below */
  bool was_sound;       /* the host was like the others before `run`, or less far off */
  bool is_sound;        /* it is like them again */
} Change;

/* Appends a Change for each finding. The steps and drifts of a series stand together, in the order
   of time. If memory runs out, the buffer is marked as failed. */
void history_find_changes(const History *history, Buffer *changes);

#endif
