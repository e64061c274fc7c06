#include "history/changes.h"

#include <stdlib.h>

#include "history/hosts.h"
#include "history/trend.h"
#include "stats/sample.h"

/* All series together are to raise less than one false alarm in 30 runs. A series is tested in two
   directions and over several lengths in each run, which is like so many independent tests. */
static const double RUNS_PER_FALSE_ALARM = 30, TESTS_PER_RUN = 10, LARGEST_TAIL = 1e-3;

/* A level stands apart from a neighbour at so many deviations. */
static const double APART = 3;

/* A run is an outlier as a whole if more than so many series, and this share, are one in it. To
   that is added a multiple of the share in the run before, or else series that often stall, or that
   swing after a loss, would have all their runs left out. */
static const double LEAST_OUTLIERS = 3, LEAST_OUTLIER_SHARE = 0.05, TIMES_THE_USUAL = 2;

typedef struct {
  double series, outliers, steps;
} RunCounts;

typedef struct {
  const History *history;
  Buffer *changes;
  /* These have an item for each series. */
  Trend *trends;
  LevelScale *scales;
  Noise *noises;
  double *latest;
  RunLevel *levels;  /* of all trends */
  RunCounts *counts; /* by run */
  Observation *observations;
  uint8_t *jumps_by_host;
  TrendScratch scratch;
  Tails tails;
} Detector;

static Judging judging_of(const Detector *detector, uint32_t series) {
  double tests = RUNS_PER_FALSE_ALARM * TESTS_PER_RUN * (double)detector->history->series_count;
  return (Judging){series, detector->scales[series], detector->noises[series],
                   fmin(1 / tests, LARGEST_TAIL), detector->changes};
}

static LevelScale scale_of(const Series *series, double threshold) {
  double least = series->earlier_level, most = fabs(least);
  for (size_t i = 0; i < series->count; i++) {
    double value = series->observations[i].value;
    least = least < value ? least : value, most = most > fabs(value) ? most : fabs(value);
  }
  bool is_positive = least > 0 && !(series->earlier_level <= 0);
  return (LevelScale){is_positive ? 0 : most > 0 ? most : 1, threshold};
}

/* The run is the unit of evidence, so what is left of each run's observations becomes one level. */
static Trend trend_of(Detector *detector, uint32_t index, RunLevel *runs) {
  const Series *series = &detector->history->series[index];
  LevelScale scale = detector->scales[index] = scale_of(series, detector->history->threshold);
  Observation *observations = detector->observations;
  for (size_t i = 0; i < series->count; i++) {
    observations[i] = series->observations[i];
    observations[i].value = level_of(scale, observations[i].value);
  }
  size_t count = hosts_take_out(judging_of(detector, index), detector->history, observations,
                                series->count, detector->scratch.levels, detector->jumps_by_host);
  Trend trend = {runs, 0, &detector->tails, level_of(scale, series->earlier_level)};
  for (size_t i = 0; i < count;) {
    Sample alike = {detector->scratch.levels, 0};
    for (uint32_t run = observations[i].run; i < count && observations[i].run == run; i++)
      alike.values[alike.count++] = observations[i].value;
    if (alike.count > 1)
      sample_sort(alike);
    runs[trend.count++] = (RunLevel){sample_median(alike), observations[i - 1].run, false};
  }
  return trend;
}

static bool is_judged(Trend trend) {
  return trend.count >= HISTORY_LEAST_RUNS;
}

static void estimate_noise(Detector *detector) {
  size_t count = detector->history->series_count;
  double *levels = detector->scratch.levels;
  /* Only logarithms are on a common scale, so the other series come after the pooling. */
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < count; i++) {
      Trend trend = detector->trends[i];
      if (!is_judged(trend) || (detector->scales[i].unit != 0) != pass)
        continue;
      for (size_t j = 0; j < trend.count; j++)
        levels[j] = trend.runs[j].level;
      detector->noises[i] = noise_of(levels, trend.count, levels + trend.count);
    }
    if (pass == 0)
      noise_pool(detector->noises, count);
  }
}

/* Returns 1 or -1 if a level stands apart above or below another, and otherwise 0. */
static int side_of(const Judging *judging, RunLevel own, RunLevel other) {
  if (fabs(own.level - other.level) <= APART * judging->noise.deviation ||
      !exceeds_threshold(judging->scale, other.level, own.level))
    return 0;
  return own.level > other.level ? 1 : -1;
}

/* The newest level has no neighbour after it, so the two before it are used. */
static bool stands_alone(const Judging *judging, Trend trend, size_t at) {
  RunLevel *runs = trend.runs, other = at + 1 < trend.count ? runs[at + 1] : runs[at - 2];
  int side = side_of(judging, runs[at], runs[at - 1]);
  return side != 0 && side == side_of(judging, runs[at], other);
}

