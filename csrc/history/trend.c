#include "history/trend.h"

/* An outlier or a suspect fails nothing, so it takes less evidence than a step. */
static const double OUTLIER_TAIL_FACTOR = 10;

/* A short segment is off at so many deviations from the level before it. */
static const double OFF = 3;

/* A drift is not dated by the moves that make up less than this share of it. */
static const double SLIGHT_SHARE = 0.1;

enum { MOST_FITS = 5, LONGEST_OUTLIER = 20 };

typedef struct {
  const Judging *judging;
  Judging lenient; /* for outliers and suspects */
  Trend trend;
  size_t *places; /* of the fitted levels, among the runs */
  double *levels;
  Segment *segments;
  size_t count; /* of segments */
  Tails tails;
} Fitted;

static size_t length_of(Segment segment) {
  return segment.end - segment.first;
}

static Segment joined(const Fitted *fitted, size_t first, size_t end) {
  Estimate mean = {0, 1 / (double)(end - first)};
  for (size_t i = first; i < end; i++)
    mean.level += fitted->levels[i] * mean.weight;
  return (Segment){first, end, mean, mean};
}

/* Tells whether a segment is too short to be believed, given the level before it. */
static bool is_short(const Fitted *fitted, Segment segment, double level) {
  const Judging *judging = fitted->judging;
  size_t length = length_of(segment);
  if (length == 1 || length >= LONGEST_OUTLIER)
    return length == 1;
  double distance = (segment.finish.level - level) / judging->noise.deviation;
  if (fabs(distance) < 1 || !exceeds_threshold(judging->scale, level, segment.finish.level))
    return false;
  return (double)length < tails_runs_needed(fitted->trend.tails_of_all, distance, judging->tail) ||
         (double)length < tails_runs_needed(&fitted->tails, distance, judging->tail);
}

/* The first segments have no level before them, and are held against this one. */
static double longest_level(const Fitted *fitted) {
  Segment longest = fitted->segments[0];
  for (size_t i = 1; i < fitted->count; i++)
    longest = length_of(fitted->segments[i]) > length_of(longest) ? fitted->segments[i] : longest;
  return longest.start.level;
}

/* A series that falls further with every run has only short segments, and must not pass for a row
   of outliers. So short neighbours on one side of the level before them become one. */
static void join_short_segments(Fitted *fitted) {
  size_t kept = 0;
  double level = longest_level(fitted);
  int joining = 0;
  for (size_t i = 0; i < fitted->count; i++) {
    Segment segment = fitted->segments[i];
    double away = (segment.start.level - level) / fitted->judging->noise.deviation;
    int side = 0;
    if (is_short(fitted, segment, level))
      side = (away > OFF) - (away < -OFF);
    else
      level = segment.finish.level;
    if (side != 0 && side == joining)
      segment = joined(fitted, fitted->segments[--kept].first, segment.end);
    fitted->segments[kept++] = segment, joining = side;
  }
  fitted->count = kept;
}

/* Returns whether any was left out. The longest stays, so that there is something to fit. */
static bool leave_out_short_segments(const Fitted *fitted) {
  double longest = longest_level(fitted), level = longest;
  bool has_left_out = false;
  for (size_t i = 0; i < fitted->count; i++) {
    Segment segment = fitted->segments[i];
    if (segment.start.level == longest || !is_short(fitted, segment, level)) {
      level = segment.finish.level;
      continue;
    }
    for (size_t j = segment.first; j < segment.end; j++)
      fitted->trend.runs[fitted->places[j]].is_left_out = has_left_out = true;
  }
  return has_left_out;
}

size_t trend_levels(Trend trend, double *levels, size_t *places) {
  size_t count = 0;
  for (size_t i = 0; i < trend.count; i++)
    if (!trend.runs[i].is_left_out)
      places[count] = i, levels[count++] = trend.runs[i].level;
  return count;
}

static void fit(Fitted *fitted, SegmentsCell *cells) {
  int fits = 0;
  do {
    size_t count = trend_levels(fitted->trend, fitted->levels, fitted->places);
    double deviation = fitted->judging->noise.deviation;
    fitted->count = segments_fit(fitted->levels, count, deviation, fitted->segments, cells);
    if (fits == 0 && fitted->count > 1)
      tails_add(&fitted->tails, fitted->levels, count, deviation);
    join_short_segments(fitted);
  } while (++fits < MOST_FITS && leave_out_short_segments(fitted));
}

static uint32_t run_at(const Fitted *fitted, size_t index) {
  return fitted->trend.runs[fitted->places[index]].run;
}

/* The first run of a step may have been left out, if it overshot or was slow for other series. */
static void add_step(const Fitted *fitted, Estimate origin, Estimate before, Segment segment) {
  RunLevel *runs = fitted->trend.runs;
  size_t place = fitted->places[segment.first];
  while (place > 0 && runs[place - 1].is_left_out &&
         fabs(runs[place - 1].level - segment.start.level) <
             fabs(runs[place - 1].level - before.level))
    runs[--place].is_left_out = false;
  Change step = {CHANGE_STEP, .run = runs[place].run};
  step.origin = value_of_level(fitted->judging->scale, origin.level);
  add_change(fitted->judging, step, before, segment.start);
}

/* The moves in one direction that were each too small or too slow to be a step. */
typedef struct {
  Estimate from, to;
  size_t first, last; /* indexes of fitted levels */
} Drift;

