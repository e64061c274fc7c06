/* How much the levels of a series vary from run to run when nothing has changed. */
#ifndef TIDEMARK_HISTORY_NOISE_H
#define TIDEMARK_HISTORY_NOISE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  double deviation, degrees;
} Noise;

/* Takes at least two levels, and overwrites as many numbers in `scratch`. */
Noise noise_of(const double *levels, size_t count, double *scratch);

/* Moves each estimate towards the others, as far as they are alike. Those with no degrees of
   freedom take no part. */
void noise_pool(Noise *all, size_t count);

/* Returns how far a difference must reach to have the chance `tail` of being noise. Its variance
   is `weight` times that of one level. */
double noise_reach(Noise noise, double weight, double tail);

#endif
