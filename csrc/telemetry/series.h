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
} Series;

void series_add(Series *series, double time, double value);

/* Returns the longest time without a reading, at the ends too. */
double series_gap(const Series *series, double from, double to);

/* Returns the integral of a series that has a reading, and none outside `from` and `to`. */
double series_integral(const Series *series, double from, double to);

#endif
