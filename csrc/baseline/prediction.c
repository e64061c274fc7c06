#include "baseline/prediction.h"

#include <math.h>

#include "stats/critical.h"
#include "stats/sample.h"

/* An outlier is this many standard deviations from the median, and at least this share of it. */
static const double OUTLIER_DEVIATIONS = 5, OUTLIER_SHARE = 0.05;

/* Limits are widened for an outlier up to this share, since they are still of use then. */
static const double COVERED_SHARE = 0.15;

/* An outlier up to this share may belong to a long tail. One beyond it is taken for a fault. */
static const double TAIL_SHARE = 0.25;

/* Where other series say little, a noise of 2% counts as much as four more runs would. Without
   that, three runs of a quiet benchmark would give limits that a loss of a third passes. If the
   group's typical noise is higher, that is taken. */
static const Spread USUAL = {0.02 * 0.02, 4};

/* This makes a median absolute deviation estimate a standard deviation. */
static const double NORMAL_SCALE = 1.4826;

/* Fewer series than this cannot show whether they are equally noisy. */
enum { FEWEST_TO_POOL = 8, MOST_PRIOR_DEGREES = 100 };

/* The shape of the tail is taken from the worst fortieth of the values, if those are enough. */
enum { VALUES_PER_WORST = 40, FEWEST_WORST = 15 };

/* To see how far values lie from the rest, they are left out in turn, in this many folds. */
enum { FOLDS = 10, NO_FOLD = FOLDS };

static double scaled(const Series *series, double value) {
  return series->is_positive ? log(value) : value;
}

static double unscaled(const Series *series, double value) {
  return series->is_positive ? exp(value) : value;
}

static bool starts_run(const Series *series, size_t i) {
  return i == 0 || series->values[i].run != series->values[i - 1].run;
}

static void find_median(Series *series, double *scratch) {
  Sample sample = {scratch, series->count};
  series->runs = 0;
  for (size_t i = 0; i < series->count; i++) {
    scratch[i] = series->values[i].value;
    series->runs += starts_run(series, i);
  }
  sample_sort(sample);
  series->median = sample_median(sample);
  series->is_positive = scratch[0] > 0;
  for (size_t i = 0; i < series->count; i++)
    scratch[i] = scaled(series, scratch[i]);
  series->scale = NORMAL_SCALE * sample_median_deviation(sample);
}

static double typical_scale(const Series *group, size_t count, double *scratch) {
  Sample scales = {scratch, 0};
  for (size_t i = 0; i < count; i++) {
    if (group[i].is_positive)
      scratch[scales.count++] = group[i].scale;
  }
  if (scales.count < FEWEST_TO_POOL)
    return 0;
  sample_sort(scales);
  return sample_median(scales);
}

/* Far values that come in many runs are how the series behaves, so they are no outliers. */
static void mark_outliers(Series *series, double typical) {
  double middle = scaled(series, series->median);
  /* One series' scale is so uncertain that half of it would still not contradict the group's. */
  double scale = typical > 0 ? fmax(typical, series->scale / 2) : series->scale;
  double reach = series->is_positive ? fmax(OUTLIER_DEVIATIONS * scale, OUTLIER_SHARE)
                                     : OUTLIER_DEVIATIONS * series->scale;
  size_t outliers = 0, runs = 0;
  bool is_run_counted = false;
  for (size_t i = 0; i < series->count; i++) {
    Observation *seen = &series->values[i];
    seen->is_outlier = reach > 0 && fabs(scaled(series, seen->value) - middle) > reach;
    is_run_counted = is_run_counted && !starts_run(series, i);
    outliers += seen->is_outlier;
    runs += seen->is_outlier && !is_run_counted;
    is_run_counted = is_run_counted || seen->is_outlier;
  }
  bool are_rare = outliers * 3 <= series->count && runs <= 1 + (series->runs + 3) / 10;
  for (size_t i = 0; i < series->count && !are_rare; i++)
    series->values[i].is_outlier = false;
}

/* Welford's running mean and sum of squared differences from it. */
typedef struct {
  double count, mean, squares;
} Moments;

static void add(Moments *moments, double value) {
  double step = value - moments->mean;
  moments->mean += step / ++moments->count;
  moments->squares += step * (value - moments->mean);
}

