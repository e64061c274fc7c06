/* Stalls, second peaks and the steps of a coarse timer make a benchmark jump between levels. If
   each of two runs happens to meet only one level, the jump looks like a change, and only the jumps
   of other rows can show that it need not be one. */
#ifndef TIDEMARK_STATS_JUMPS_H
#define TIDEMARK_STATS_JUMPS_H

#include "stats/sample.h"

/* The division of some values into a lower and an upper level. */
typedef struct {
  double size;         /* from the mean of one level to that of the other */
  double upper_chance; /* that a trial meets the upper level */
  double squares;      /* the sum of their squared distances from the means of their levels */
} Jump;

/* Returns the division of both samples' values that leaves the fewest squares. */
Jump jump_find(Sample sorted, Sample other_sorted);

/* Puts the largest first. */
void jumps_sort(Jump *jumps, size_t count);

/* Each jump has a chance that one run of `repeats` trials meets only its lower level, and another
   only its upper. Returns the size of the jump at which these add up to more than `limit`, or 0. */
double jumps_likely_size(const Jump *sorted, size_t count, size_t repeats, double limit);

#endif