static void add_drift(const Fitted *fitted, ChangeKind kind, Drift drift) {
  const Judging *judging = kind == CHANGE_SUSPECT ? &fitted->lenient : fitted->judging;
  if (is_change(judging, drift.from, drift.to))
    add_change(judging, (Change){kind, .run = run_at(fitted, drift.first)}, drift.from, drift.to);
}

/* Follows a series through the ends of its segments. Small moves are measured from the level at the
   last change, and not from the one before them, so that they add up. */
typedef struct {
  Drift drift;
  bool is_sure; /* the drift is a change */
  Drift back;   /* the way from its far end to the level now */
} Walk;

static Walk walk_from(Estimate level, size_t index) {
  Drift none = {level, level, index, index};
  return (Walk){none, false, none};
}

static void move(const Fitted *fitted, Walk *walk, Estimate to, size_t first, size_t last) {
  Drift *drift = &walk->drift;
  double so_far = drift->to.level - drift->from.level, whole = to.level - drift->from.level;
  if (!walk->is_sure) {
    if (so_far * whole <= SLIGHT_SHARE * whole * whole)
      drift->first = first;
    drift->to = to, drift->last = last;
    walk->is_sure = is_change(fitted->judging, drift->from, to);
  } else if (so_far * (to.level - drift->to.level) > 0) {
    drift->to = to, drift->last = last;
  } else {
    Drift back = {drift->to, to, walk->back.last > drift->last ? walk->back.first : first, last};
    walk->back = back;
    if (is_change(fitted->judging, back.from, to)) {
      add_drift(fitted, CHANGE_DRIFT, *drift);
      *drift = back;
    }
  }
}

static Estimate first_level(const Fitted *fitted) {
  Estimate earlier = {fitted->trend.earlier_level, 1.0 / HISTORY_LEAST_RUNS};
  return isnan(earlier.level) ? fitted->segments[0].start : earlier;
}

static void add_steps_and_drifts(const Fitted *fitted) {
  Estimate level = first_level(fitted);
  Walk walk = walk_from(level, 0);
  for (size_t i = 0; i < fitted->count; i++) {
    Segment segment = fitted->segments[i];
    if (fitted->places[segment.first] > 0 && is_change(fitted->judging, level, segment.start)) {
      if (walk.is_sure)
        add_drift(fitted, CHANGE_DRIFT, walk.drift);
      add_step(fitted, walk.is_sure ? walk.drift.to : walk.drift.from, level, segment);
      walk = walk_from(segment.start, segment.first);
    } else if (segment.start.level != level.level) {
      move(fitted, &walk, segment.start, segment.first, segment.end - 1);
    }
    if (segment.finish.level != segment.start.level)
      move(fitted, &walk, segment.finish, segment.first, segment.end - 1);
    level = segment.finish;
  }
  add_drift(fitted, walk.is_sure ? CHANGE_DRIFT : CHANGE_SUSPECT, walk.drift);
  if (walk.is_sure && walk.back.last > walk.drift.last)
    add_drift(fitted, CHANGE_SUSPECT, walk.back);
}

static Estimate estimate_at(Segment segment, size_t index) {
  double share = fmin(1, (double)(index - segment.first) / (double)length_of(segment));
  double rise = segment.finish.level - segment.start.level;
  return (Estimate){segment.start.level + share * rise, segment.finish.weight};
}

/* The newest runs that were left out make one suspect, as far back as they are off on one side.
   Returns the place of its first run, or the number of runs if there is none. */
static size_t add_suspect(const Fitted *fitted) {
  const RunLevel *runs = fitted->trend.runs;
  size_t count = fitted->trend.count, first = count, at = count;
  Estimate expected = fitted->segments[fitted->count - 1].finish, suspect = {0};
  bool is_above = runs[count - 1].level > expected.level;
  double sum = 0;
  while (runs[at - 1].is_left_out && (runs[at - 1].level > expected.level) == is_above &&
         exceeds_threshold(fitted->lenient.scale, expected.level, runs[at - 1].level)) {
    sum += runs[--at].level;
    Estimate mean = {sum / (double)(count - at), 1 / (double)(count - at)};
    if (is_change(&fitted->lenient, expected, mean))
      suspect = mean, first = at;
  }
  if (first < count)
    add_change(&fitted->lenient, (Change){CHANGE_SUSPECT, .run = runs[first].run}, expected,
               suspect);
  return first;
}

static void add_outliers(const Fitted *fitted, size_t end) {
  const Segment *segment = fitted->segments;
  size_t index = 0, levels = segment[fitted->count - 1].end;
  for (size_t place = 0; place < end; place++) {
    RunLevel run = fitted->trend.runs[place];
    index += index < levels && fitted->places[index] == place;
    segment += index > segment->end;
    if (!run.is_left_out)
      continue;
    Estimate expected = index > 0 ? estimate_at(*segment, index) : first_level(fitted);
    Estimate own = {run.level, 1};
    if (is_change(&fitted->lenient, expected, own))
      add_change(&fitted->lenient, (Change){CHANGE_OUTLIER, .run = run.run}, expected, own);
  }
}

double trend_judge(const Judging *judging, Trend trend, TrendScratch scratch) {
  Fitted fitted = {judging, *judging, trend, scratch.places, scratch.levels, .count = 0};
  fitted.segments = scratch.segments, fitted.lenient.tail *= OUTLIER_TAIL_FACTOR;
  fit(&fitted, scratch.cells);
  add_steps_and_drifts(&fitted);
  add_outliers(&fitted, add_suspect(&fitted));
  return fitted.segments[fitted.count - 1].finish.level;
}
