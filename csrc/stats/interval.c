#include "stats/interval.h"

#include <float.h>
#include <math.h>

#include "stats/critical.h"

/* The sign test gives a 95% interval from six values on. */
enum { MOST_FOR_STUDENT = 5 };

static const double TAIL = 0.025;

/* Student's interval misses too often on skewed values, so its level is raised to 97.5%. */
static const double STUDENT_TAIL = 0.0125;

const char *interval_method_name(IntervalMethod method) {
  static const char *const names[] = {"too_few", "student", "ranks"};
  return names[method];
}

static Interval student_interval(Sample sorted) {
  static double critical[MOST_FOR_STUDENT + 1];
  size_t count = sorted.count;
  if (critical[count] == 0)
    critical[count] = critical_student(STUDENT_TAIL, (double)count - 1);
  double mean = sample_mean(sorted);
  double reach = critical[count] * (sample_deviation(sorted) / sqrt((double)count));
  return (Interval){.low = fmax(fmin(mean - reach, sorted.values[0]), -DBL_MAX),
                    .high = fmin(fmax(mean + reach, sorted.values[count - 1]), DBL_MAX),
                    .method = INTERVAL_STUDENT};
}

static double positive_low_end(Sample sorted) {
  double logarithms[MOST_FOR_STUDENT] = {0};
  for (size_t i = 0; i < sorted.count; i++)
    logarithms[i] = log(sorted.values[i]);
  double low = exp(student_interval((Sample){logarithms, sorted.count}).low);
  return fmin(fmax(low, DBL_MIN), sorted.values[0]);
}

Interval interval_of_median(Sample sorted) {
  if (sorted.count < INTERVAL_LEAST_VALUES)
    return (Interval){.method = INTERVAL_TOO_FEW};
  if (sorted.count > MOST_FOR_STUDENT) {
    size_t rank = critical_sign_rank(TAIL, sorted.count);
    return (Interval){sorted.values[rank - 1], sorted.values[sorted.count - rank], INTERVAL_RANKS};
  }
  Interval interval = student_interval(sorted);
  if (interval.low <= 0 && sorted.values[0] > 0)
    interval.low = positive_low_end(sorted);
  return interval;
}
