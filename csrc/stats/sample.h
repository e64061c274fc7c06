/* Summaries of one sample. */
#ifndef TIDEMARK_STATS_SAMPLE_H
#define TIDEMARK_STATS_SAMPLE_H

#include <stddef.h>

/* A sample has at least one value. */
typedef struct {
  double *values;
  size_t count;
} Sample;

void sample_sort(Sample sample);

/* Returns the value that sorting would put at this index, in linear time. It reorders them. */
double sample_select(Sample sample, size_t index);

double sample_mean(Sample sample);

/* Returns the standard deviation. It needs at least two values. */
double sample_deviation(Sample sample);

double sample_median(Sample sorted);

/* Returns the median absolute deviation. It overwrites the values. */
double sample_median_deviation(Sample sorted);

#endif
