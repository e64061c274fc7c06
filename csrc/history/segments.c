/* A gain is the amount by which a fit lowers the sum of the squared errors. */
#include "history/segments.h"

#include <math.h>
#include <stdbool.h>

/* The gain that a further segment or a slope must bring, in variances. */
static const double PENALTY = 16;

/* A slope over fewer runs cannot be told from a step. */
enum { SHORTEST_SLOPE = 6 };

/* A segment may end at so many even places, at each of the newest levels, and wherever a split
   gains this share of the penalty. */
enum { MOST_EVEN_SPLITS = 32, NEWEST = 4 };
static const double SPLIT_SHARE = 0.45;

typedef struct {
  SegmentsCell *cells;
  double penalty;
} Fit;

static double sum_of(Fit fit, size_t first, size_t end) {
  return fit.cells[end].sum - fit.cells[first].sum;
}

static double moment_about(Fit fit, size_t first, size_t end, double origin) {
  return fit.cells[end].moment - fit.cells[first].moment - origin * sum_of(fit, first, end);
}

static double flat_gain(Fit fit, size_t first, size_t end) {
  return sum_of(fit, first, end) * sum_of(fit, first, end) / (double)(end - first);
}

static double centred_moment(Fit fit, size_t first, size_t end) {
  return moment_about(fit, first, end, (double)(first + end - 1) / 2);
}

/* Returns the sum of the squared distances of so many indexes from their middle. */
static double spread_of(size_t count) {
  return (double)count * ((double)count * (double)count - 1) / 12;
}

/* Returns what a slope gains beyond its penalty, or else 0. */
static inline double slope_gain(Fit fit, size_t first, size_t end) {
  if (end - first < SHORTEST_SLOPE)
    return 0;
  double moment = centred_moment(fit, first, end);
  double gain = moment * moment / spread_of(end - first) - fit.penalty;
  return gain > 0 ? gain : 0;
}

static double gain_of(Fit fit, size_t first, size_t end) {
  return flat_gain(fit, first, end) + slope_gain(fit, first, end);
}

static Segment segment_of(Fit fit, size_t first, size_t end) {
  double count = (double)(end - first), mean = sum_of(fit, first, end) / count;
  double rise = 0, weight = 1 / count;
  if (slope_gain(fit, first, end) > 0) {
    double half = (count - 1) / 2, spread = spread_of(end - first);
    rise = half * centred_moment(fit, first, end) / spread;
    weight += half * half / spread;
  }
  return (Segment){first, end, {mean - rise, weight}, {mean + rise, weight}};
}

/* Marks where the mean of `width` levels differs most from that of as many before them. Of a drift
   that is the same everywhere, so both ends of each stretch with such a difference are marked. */
static void mark_splits(Fit fit, size_t count, size_t width) {
  double best = 0;
  size_t first = 0, peak = 0;
  for (size_t at = 1; at <= count; at++) {
    size_t start = at > width ? at - width : 0, end = at + width < count ? at + width : count;
    double left = (double)(at - start), right = (double)(end - at);
    double contrast = sum_of(fit, at, end) * left - sum_of(fit, start, at) * right;
    double divisor = left * right * (left + right);
    if (at < count && contrast * contrast > SPLIT_SHARE * fit.penalty * divisor) {
      first = best > 0 ? first : at;
      if (contrast * contrast > best * divisor)
        best = contrast * contrast / divisor, peak = at;
    } else if (best > 0) {
      fit.cells[first].is_split = fit.cells[peak].is_split = fit.cells[at - 1].is_split = true;
      best = 0;
    }
  }
}

/* Finds the best fit by dynamic programming. Its time grows with the square of the number of places
   where a segment may end, so a long series has those only at intervals and where it moves. */