static Spread spread_of(double squares, double degrees) {
  return (Spread){degrees > 0 ? squares / degrees : 0, degrees};
}

/* A fold has whole runs, unless too few would be left to show their spread. */
static bool is_in_fold(const Series *series, size_t i, size_t fold) {
  bool has_enough_runs = series->spreads[BETWEEN_RUNS].degrees > 1;
  return (has_enough_runs ? series->values[i].run : i) % FOLDS == fold;
}

/* The values of one fold are left out. NO_FOLD leaves out none. */
static void measure_spreads(Series *series, size_t fold) {
  Moments means = {0}, run = {0};
  double squares = 0, degrees = 0, inverse_counts = 0;
  for (size_t i = 0; i < series->count; i++) {
    if (!series->values[i].is_outlier && !is_in_fold(series, i, fold))
      add(&run, scaled(series, series->values[i].value));
    if (run.count > 0 && (i + 1 == series->count || starts_run(series, i + 1))) {
      add(&means, run.mean);
      squares += run.squares;
      degrees += run.count - 1;
      inverse_counts += 1 / run.count;
      run = (Moments){0};
    }
  }
  series->centre = means.mean;
  series->spreads[BETWEEN_RUNS] = spread_of(means.squares, means.count - 1);
  series->spreads[WITHIN_RUNS] = spread_of(squares, degrees);
  /* The rest of the variance within a run is already part of that of the runs' means. */
  series->share_within = 1 - inverse_counts / means.count;
}

/* The mean of the logarithm of a variance, less that of its true value: digamma(x) - log(x). */
static double log_bias(double degrees) {
  double x = degrees / 2, sum = -log(x);
  for (int i = 0; i < 6; i++)
    sum -= 1 / x++;
  return sum + log(x) - 1 / (2 * x) - 1 / (12 * x * x);
}

/* The variance of the logarithm of a variance: trigamma(x). */
static double log_variance(double degrees) {
  double x = degrees / 2 + 6, sum = 0;
  for (int i = 0; i < 6; i++)
    sum += 1 / pow(degrees / 2 + i, 2);
  return sum + 1 / x + 1 / (2 * x * x) + 1 / (6 * x * x * x);
}

/* What the group says of the variance of any of its series, by Smyth's method of moments. The
   less alike they are, the fewer degrees of freedom that gets. */
static Spread prior_of(const Series *group, size_t count, int kind) {
  Moments logs = {0};
  double by_chance = 0;
  for (size_t i = 0; i < count; i++) {
    Spread own = group[i].spreads[kind];
    if (group[i].is_positive && own.variance > 0) {
      add(&logs, log(own.variance) - log_bias(own.degrees));
      by_chance += log_variance(own.degrees);
    }
  }
  if (logs.count < FEWEST_TO_POOL)
    return (Spread){logs.count > 0 ? exp(logs.mean) : 0, 0};
  double excess = logs.squares / (logs.count - 1) - by_chance / logs.count;
  /* Series count as unlike only by what exceeds about one standard error of that estimate. */
  excess -= 2 * by_chance / logs.count / sqrt(logs.count);
  double degrees = fmin(logs.count, MOST_PRIOR_DEGREES);
  while (degrees > 0 && log_variance(degrees) < excess)
    degrees--;
  return (Spread){exp(logs.mean + (degrees > 0 ? log_bias(degrees) : 0)), degrees};
}

static double pooled(Spread own, Spread prior) {
  double sum = own.variance * own.degrees + prior.variance * prior.degrees;
  return own.degrees > 0 ? sum / (own.degrees + prior.degrees) : 0;
}

/* Returns the square of how far one kind of spread can take a value. A series that is noisier than
   its group keeps its own variance, since it would otherwise raise an alarm every night. */
static double reach_of(Spread own, Spread prior, double tail) {
  if (own.degrees == 0)
    return 0;
  double t = critical_student(tail, own.degrees + prior.degrees);
  return t * t * fmax(pooled(own, prior), own.variance);
}

/* Each spread gets its own t, as in Banerjee's interval, which holds whichever of them is larger.
   With one run, runs are taken to differ as much as its trials do. */
