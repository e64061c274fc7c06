#include "stats/shifts.h"

#include <math.h>
#include <stdlib.h>

#include "stats/critical.h"
#include "stats/jumps.h"
#include "stats/pairs.h"
#include "stats/prior.h"

enum { MOST_KEPT_DEGREES = 64, STEPS_PER_DEGREE = 4 };

/* These were chosen by the simulations of bench/cases/verdicts.lua. */
static const struct {
  double variance; /* a row has a jump if its levels have this many times less variance than it, */
  double reach;    /* and lie this many times further apart than a change would have to */
  double plain;    /* with this many times less, its variance says nothing about the others' */
  double share;    /* of the chance of a miss, which jumps may take */
  double margin;   /* an interval reaches this many times as far as a likely jump */
} JUMP = {.variance = 3, .reach = 1.1, .plain = 30, .share = 0.6, .margin = 1.25};

static const struct {
  double ratio; /* between the spreads of two runs, from which on one is the noisier */
  double doubt; /* is added to the logarithm of that ratio for one row, and less for more */
} UNEQUAL_SPREAD = {.ratio = 1.2, .doubt = 0.8};

typedef struct {
  Shift *shift;
  double base, step;   /* the base's median, and how far the other lies above it */
  bool is_logarithmic; /* the values have been replaced by their logarithms */
  double difference;   /* of the means */
  double weight;       /* the variance of that difference, if each value had a variance of 1 */
  Variance noise;      /* of one value */
  double welch_degrees;
  Jump jump;
} Row;

/* What all rows need for intervals that miss with one chance. */
typedef struct {
  double tail;
  double critical[MOST_KEPT_DEGREES * STEPS_PER_DEGREE]; /* 0 until it is needed */
  size_t rank;                                           /* for the counts of the current row */
  double jump;                                           /* likewise */
} Level;

typedef struct {
  Row *rows;
  size_t count;
  Variance prior;
  Jump *jumps;
  size_t jump_count;
  double resolution; /* the least difference between two values of one run and row, or infinity */
  enum { UNCHECKED, EQUAL, UNEQUAL } spreads; /* of the two runs */
  Level own, joint;
} Family;

static void take_logarithms(Sample sample) {
  for (size_t i = 0; i < sample.count; i++)
    sample.values[i] = log(sample.values[i]);
}

/* Welch's variance is raised to at least Student's, since far out in the tails it misses too often
   when the smaller sample happens to be tight. */
static void measure_noise(Row *row) {
  Sample before = row->shift->before, after = row->shift->after;
  double m = (double)before.count, n = (double)after.count;
  double first = pow(sample_deviation(before), 2), second = pow(sample_deviation(after), 2);
  double welch = first / m + second / n, share = first / m / welch;
  double pooled = ((m - 1) * first + (n - 1) * second) / (m + n - 2);
  row->weight = 1 / m + 1 / n;
  row->welch_degrees = 1 / (share * share / (m - 1) + (1 - share) * (1 - share) / (n - 1));
  row->noise.value = fmax(welch / row->weight, pooled);
  row->noise.degrees = pow(m + n, 2) / (n * n / (m - 1) + m * m / (n - 1));
}

static double least_gap(Sample sorted, double least) {
  for (size_t i = 1; i < sorted.count; i++)
    if (sorted.values[i] > sorted.values[i - 1])
      least = fmin(least, sorted.values[i] - sorted.values[i - 1]);
  return least;
}

static Row row_of(Family *family, Shift *shift) {
  sample_sort(shift->before);
  sample_sort(shift->after);
  family->resolution = least_gap(shift->before, least_gap(shift->after, family->resolution));
  Row row = {.shift = shift, .base = sample_median(shift->before)};
  row.step = sample_median(shift->after) - row.base;
  row.is_logarithmic = shift->before.values[0] > 0 && shift->after.values[0] > 0;
  if (row.is_logarithmic) {
    take_logarithms(shift->before);
    take_logarithms(shift->after);
  }
  row.difference = sample_mean(shift->after) - sample_mean(shift->before);
  measure_noise(&row);
  row.jump = jump_find(shift->before, shift->after);
  return row;
}

