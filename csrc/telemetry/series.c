#include "telemetry/series.h"

#include <math.h>

void series_add(Series *series, double time, double value) {
  if (series->count > 0) {
    double gap = time - series->last_time[0];
    if (gap <= 0)
      return;
    series->area += gap * (value + series->last[0]) / 2;
    series->longest_gap = fmax(series->longest_gap, gap);
    series->largest_step = fmax(series->largest_step, gap * fabs(value - series->last[0]) / 2);
  }
  if (series->count < 3) {
    series->first_time[series->count] = time;
    series->first[series->count] = value;
  }
  for (int i = 2; i > 0; i--) {
    series->last_time[i] = series->last_time[i - 1];
    series->last[i] = series->last[i - 1];
  }
  series->last_time[0] = time;
  series->last[0] = value;
  series->count++;
}

static double gap_at_ends(const Series *series, double from, double to) {
  if (series->count == 0)
    return to - from;
  return fmax(series->first_time[0] - from, to - series->last_time[0]);
}

double series_gap(const Series *series, double from, double to) {
  return fmax(series->longest_gap, gap_at_ends(series, from, to));
}

double series_error(const Series *series, double from, double to, double swing) {
  return fmax(series->largest_step, swing * gap_at_ends(series, from, to) / 2);
}

/* Returns the area between the outermost of three readings and the edge. A reading from beyond the
   edge would mix the idle time in, so the series is continued instead. That takes the lesser of two
   slopes that agree, which follows a ramp and does not overshoot after a step. */
static double edge_area(const double time[3], const double value[3], size_t count, double edge) {
  double slope = 0;
  if (count >= 3) {
    double near = (value[0] - value[1]) / (time[0] - time[1]);
    double far = (value[1] - value[2]) / (time[1] - time[2]);
    slope = near * far <= 0 ? 0 : fabs(near) < fabs(far) ? near : far;
  }
  double at_edge = fmax(0, value[0] + slope * (edge - time[0]));
  return fabs(edge - time[0]) * (value[0] + at_edge) / 2;
}

double series_integral(const Series *series, double from, double to) {
  return edge_area(series->first_time, series->first, series->count, from) + series->area +
         edge_area(series->last_time, series->last, series->count, to);
}
