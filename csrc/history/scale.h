/* The scale on which a series is judged. It is logarithmic if all values are positive, and
   otherwise has the largest value as its unit. A value on that scale is called a level. */
#ifndef TIDEMARK_HISTORY_SCALE_H
#define TIDEMARK_HISTORY_SCALE_H

#include <math.h>
#include <stdbool.h>

typedef struct {
  double unit; /* 0 if the scale is logarithmic */
  double threshold;
} LevelScale;

static inline double level_of(LevelScale scale, double value) {
  return scale.unit == 0 ? log(value) : value / scale.unit;
}

static inline double value_of_level(LevelScale scale, double level) {
  return scale.unit == 0 ? exp(level) : level * scale.unit;
}

/* Without the margin, rounding would make a change from 100 to 105 exceed a threshold of 5%. */
static inline bool exceeds_threshold(LevelScale scale, double before, double after) {
  double least = scale.threshold + 1e-9;
  /* The first test only saves time. */
  if (scale.unit == 0)
    return fabs(after - before) > least / (1 + least) && fabs(expm1(after - before)) > least;
  return fabs(after - before) > least * fabs(before) + 1e-12;
}

#endif
