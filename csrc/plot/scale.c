#include "plot/scale.h"

#include <math.h>
#include <stdint.h>

enum { INTERVALS = 5, MOST_DECADE_TICKS = 7, LARGEST_EXPONENT = 307 };

/* The distance between two values that are larger than this could overflow. */
static const double LARGEST = 1e307;

static const double MOST_STRETCH = 0.6;
static const double MOST_LOG_STRETCH = 3;

static double clamp(double value, double limit) {
  return fmax(-limit, fmin(value, limit));
}

static void add_tick(Ticks *ticks, double value) {
  if (ticks->count < SCALE_MOST_TICKS)
    ticks->values[ticks->count++] = value;
}

Scale scale_limits(Scale scale) {
  if (scale.is_log)
    return (Scale){scale.low / MOST_LOG_STRETCH, scale.high * MOST_LOG_STRETCH, true};
  double size = fmax(fabs(scale.low), fabs(scale.high));
  double slack = MOST_STRETCH * fmax(scale.high - scale.low, size / 2);
  return (Scale){fmax(scale.low - slack, scale.low < 0 ? -LARGEST : 0), scale.high + slack, false};
}

/* Returns 1, 2, 5 or 10 times a power of ten. */
static double round_step(double rough) {
  double power = pow(10, floor(log10(rough)));
  if (rough <= 1.2 * power)
    return power;
  if (rough <= 2.5 * power)
    return 2 * power;
  return rough <= 6 * power ? 5 * power : 10 * power;
}

static Ticks linear_ticks(double low, double high) {
  double size = fmax(fabs(low), fabs(high));
  if (high - low <= fmax(size * 1e-8, 1e-300)) {
    double slack = size > 1e-290 ? size / 10 : 1;
    low = low == 0 ? 0 : low - slack;
    high += slack;
  }
  double step = round_step((high - low) / INTERVALS);
  int64_t last = (int64_t)ceil(high / step - 1e-9);
  Ticks ticks = {0};
  for (int64_t count = (int64_t)floor(low / step + 1e-9); count <= last; count++)
    add_tick(&ticks, (double)count * step);
  return ticks;
}

/* The ticks are powers of ten, and on a short axis also their doubles and halves. */
static Ticks logarithmic_ticks(double low, double high) {
  static const double factors[] = {1, 2, 5};
  size_t factor_count = high / low <= 100 ? sizeof factors / sizeof *factors : 1;
  int first = (int)floor(log10(low)), last = (int)ceil(log10(high));
  int stride = last > first ? (last - first + MOST_DECADE_TICKS - 1) / MOST_DECADE_TICKS : 1;
  Ticks ticks = {0};
  for (int exponent = first; exponent <= last + stride; exponent += stride) {
    for (size_t i = 0; i < factor_count; i++) {
      double value = factors[i] * pow(10, clamp(exponent, LARGEST_EXPONENT));
      if (value <= low)
        ticks.count = 0;
      if (ticks.count < 2 || ticks.values[ticks.count - 1] < high)
        add_tick(&ticks, value);
    }
  }
  return ticks;
}

Ticks scale_ticks(Scale scale) {
  double low = clamp(scale.low, LARGEST), high = clamp(scale.high, LARGEST);
  /* The exponents of ticks are clamped, so below this they would repeat instead of rising. */
  double smallest = pow(10, -LARGEST_EXPONENT);
  if (scale.is_log)
    return logarithmic_ticks(fmax(low, smallest), fmax(high, smallest));
  return linear_ticks(low, high);
}

double scale_share(Scale scale, double value) {
  if (value < scale.low || value > scale.high)
    return value < scale.low ? 0 : 1;
  if (scale.is_log) {
    scale = (Scale){log(scale.low), log(scale.high), false};
    value = log(value);
  }
  /* The difference of halves cannot overflow. */
  double span = scale.high / 2 - scale.low / 2;
  if (span > 0 && isfinite(span))
    return (value / 2 - scale.low / 2) / span;
  /* An end can be infinite, as the change between two finite values can. */
  if (span > 0 && (value == scale.low || value == scale.high))
    return value == scale.high ? 1 : 0;
  return 0.5;
}

int scale_cell(Scale scale, double value, int count) {
  /* fmax turns NaN into 0, so that the cell always exists. */
  return (int)floor((count - 1) * fmin(fmax(scale_share(scale, value), 0), 1) + 0.5);
}
