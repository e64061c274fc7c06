/* Regression by a Gaussian process over ordered and unordered axes. The signal is the sum of a
   smooth part, with a Matérn 5/2 kernel, and an independent effect for each value on each axis. */
#ifndef TIDEMARK_GAUSSIAN_PROCESS_H
#define TIDEMARK_GAUSSIAN_PROCESS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  double length; /* the kernel's length scale */
  bool ordered;  /* if false, any two different values are 1 apart */
} Axis;

/* The caller owns all memory, and fills in everything down to `values`. */
typedef struct {
  size_t axis_count, count;
  Axis *axes;
  double effect_variance; /* of each value's effect, as a multiple of the smooth part's */
  double noise;           /* the variance of the noise, as a share of the signal's */
  double *inputs;         /* count x axis_count */
  double *values;         /* count */

  double *factor;    /* count x count: the lower Cholesky factor of the correlations */
  double *residuals; /* count: the values minus `mean`, solved with the factor */
  double *scratch;   /* count */
  double mean, variance, log_likelihood;
} Gaussian;

typedef struct {
  double mean, deviation;
} Prediction;

/* Estimates the mean and the variance by maximum likelihood. Returns false if the matrix is
   singular. */
bool gaussian_fit(Gaussian *model);

/* Predicts the value at an input. The deviation does not include the noise. */
Prediction gaussian_predict(const Gaussian *model, const double *input);

/* Returns the expected improvement: the mean excess over `threshold`, where a shortfall is 0. */
double gaussian_improvement(Prediction prediction, double threshold);

#endif