static double margin_of(const Series *series, const Spread *priors, double tail) {
  double reaches[SPREADS], runs = series->spreads[BETWEEN_RUNS].degrees + 1;
  for (int kind = 0; kind < SPREADS; kind++) {
    Spread prior = series->is_positive ? priors[kind] : (Spread){0, 0};
    reaches[kind] = reach_of(series->spreads[kind], prior, tail);
    Spread usual = {fmax(USUAL.variance, prior.variance), USUAL.degrees};
    if (series->is_positive && prior.degrees < usual.degrees)
      reaches[kind] = fmin(reaches[kind], reach_of(series->spreads[kind], usual, tail));
  }
  double between = runs > 1 ? reaches[BETWEEN_RUNS] : reaches[WITHIN_RUNS];
  return sqrt(between * (1 + 1 / runs) + reaches[WITHIN_RUNS] * series->share_within);
}

/* The standard deviation of later values about the centre. */
static double deviation_of(const Series *series, const Spread *priors) {
  Spread between = series->spreads[BETWEEN_RUNS];
  return sqrt(pooled(between, priors[BETWEEN_RUNS]) * (1 + 1 / (between.degrees + 1)) +
              pooled(series->spreads[WITHIN_RUNS], priors[WITHIN_RUNS]) * series->share_within);
}

/* Adds how far each value is on the worse side, in standard deviations. A value would hide its own
   distance by widening those, so it is set against the other folds. */
static void add_distances(const Series *series, const Spread *priors, Sample *distances) {
  for (size_t fold = 0; fold < FOLDS && series->is_positive && series->count > 2; fold++) {
    Series rest = *series;
    measure_spreads(&rest, fold);
    double deviation = deviation_of(&rest, priors);
    for (size_t i = 0; deviation > 0 && i < series->count; i++) {
      Observation seen = series->values[i];
      double above = log(seen.value) - rest.centre;
      if (is_in_fold(series, i, fold) && (!seen.is_outlier || fabs(above) <= TAIL_SHARE))
        distances->values[distances->count++] =
            fmax(series->has_high ? above : 0, series->has_low ? -above : 0) / deviation;
    }
  }
}

/* Benchmarks are often slow by more than a normal curve allows. So an exponential curve is fitted
   to the group's worst values, and this returns the standard deviations at which it has `tail`. */
static double long_tail(const Series *group, size_t count, const Spread *priors, double tail,
                        double *scratch) {
  Sample distances = {0};
  distances.values = scratch;
  for (size_t i = 0; i < count; i++)
    add_distances(&group[i], priors, &distances);
  size_t worst_count = distances.count / VALUES_PER_WORST;
  if (worst_count < FEWEST_WORST)
    return 0;
  sample_sort(distances);
  Sample worst = {scratch + distances.count - worst_count, worst_count};
  double start = worst.values[-1];
  return start + (sample_mean(worst) - start) * log(1 / (tail * VALUES_PER_WORST));
}

static void set_limits(Series *series, const Spread *priors, double tail, double deviations) {
  double margin = margin_of(series, priors, series->has_low && series->has_high ? tail / 2 : tail);
  if (series->is_positive)
    margin = fmax(margin, deviations * deviation_of(series, priors));
  double size = fabs(series->median);
  double low = fmin(unscaled(series, series->centre - margin), series->median);
  double high = fmax(unscaled(series, series->centre + margin), series->median);
  for (size_t i = 0; i < series->count; i++) {
    Observation seen = series->values[i];
    if (!seen.is_outlier || fabs(seen.value - series->median) <= COVERED_SHARE * size) {
      low = fmin(low, seen.value);
      high = fmax(high, seen.value);
    }
  }
  series->low = series->has_low ? low : -INFINITY;
  series->high = series->has_high ? high : INFINITY;
}

void prediction_set_limits(Series *group, size_t count, double tail, double *scratch) {
  for (size_t i = 0; i < count; i++)
    find_median(&group[i], scratch);
  double typical = typical_scale(group, count, scratch);
  for (size_t i = 0; i < count; i++) {
    mark_outliers(&group[i], typical);
    measure_spreads(&group[i], NO_FOLD);
  }
  Spread priors[SPREADS] = {prior_of(group, count, BETWEEN_RUNS),
                            prior_of(group, count, WITHIN_RUNS)};
  double deviations = long_tail(group, count, priors, tail, scratch);
  for (size_t i = 0; i < count; i++)
    set_limits(&group[i], priors, tail, deviations);
}
