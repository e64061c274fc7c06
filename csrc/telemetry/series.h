/* Integrates the readings of one device over the measured part of a trial. */
#ifndef TIDEMARK_TELEMETRY_SERIES_H
#define TIDEMARK_TELEMETRY_SERIES_H

#include <stddef.h>

/* A quantity that changes with time. Start with all zeros, and add readings in order of time. */
typedef struct {
  size_t count;
  double first_time[3], first[3]; /* the earliest readings */
  double last_time[3], last[3];   /* the latest, the very last first */
  double area;                    /* between the first reading and the last */
  double longest_gap;
  double largest_step; /* of the areas by which a step between two readings can be misplaced */
} Series;

void series_add(Series *series, double time, double value);

/* Returns the longest time without a reading, at the ends too. */
double series_gap(const Series *series, double from, double to);

/* Returns how far one sudden change can have put the integral off. At the ends nothing is known of
   it, so it is taken to be as large as `swing`, and halfway to the nearest reading. */
double series_error(const Series *series, double from, double to, double swing);

/* Returns the integral of a series that has a reading, and none outside `from` and `to`. */
double series_integral(const Series *series, double from, double to);

#endif