/* Degrees are rounded down, so that a few critical values serve all rows. */
static double rounded_critical(Level *level, double degrees) {
  size_t index = (size_t)fmin(degrees * STEPS_PER_DEGREE, MOST_KEPT_DEGREES * STEPS_PER_DEGREE - 1);
  if (level->critical[index] == 0)
    level->critical[index] = critical_student(level->tail, (double)index / STEPS_PER_DEGREE);
  return level->critical[index];
}

/* Only noise in proportion to the values can be compared between rows. */
static bool has_noise(const Row *row) {
  return row->is_logarithmic && row->noise.value > 0;
}

static Variance within_levels(const Row *row) {
  double degrees = (double)(row->shift->before.count + row->shift->after.count - 2);
  return (Variance){row->jump.squares / degrees, degrees};
}

static void find_jumps(Family *family) {
  for (const Row *row = family->rows; row < family->rows + family->count; row++) {
    if (!has_noise(row))
      continue;
    Variance within = prior_moderate(family->prior, within_levels(row));
    double error = sqrt(within.value * row->weight);
    if (row->noise.value > JUMP.variance * within.value &&
        row->jump.size > JUMP.reach * rounded_critical(&family->joint, within.degrees) * error)
      family->jumps[family->jump_count++] = row->jump;
  }
  jumps_sort(family->jumps, family->jump_count);
}

static bool fit_prior(Family *family) {
  Variance *estimates = malloc(family->count * sizeof *estimates);
  if (estimates == NULL)
    return false;
  size_t count = 0;
  for (const Row *row = family->rows; row < family->rows + family->count; row++)
    if (has_noise(row) && row->noise.value < JUMP.plain * within_levels(row).value)
      estimates[count++] = row->noise;
  family->prior = prior_fit(estimates, count);
  free(estimates);
  return true;
}

/* Returns a multiple of the standard deviation that a few stalls do not change. The tail is Blom's
   estimate of where the last value that is kept lies among normal ones. */
static double spread(Sample sorted) {
  size_t trimmed = sorted.count / 5;
  double tail = ((double)trimmed + 0.625) / ((double)sorted.count + 0.25);
  double range = sorted.values[sorted.count - 1 - trimmed] - sorted.values[trimmed];
  return range / critical_normal(tail);
}

/* Mann and Whitney's interval misses too often if one run is noisier than the other. */
static bool is_equally_noisy(const Family *family) {
  double limit = UNEQUAL_SPREAD.ratio * exp(UNEQUAL_SPREAD.doubt / sqrt((double)family->count));
  size_t noisier = 0, quieter = 0;
  for (const Row *row = family->rows; row < family->rows + family->count; row++) {
    double before = spread(row->shift->before), after = spread(row->shift->after);
    noisier += after > limit * before;
    quieter += before > limit * after;
  }
  size_t most = noisier > quieter ? noisier : quieter;
  return most < 2 || 2 * most <= family->count;
}

static double student_reach(const Family *family, const Row *row, Level *level) {
  if (!isfinite(row->noise.value))
    return INFINITY;
  Variance noise = row->is_logarithmic ? prior_moderate(family->prior, row->noise) : row->noise;
  double lent = noise.degrees - row->noise.degrees, critical = 0;
  if (lent > 0)
    critical = rounded_critical(level, row->welch_degrees + lent);
  else if (noise.value > 0)
    critical = critical_student(level->tail, row->welch_degrees);
  double least = row->is_logarithmic ? JUMP.margin * level->jump : 0;
  return fmax(critical * sqrt(noise.value * row->weight), least);
}

static Interval shift_interval(const Family *family, const Row *row, Level *level) {
  Sample before = row->shift->before, after = row->shift->after;
  if (family->joint.rank > 0)
    return (Interval){pairs_difference(before, after, level->rank),
                      pairs_difference(before, after, before.count * after.count + 1 - level->rank),
                      INTERVAL_RANKS};
  double reach = student_reach(family, row, level);
  return (Interval){row->difference - reach, row->difference + reach, INTERVAL_STUDENT};
}

static double share_of_base(const Row *row, double shift) {
  return shift == 0 ? 0 : shift / fabs(row->base);
}

