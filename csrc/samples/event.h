/* Reads one line of a journal, as far as is needed to tell which trials it is about. */
#ifndef TIDEMARK_SAMPLES_EVENT_H
#define TIDEMARK_SAMPLES_EVENT_H

#include "samples/columns.h"

/* What the lines of a run have in common. */
typedef struct {
  Texts metrics; /* each without its value */
  Buffer values; /* a TableValue for each, whose `series` is a number in `metrics` */
  Buffer event, metric;
} EventStore;

typedef struct {
  Span kind, name;
  const char *trials, *jobs; /* where those lists start */
  const char *trial;         /* where its id starts */
  Span rest;                 /* the event without what follows here; valid until the next one */
  Span job;
  Number seconds;
  int64_t peak_memory_bytes;
  bool has_job, has_seconds, has_peak, has_metrics;
  bool is_first_attempt, has_passed, counts;
  bool has_time;
  int members;
  bool is_odd; /* a member that would have been cut out has an unusual value */
} Event;

/* Returns false if the line is no object, or not one that this can be sure of. A NUL must follow
   the line. Its metrics are added to the store. */
bool event_read(lua_State *L, Span line, EventStore *store, Event *event);

#endif
