/* The differences of all pairs from two samples, without listing them. */
#ifndef TIDEMARK_STATS_PAIRS_H
#define TIDEMARK_STATS_PAIRS_H

#include "stats/sample.h"

/* Returns the difference `after[j] - before[i]` that has this rank; the smallest has rank 1. Both
   samples must be sorted and finite. */
double pairs_difference(Sample before, Sample after, size_t rank);

#endif
