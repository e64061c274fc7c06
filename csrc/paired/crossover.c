#include "paired/crossover.h"

#include <math.h>

#include "stats/critical.h"
#include "stats/pairs.h"

static double squares_of(Sample sample) {
  return pow(sample_deviation(sample), 2) * (double)(sample.count - 1);
}

/* The effect is the mean of the two orders' differences. That is the shift between half of one kind
   and the negative half of the other, so the methods for two samples apply. */
Crossover crossover_estimate(Sample forward, Sample backward, double tail) {
  Crossover found = {.effect = NAN, .interval.method = INTERVAL_TOO_FEW};
  if (forward.count == 0 || backward.count == 0)
    return found;
  for (size_t i = 0; i < forward.count; i++)
    forward.values[i] /= 2;
  for (size_t i = 0; i < backward.count; i++)
    backward.values[i] /= -2;
  sample_sort(forward);
  sample_sort(backward);
  size_t count = forward.count * backward.count;
  found.effect = pairs_difference(backward, forward, (count + 1) / 2) / 2 +
                 pairs_difference(backward, forward, count / 2 + 1) / 2;
  if (forward.count < 2 || backward.count < 2)
    return found;

  size_t rank = critical_pair_rank(tail, backward.count, forward.count);
  if (rank > 0) {
    found.interval.method = INTERVAL_RANKS;
    found.interval.low = pairs_difference(backward, forward, rank);
    found.interval.high = pairs_difference(backward, forward, count + 1 - rank);
    return found;
  }
  double degrees = (double)(forward.count + backward.count - 2);
  double variance = (squares_of(forward) + squares_of(backward)) / degrees;
  double error = sqrt(variance / (double)forward.count + variance / (double)backward.count);
  double mean = sample_mean(forward) - sample_mean(backward);
  double reach = critical_student(tail, degrees) * error;
  found.interval.method = INTERVAL_STUDENT;
  found.interval.low = fmin(mean - reach, found.effect);
  found.interval.high = fmax(mean + reach, found.effect);
  return found;
}
