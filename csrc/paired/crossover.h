/* The effect in a crossover trial: pairs of values, each measured in one of the two orders. */
#ifndef TIDEMARK_PAIRED_CROSSOVER_H
#define TIDEMARK_PAIRED_CROSSOVER_H

#include "stats/interval.h"
#include "stats/sample.h"

typedef struct {
  double effect;     /* NAN without a pair in each order */
  Interval interval; /* it takes two in each */
} Crossover;

/* Takes the differences of the pairs in each order, and overwrites them. What the order adds to one
   kind it takes from the other, so it cancels. `tail` is the chance that the interval misses on one
   side. */
Crossover crossover_estimate(Sample forward, Sample backward, double tail);

#endif
