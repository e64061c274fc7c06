/* Finds the steps, drifts and outliers of one series. */
#ifndef TIDEMARK_HISTORY_TREND_H
#define TIDEMARK_HISTORY_TREND_H

#include "history/finding.h"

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
  size_t shortest_step; /* a level that lasts for fewer runs is an outlier */
  double earlier_level; /* or NAN */
} Trend;

/* Appends the changes, and returns the series' level now. */
double trend_judge(const Judging *judging, Trend trend, TrendScratch scratch);

#endif
