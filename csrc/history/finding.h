/* What the parts of the detector share about the series that is being judged. */
#ifndef TIDEMARK_HISTORY_FINDING_H
#define TIDEMARK_HISTORY_FINDING_H

#include "history/changes.h"
#include "history/noise.h"
#include "history/scale.h"
#include "history/segments.h"

typedef struct {
  uint32_t series;
  LevelScale scale;
  Noise noise;
  double tail; /* the chance that one test takes noise for a change */
  Buffer *changes;
} Judging;

/* Tells whether a difference is both beyond the threshold and too large to be noise. */
static inline bool is_change(const Judging *judging, Estimate before, Estimate after) {
  return exceeds_threshold(judging->scale, before.level, after.level) &&
         fabs(after.level - before.level) >
             noise_reach(judging->noise, before.weight + after.weight, judging->tail);
}

/* Fills in the series and the figures of a change, and appends it. */
static inline void add_change(const Judging *judging, Change change, Estimate before,
                              Estimate after) {
  double reach = noise_reach(judging->noise, before.weight + after.weight, 0.025);
  change.series = judging->series;
  change.before = value_of_level(judging->scale, before.level);
  change.origin = change.kind == CHANGE_STEP ? change.origin : change.before;
  change.after = value_of_level(judging->scale, after.level);
  change.low = value_of_level(judging->scale, after.level - reach);
  change.high = value_of_level(judging->scale, after.level + reach);
  buffer_add(judging->changes, &change, sizeof change);
}

#endif