static void count_by_run(Detector *detector, uint32_t series) {
  Judging judging = judging_of(detector, series);
  Trend trend = detector->trends[series];
  for (size_t i = 1; is_judged(trend) && i < trend.count; i++) {
    RunCounts *counts = &detector->counts[trend.runs[i].run];
    int side = side_of(&judging, trend.runs[i], trend.runs[i - 1]);
    counts->series++;
    if (side != 0 && stands_alone(&judging, trend, i))
      counts->outliers++;
    else if (side != 0 && i + 1 < trend.count)
      counts->steps += side == side_of(&judging, trend.runs[i + 1], trend.runs[i - 1]);
  }
}

static bool is_outlying(RunCounts counts, RunCounts before) {
  double share = LEAST_OUTLIER_SHARE + TIMES_THE_USUAL * before.outliers / fmax(before.series, 1);
  return counts.outliers > LEAST_OUTLIERS + share * counts.series && counts.outliers > counts.steps;
}

/* After a slow night, some of many series would be low again by chance, and look like a step. So
   such a run is left out of every fit. */
static void leave_out_runs(Detector *detector, uint32_t series) {
  Trend trend = detector->trends[series];
  if (!is_judged(trend))
    return;
  for (size_t i = 1; i < trend.count; i++)
    trend.runs[i].is_left_out =
        is_outlying(detector->counts[trend.runs[i].run], detector->counts[trend.runs[i - 1].run]);
  double *levels = detector->scratch.levels;
  size_t count = trend_levels(trend, levels, detector->scratch.places);
  tails_add(&detector->tails, levels, count, detector->noises[series].deviation);
}

static void detect(Detector *detector) {
  const History *history = detector->history;
  size_t first_change = detector->changes->length / sizeof(Change), levels = 0;
  for (uint32_t i = 0; i < history->series_count; i++) {
    detector->trends[i] = trend_of(detector, i, detector->levels + levels);
    levels += detector->trends[i].count;
  }
  estimate_noise(detector);
  for (uint32_t i = 0; i < history->series_count; i++)
    count_by_run(detector, i);
  for (uint32_t i = 0; i < history->series_count; i++)
    leave_out_runs(detector, i);
  for (uint32_t i = 0; i < history->series_count; i++) {
    Judging judging = judging_of(detector, i);
    Trend trend = detector->trends[i];
    if (trend.count == 0)
      continue;
    double level = is_judged(trend) ? trend_judge(&judging, trend, detector->scratch)
                                    : trend.runs[trend.count - 1].level;
    detector->latest[i] = value_of_level(judging.scale, level);
  }
  Change *changes = (Change *)(void *)detector->changes->data;
  for (size_t i = first_change; i < detector->changes->length / sizeof(Change); i++)
    changes[i].latest = detector->latest[changes[i].series];
}

enum { ARRAYS = 12 };

typedef struct {
  void *arrays[ARRAYS];
  size_t count;
  bool failed;
} Memory;

static void *zeroed(Memory *memory, size_t count, size_t size) {
  void *array = memory->arrays[memory->count++] = calloc(count + 1, size);
  memory->failed |= array == NULL;
  return array;
}

void history_find_changes(const History *history, Buffer *changes) {
  size_t count = history->series_count, total = 0, longest = 0;
  for (size_t i = 0; i < count; i++) {
    total += history->series[i].count;
    longest = history->series[i].count > longest ? history->series[i].count : longest;
  }
  Memory memory = {0};
  Detector detector = {.history = history, .changes = changes};
  detector.trends = zeroed(&memory, count, sizeof(Trend));
  detector.scales = zeroed(&memory, count, sizeof(LevelScale));
  detector.noises = zeroed(&memory, count, sizeof(Noise));
  detector.latest = zeroed(&memory, count, sizeof(double));
  detector.levels = zeroed(&memory, total, sizeof(RunLevel));
  detector.counts = zeroed(&memory, history->run_count, sizeof(RunCounts));
  detector.observations = zeroed(&memory, longest, sizeof(Observation));
  detector.jumps_by_host = zeroed(&memory, history->host_count, sizeof(uint8_t));
  detector.scratch.levels = zeroed(&memory, 2 * longest, sizeof(double));
  detector.scratch.places = zeroed(&memory, longest, sizeof(size_t));
  detector.scratch.segments = zeroed(&memory, longest, sizeof(Segment));
  detector.scratch.cells = zeroed(&memory, longest, sizeof(SegmentsCell));
  if (memory.failed)
    changes->failed = true;
  else
    detect(&detector);
  for (size_t i = 0; i < memory.count; i++)
    free(memory.arrays[i]);
}
