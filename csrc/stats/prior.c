#include "stats/prior.h"

#include <math.h>
#include <stdlib.h>

/* The constants of this file were chosen by the simulations of bench/cases/verdicts.lua. */
enum { MOST_STEPS = 100, CHOICES = 9, LEAST_FOR_EXCEPTION = 8 };

/* A few noisier rows can hide among any number of alike ones, so the degrees have a limit. The
   first choice stands for estimates that have nothing in common. */
static const double DEGREES[CHOICES] = {1, 1.5, 2, 3, 4, 6, 8, 12, 16};

/* The fewest degrees are chosen whose log-likelihood is within this much of the best. */
static const double DOUBT = 1;

/* A variance is unlike another if it is this many times as large. */
static const double UNLIKE = 4;

/* Returns the likeliest usual variance. The likelihood is concave in its logarithm. */
static double fit_value(const Variance *estimates, size_t count, double degrees, double value) {
  for (int step = 0; step < MOST_STEPS; step++) {
    double slope = 0, bend = 0;
    for (size_t i = 0; i < count; i++) {
      double all = degrees + estimates[i].degrees;
      double share = 1 / (1 + estimates[i].degrees / degrees * (estimates[i].value / value));
      slope += degrees - all * share;
      bend += all * share * (1 - share);
    }
    double move = fmax(-1, fmin(1, slope / bend));
    value *= exp(move);
    if (fabs(move) < 1e-4)
      break;
  }
  return value;
}

/* Each estimate over the usual variance has an F distribution. Terms that do not depend on the
   prior are left out. */
static double log_likelihood(const Variance *estimates, size_t count, Variance prior) {
  double sum = 0, half = prior.degrees / 2, squares = prior.degrees * prior.value;
  for (size_t i = 0; i < count; i++) {
    double own = estimates[i].degrees / 2;
    sum += lgamma(half + own) - (half + own) * log(squares + 2 * own * estimates[i].value);
  }
  return sum + (double)count * (half * log(squares) - lgamma(half));
}

static int by_value(const void *left, const void *right) {
  const Variance *a = left, *b = right;
  if (a->value == b->value)
    return (a->degrees > b->degrees) - (a->degrees < b->degrees);
  return a->value > b->value ? 1 : -1;
}

Variance prior_fit(Variance *estimates, size_t count) {
  if (count < 2)
    return (Variance){0};
  qsort(estimates, count, sizeof *estimates, by_value);
  double value = estimates[count / 2].value;
  /* One very noisy row says nothing about the rest. */
  if (count >= LEAST_FOR_EXCEPTION &&
      estimates[count - 1].value > UNLIKE * estimates[count - 2].value)
    count--;
  Variance priors[CHOICES];
  double likelihoods[CHOICES], best = -INFINITY;
  for (size_t i = 0; i < CHOICES; i++) {
    value = fit_value(estimates, count, DEGREES[i], value);
    priors[i] = (Variance){value, DEGREES[i]};
    likelihoods[i] = log_likelihood(estimates, count, priors[i]);
    best = fmax(best, likelihoods[i]);
  }
  size_t choice = 0;
  while (choice < CHOICES - 1 && likelihoods[choice] < best - DOUBT)
    choice++;
  /* Each estimate has helped to fit the prior, and must not count twice. */
  priors[choice].degrees *= 1 - 1 / (double)count;
  return choice > 0 ? priors[choice] : (Variance){0};
}

Variance prior_moderate(Variance prior, Variance estimate) {
  if (prior.degrees == 0 || estimate.value == 0 || estimate.value > UNLIKE * prior.value)
    return estimate;
  double degrees = prior.degrees + estimate.degrees;
  double squares = prior.degrees * prior.value + estimate.degrees * estimate.value;
  return (Variance){squares / degrees, degrees};
}
