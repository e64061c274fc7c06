/* Predicts the range in which later trials of a series will fall, from its values in past runs.
   docs/reference/references.md gives the method. */
#ifndef TIDEMARK_BASELINE_PREDICTION_H
#define TIDEMARK_BASELINE_PREDICTION_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  double value;
  size_t run;
  bool is_outlier; /* set by `prediction_set_limits` */
} Observation;

/* A variance, and the degrees of freedom that say how well it is known. */
typedef struct {
  double variance, degrees;
} Spread;

enum { BETWEEN_RUNS, WITHIN_RUNS, SPREADS };

typedef struct {
  Observation *values; /* at least one, all finite, with those of one run together */
  size_t count;
  bool has_low, has_high; /* the sides on which it needs a limit */

  /* The results. A limit that is not needed is infinite. */
  double median, low, high;
  size_t runs;
  bool is_positive;

  /* These are on the scale of logarithms if the series is positive. */
  double centre, scale, share_within;
  Spread spreads[SPREADS];
} Series;

/* Sets the limits of series that are likely to be about as noisy as each other. `tail` is the
   chance that one later value lies outside its limits. `scratch` has room for all their values. */
void prediction_set_limits(Series *group, size_t count, double tail, double *scratch);

#endif
