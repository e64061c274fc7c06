/* Compares how often something happens in two samples. */
#ifndef TIDEMARK_STATS_RATE_H
#define TIDEMARK_STATS_RATE_H

#include <stdint.h>

typedef struct {
  int64_t hits, count;
} Rate;

/* Fisher's exact test, one-sided. It returns the chance that `after` gets so many of the hits or
   more, if both have one rate. */
double rate_chance_of_rise(Rate before, Rate after);

#endif