/* The interval is widened, if need be, to hold the change of the medians. */
static Interval as_shares(const Row *row, Interval shift) {
  double change = share_of_base(row, row->step);
  shift.low = fmin(change, row->is_logarithmic ? expm1(shift.low) : share_of_base(row, shift.low));
  shift.high =
      fmax(change, row->is_logarithmic ? expm1(shift.high) : share_of_base(row, shift.high));
  return shift;
}

/* Equal values may hide a change of up to their last digit. They are known to be rounded if other
   values of the family vary, and they are a multiple of the step in which those do. */
static double hidden_share(const Family *family, const Row *row) {
  double steps = row->base / family->resolution;
  bool is_multiple = steps > 0.5 && fabs(steps - round(steps)) < 1e-6;
  bool is_rounded = row->shift->may_be_rounded && row->is_logarithmic && is_multiple;
  return is_rounded ? 1 / round(steps) : 0;
}

/* A row needs only its own interval to be accepted: a comparison passes falsely only if the row
   that changed is misjudged, however many others there are. Any row can raise a false alarm. */
static void estimate(Family *family, const Row *row, double threshold) {
  Shift *shift = row->shift;
  Interval own = shift_interval(family, row, &family->own);
  bool is_large = fabs(share_of_base(row, row->step)) > threshold;
  double hidden = own.low == own.high && !is_large ? hidden_share(family, row) : 0;
  own = as_shares(row, own);
  own.low -= hidden, own.high += hidden;
  bool has_no_fall = -threshold <= own.low, has_no_rise = own.high <= threshold;
  shift->interval = own;
  shift->sign = 0;
  shift->is_coarse = hidden > 0 && !(has_no_fall && has_no_rise);
  shift->is_accepted =
      (has_no_fall || shift->harmless_sign < 0) && (has_no_rise || shift->harmless_sign > 0);
  if (shift->is_coarse || (has_no_fall && has_no_rise))
    return;
  Interval joint = shift_interval(family, row, &family->joint);
  shift->sign = (joint.low > 0 && row->step > 0) - (joint.high < 0 && row->step < 0);
  if ((shift->sign != 0 && is_large) || !shift->is_accepted)
    shift->interval = as_shares(row, joint);
}

static int by_counts(const void *left, const void *right) {
  const Shift *a = ((const Row *)left)->shift, *b = ((const Row *)right)->shift;
  if (a->before.count != b->before.count)
    return a->before.count > b->before.count ? 1 : -1;
  return (a->after.count > b->after.count) - (a->after.count < b->after.count);
}

static void set_counts(Family *family, Level *level, const Shift *shift) {
  size_t first = shift->before.count, second = shift->after.count;
  level->rank = critical_pair_rank(level->tail, first, second);
  if (level->rank > 0 && family->spreads == UNCHECKED)
    family->spreads = is_equally_noisy(family) ? EQUAL : UNEQUAL;
  if (family->spreads == UNEQUAL)
    level->rank = 0;
  level->jump =
      jumps_likely_size(family->jumps, family->jump_count, first < second ? first : second,
                        JUMP.share * level->tail * (double)family->count);
}

static void estimate_all(Family *family, double threshold) {
  qsort(family->rows, family->count, sizeof *family->rows, by_counts);
  for (const Row *row = family->rows; row < family->rows + family->count; row++) {
    if (row == family->rows || by_counts(row - 1, row) != 0) {
      set_counts(family, &family->own, row->shift);
      set_counts(family, &family->joint, row->shift);
    }
    estimate(family, row, threshold);
  }
}

bool shifts_estimate(Shift *const *shifts, size_t count, ShiftRules rules) {
  if (count == 0)
    return true;
  Family family = {.count = count, .own.tail = rules.tail, .joint.tail = rules.joint_tail};
  family.resolution = INFINITY;
  family.rows = malloc(count * sizeof *family.rows);
  family.jumps = malloc(count * sizeof *family.jumps);
  bool has_memory = family.rows != NULL && family.jumps != NULL;
  for (size_t i = 0; has_memory && i < count; i++)
    family.rows[i] = row_of(&family, shifts[i]);
  has_memory = has_memory && fit_prior(&family);
  if (has_memory) {
    find_jumps(&family);
    estimate_all(&family, rules.threshold);
  }
  free(family.rows);
  free(family.jumps);
  return has_memory;
}
