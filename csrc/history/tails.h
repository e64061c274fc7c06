/* The shape of the noise, as seen so far. Stalls and skewed noise put a few runs in a row far off
   much more often than normal noise does, so a step among them must last longer to be believed. */
#ifndef TIDEMARK_HISTORY_TAILS_H
#define TIDEMARK_HISTORY_TAILS_H

#include <stddef.h>
#include <stdint.h>

enum { TAIL_BINS = 128 };

/* Counts the distances of levels from the median of their neighbours, in deviations. All zeros is
   an empty count. */
typedef struct {
  uint32_t below[TAIL_BINS], above[TAIL_BINS];
} Tails;

void tails_add(Tails *tails, const double *levels, size_t count, double deviation);

/* Returns for how many runs the mean must be `distance` deviations off, for that to have less than
   the chance `tail` under such noise. */
double tails_runs_needed(const Tails *tails, double distance, double tail);

#endif
