/* The change from one run to another, for rows that may be alike in their noise, such as those of
   one metric in a sweep. docs/reference/comparing.md gives the method. */
#ifndef TIDEMARK_STATS_SHIFTS_H
#define TIDEMARK_STATS_SHIFTS_H

#include <stdbool.h>

#include "stats/interval.h"
#include "stats/sample.h"

typedef struct {
  double tail;       /* the chance that one row's own interval misses on one side */
  double joint_tail; /* the same for an interval that must hold together with all others */
  double threshold;  /* a smaller change does not matter */
} ShiftRules;

typedef struct {
  Sample before, after; /* given by the caller, with at least INTERVAL_LEAST_VALUES values each */
  bool may_be_rounded;  /* given by the caller: the values are measurements, and not counts */
  int harmless_sign;    /* given by the caller: 1 or -1 if any rise, or any fall, is accepted */
  Interval interval;    /* of the change, as a share of the base's median; not always finite */
  int sign;             /* 1 or -1 if the value surely rose or fell */
  bool is_accepted;     /* the change is surely within the threshold, or else harmless */
  bool is_coarse;       /* the interval is as wide as it is only because the values are rounded */
} Shift;

/* Fills in the shifts, and overwrites their values. Returns false if memory ran out. */
bool shifts_estimate(Shift *const *shifts, size_t count, ShiftRules rules);

#endif
