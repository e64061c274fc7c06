/* Finds the steps, drifts and outliers of one series. */
#ifndef TIDEMARK_HISTORY_TREND_H
#define TIDEMARK_HISTORY_TREND_H

#include "history/finding.h"
#include "history/tails.h"

typedef struct {
  double level;
  uint32_t run;
  bool is_left_out; /* of the fit, as an outlier */
} RunLevel;

/* Scratch memory, with room for one more than the number of runs in each array. */
typedef struct {
  double *levels;
  size_t *places;
  Segment *segments;
  SegmentsCell *cells;
} TrendScratch;

typedef struct {
  RunLevel *runs;
  size_t count;
  const Tails *tails_of_all;
  double earlier_level; /* or NAN */
} Trend;

/* Copies the levels that are not left out, with their indexes, and returns how many there are. */
size_t trend_levels(Trend trend, double *levels, size_t *places);

/* Appends the changes, and returns the series' level now. */
double trend_judge(const Judging *judging, Trend trend, TrendScratch scratch);

#endif
