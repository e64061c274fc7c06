/* The arithmetic of an axis: its ends, its ticks, and where a value falls on it. */
#ifndef TIDEMARK_PLOT_SCALE_H
#define TIDEMARK_PLOT_SCALE_H

#include <stdbool.h>
#include <stddef.h>

enum { SCALE_MOST_TICKS = 32 };

typedef struct {
  double low;
  double high;
  bool is_log;
} Scale;

typedef struct {
  double values[SCALE_MOST_TICKS];
  size_t count;
} Ticks;

/* Returns how far an axis may stretch for intervals. A wider interval is cut off at the edge, so
   that it does not flatten the medians. */
Scale scale_limits(Scale scale);

/* Returns round values, from at most the low end to at least the high end. */
Ticks scale_ticks(Scale scale);

/* Returns a share from 0 to 1. A value beyond an end is put at that end. */
double scale_share(Scale scale, double value);

/* Returns the nearest of `count` evenly spaced cells, counting from 0. */
int scale_cell(Scale scale, double value, int count);

#endif