static void search(Fit fit, size_t count) {
  SegmentsCell *cells = fit.cells;
  for (size_t width = 1; count > MOST_EVEN_SPLITS && width < count; width *= 2)
    mark_splits(fit, count, width);
  size_t splits = 1, interval = (count - 1) / MOST_EVEN_SPLITS + 1;
  for (size_t end = 1; end <= count; end++) {
    if (!cells[end].is_split && end % interval != 0 && end + NEWEST < count)
      continue;
    cells[end].gain = -INFINITY;
    for (size_t i = 0; i < splits; i++) {
      size_t first = cells[i].split;
      double gain = cells[first].gain + gain_of(fit, first, end) - fit.penalty;
      if (gain > cells[end].gain)
        cells[end].gain = gain, cells[end].first = first;
    }
    cells[splits++].split = end;
  }
}

/* A drift that starts from the level before it costs the search a segment and a slope, although it
   has no more unknowns than a step. So this tries such a fit, and writes its two segments if it
   gains more than `least`. */
static bool fit_onset(Fit fit, size_t first, size_t end, double least, Segment *pair) {
  double count = (double)(end - first), mean = sum_of(fit, first, end) / count;
  double best = least - flat_gain(fit, first, end);
  bool is_better = false;
  for (size_t onset = first + 2; onset + SHORTEST_SLOPE <= end; onset++) {
    double length = (double)(end - onset), centre = length * (length + 1) / 2 / count;
    double spread = length * (length + 1) * (2 * length + 1) / 6 - count * centre * centre;
    double moment = moment_about(fit, onset, end, (double)onset - 1) - count * centre * mean;
    if (moment * moment / spread <= best)
      continue;
    double slope = moment / spread, beyond = length - centre;
    Estimate before = {mean - slope * centre, 1 / count + centre * centre / spread};
    Estimate after = {mean + slope * beyond, 1 / count + beyond * beyond / spread};
    pair[0] = (Segment){first, onset, before, before};
    pair[1] = (Segment){onset, end, before, after};
    best = moment * moment / spread, is_better = true;
  }
  return is_better;
}

static double unpenalized_gain(Fit fit, size_t first, size_t end) {
  return gain_of(fit, first, end) + (slope_gain(fit, first, end) > 0 ? fit.penalty : 0);
}

/* Writes the segments from the last to the first, and returns how many there are. */
static size_t trace_back(Fit fit, size_t end, Segment *segments) {
  size_t found = 0;
  while (end > 0) {
    size_t split = fit.cells[end].first, start = fit.cells[split].first;
    Segment pair[2];
    bool has_onset = false;
    if (split > 0 && slope_gain(fit, start, split) == 0) {
      double least = flat_gain(fit, start, split) + gain_of(fit, split, end);
      has_onset = fit_onset(fit, start, end, least, pair);
    }
    if (!has_onset && slope_gain(fit, split, end) > 0) {
      double least = unpenalized_gain(fit, split, end) + fit.penalty / 3;
      has_onset = fit_onset(fit, split, end, least, pair);
    }
    if (has_onset)
      segments[found++] = pair[1];
    segments[found++] = has_onset ? pair[0] : segment_of(fit, split, end);
    end = segments[found - 1].first;
  }
  return found;
}

size_t segments_fit(const double *levels, size_t count, double deviation, Segment *segments,
                    SegmentsCell *cells) {
  Fit fit = {cells, PENALTY * deviation * deviation};
  double mean = 0;
  for (size_t i = 0; i < count; i++)
    mean += levels[i] / (double)count;
  cells[0] = (SegmentsCell){0};
  for (size_t i = 0; i < count; i++)
    cells[i + 1] = (SegmentsCell){.sum = cells[i].sum + (levels[i] - mean),
                                  .moment = cells[i].moment + (double)i * (levels[i] - mean)};
  search(fit, count);
  size_t found = trace_back(fit, count, segments);
  for (size_t i = 0; i < found; i++)
    segments[i].start.level += mean, segments[i].finish.level += mean;
  for (size_t i = 0; i < found / 2; i++) {
    Segment last = segments[found - 1 - i];
    segments[found - 1 - i] = segments[i], segments[i] = last;
  }
  return found;
}
