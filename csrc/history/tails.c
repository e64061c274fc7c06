#include "history/tails.h"

#include <math.h>

/* A bin's number is this times the root of its distance, so the bins are fine near the middle. */
static const double BINS_PER_ROOT = 8;

/* A level that is farther off than this times the distance would be fitted as an outlier. */
static const double CLIP = 1.25;

/* Deviations are only estimates, so equal stalls lie at different distances in different series.
   To take them all in, a distance counts only half beyond this one. */
static const double FAR = 6;

enum { REACH = 2 };

static double median_around(const double *middle, size_t reach) {
  double sorted[2 * REACH + 1];
  for (size_t i = 0; i <= 2 * reach; i++) {
    size_t at = i;
    for (; at > 0 && sorted[at - 1] > (middle - reach)[i]; at--)
      sorted[at] = sorted[at - 1];
    sorted[at] = (middle - reach)[i];
  }
  return sorted[reach];
}

/* A median follows a step or a drift, so those add nothing to the tails. */
void tails_add(Tails *tails, const double *levels, size_t count, double deviation) {
  for (size_t i = 1; i + 1 < count; i++) {
    size_t reach = i < count - 1 - i ? i : count - 1 - i;
    double distance = levels[i] - median_around(levels + i, reach < REACH ? reach : REACH);
    double bin = BINS_PER_ROOT * sqrt(fabs(distance) / deviation) + 0.5;
    (distance < 0 ? tails->below : tails->above)[bin < TAIL_BINS ? (size_t)bin : TAIL_BINS - 1]++;
  }
}

/* Returns the exponent of Chernoff's bound for one run, at one value of its free parameter. */
static double exponent_at(const uint32_t *near, const uint32_t *far, double distance, double tilt) {
  double count = 0, sum = 0;
  for (size_t bin = 0; bin < TAIL_BINS; bin++) {
    double own = fmin(pow((double)bin / BINS_PER_ROOT, 2), CLIP * distance);
    count += near[bin] + far[bin];
    sum += near[bin] > 0 ? near[bin] * exp(tilt * (own - distance)) : 0;
    sum += far[bin] > 0 ? far[bin] * exp(tilt * (-own - distance)) : 0;
  }
  return count > 0 ? -log(sum / count) : INFINITY;
}

double tails_runs_needed(const Tails *tails, double distance, double tail) {
  Tails rest = *tails;
  uint32_t *near = distance < 0 ? rest.below : rest.above;
  /* One outlier says little about how common they are, so the farthest does not count. */
  size_t farthest = TAIL_BINS - 1;
  while (farthest > 0 && near[farthest] == 0)
    farthest--;
  near[farthest] -= near[farthest] > 0;
  const uint32_t *far = distance < 0 ? tails->above : tails->below;
  double best = 0, size = fmin(fabs(distance), (fabs(distance) + FAR) / 2);
  /* The exponent has one peak. */
  for (int step = 0; step < 20; step++) {
    double tilt = pow(1.35, step) / 4 / size;
    double exponent = exponent_at(near, far, size, tilt);
    if (exponent <= best)
      break;
    best = exponent;
  }
  return -log(tail) / best;
}
