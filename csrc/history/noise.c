#include "history/noise.h"

#include <math.h>

#include "stats/critical.h"
#include "stats/sample.h"

/* Values that are printed with few digits can be equal for many runs, and still have noise. */
static const double LEAST_DEVIATION = 1e-3;

/* The median of the size of a standard normal value. */
static const double NORMAL_MEDIAN = 0.6745;

/* Differences beyond so many deviations are left out, unless more than this share of them are. A
   series that jumps so often has two peaks, and the jumps are its noise. */
static const double CUT = 3.5, MOST_CUT_SHARE = 0.25;

/* Neighbouring differences share a level, so each is worth less than one degree of freedom. */
static const double DEGREES_PER_DIFFERENCE = 0.55;

/* A split of the series is taken for a step if it explains so many variances. */
static const double PLAIN_STEP = 20;

enum { LEAST_POOLED = 10, MOST_POOLED_DEGREES = 200 };

/* Returns the most that one split lowers the sum of squares, and the difference at that place. */
static double best_split(const double *levels, size_t count, double *size) {
  double mean = 0, sum = 0, best = 0, all = (double)count;
  for (size_t i = 0; i < count; i++)
    mean += levels[i] / all;
  for (size_t i = 1; i < count; i++) {
    sum += levels[i - 1] - mean;
    double gain = sum * sum * all / ((double)i * (all - (double)i));
    if (gain > best)
      best = gain, *size = fabs(levels[i] - levels[i - 1]);
  }
  return best;
}

/* The differences between neighbours are used, since a step spoils only one of them, and a drift
   hardly shows in them. */
Noise noise_of(const double *levels, size_t count, double *scratch) {
  Sample sizes = {scratch, count - 1};
  for (size_t i = 0; i < sizes.count; i++)
    scratch[i] = fabs(levels[i + 1] - levels[i]);
  double middle = sample_select(sizes, sizes.count / 2);
  double cut = CUT * fmax(middle / NORMAL_MEDIAN, LEAST_DEVIATION), squares = 0, jumps = 0;
  for (size_t i = 0; i < sizes.count; i++)
    jumps += scratch[i] > cut;
  cut = jumps > 3 + MOST_CUT_SHARE * (double)sizes.count ? INFINITY : cut;
  size_t kept = 0;
  for (size_t i = 0; i < sizes.count; i++)
    if (scratch[i] <= cut)
      squares += scratch[i] * scratch[i], kept++;
  /* In a short series, a step that is too small to be cut would still hide itself. */
  double size = 0, gain = best_split(levels, count, &size), rest = fmax(0, squares - size * size);
  if (kept > 3 && size <= cut && gain > PLAIN_STEP * rest / 2 / (double)(kept - 1))
    squares = rest, kept--;
  return (Noise){fmax(sqrt(squares / 2 / (double)kept), LEAST_DEVIATION),
                 fmax(1, DEGREES_PER_DIFFERENCE * (double)kept)};
}

static bool is_pooled(Noise noise) {
  return noise.degrees > 0 && noise.deviation > LEAST_DEVIATION;
}

/* The logarithm of a variance's estimate is too low on average, by about 1 / degrees. */
static double log_variance(Noise noise) {
  return 2 * log(noise.deviation) + 1 / noise.degrees;
}

static double variance_of_log_variance(Noise noise) {
  return 2 / noise.degrees + 2 / (noise.degrees * noise.degrees);
}

/* This is Smyth's empirical Bayes method: the estimates scatter partly by chance, and what is left
   of their scatter says how much the others are worth. stats/prior.c trusts them far less, since it
   has only a few trials of each row. */
void noise_pool(Noise *all, size_t count) {
  double pooled = 0, sum = 0, squares = 0, by_chance = 0;
  for (size_t i = 0; i < count; i++) {
    if (!is_pooled(all[i]))
      continue;
    double logarithm = log_variance(all[i]);
    pooled++, sum += logarithm, squares += logarithm * logarithm;
    by_chance += variance_of_log_variance(all[i]);
  }
  if (pooled < LEAST_POOLED)
    return;
  double mean = sum / pooled, scatter = (squares - sum * mean) / (pooled - 1);
  double excess = scatter * (1 + sqrt(2 / pooled)) - by_chance / pooled;
  double degrees = 2 / fmax(excess, 2.0 / MOST_POOLED_DEGREES);
  for (size_t i = 0; i < count; i++) {
    Noise own = all[i];
    /* A series that is plainly noisier than the rest would otherwise raise false alarms. */
    if (!is_pooled(own) || log_variance(own) - mean > 2.5 * sqrt(variance_of_log_variance(own)))
      continue;
    double total = degrees * exp(mean) + own.degrees * own.deviation * own.deviation;
    all[i] = (Noise){sqrt(total / (degrees + own.degrees)), degrees + own.degrees};
  }
}

double noise_reach(Noise noise, double weight, double tail) {
  return critical_student(tail, noise.degrees) * noise.deviation * sqrt(weight);
}
