/* The 95% confidence interval of a median. docs/reference/statistics.md gives the method. */
#ifndef TIDEMARK_STATS_INTERVAL_H
#define TIDEMARK_STATS_INTERVAL_H

#include "stats/sample.h"

enum { INTERVAL_LEAST_VALUES = 3 };

typedef enum { INTERVAL_TOO_FEW, INTERVAL_STUDENT, INTERVAL_RANKS } IntervalMethod;

typedef struct {
  double low, high; /* unset if the values are too few */
  IntervalMethod method;
} Interval;

/* Returns the method's name, as `ci_method` has it. */
const char *interval_method_name(IntervalMethod method);

/* The sample may be empty. */
Interval interval_of_median(Sample sorted);

#endif
