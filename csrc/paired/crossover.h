/* The effect in a crossover trial: pairs of values, each measured in one of the two orders. */
#ifndef TIDEMARK_PAIRED_CROSSOVER_H
#define TIDEMARK_PAIRED_CROSSOVER_H

#include <stdbool.h>

#include "stats/sample.h"

typedef enum { CROSSOVER_TOO_FEW, CROSSOVER_RANKS, CROSSOVER_STUDENT } CrossoverMethod;

typedef struct {
  double effect, low, high;
  CrossoverMethod method;
} Crossover;

/* Takes the differences of the pairs in each order, of which there must be at least one, and
   overwrites them. What the order adds to one kind it takes from the other, so it cancels. `tail`
   is the chance that the interval misses on one side. */
Crossover crossover_estimate(Sample forward, Sample backward, double tail);

#endif
