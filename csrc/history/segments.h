/* Fits a series by segments that are each flat or straight. */
#ifndef TIDEMARK_HISTORY_SEGMENTS_H
#define TIDEMARK_HISTORY_SEGMENTS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  double level;
  double weight; /* its variance, as a multiple of one run's */
} Estimate;

typedef struct {
  size_t first, end; /* it covers the levels from `first` to before `end` */
  Estimate start, finish;
} Segment;

/* Scratch memory for `segments_fit`. */
typedef struct {
  double sum, moment; /* of the levels before this one; the moment weighs each by its index */
  double gain;        /* of the best fit of those levels */
  size_t first;       /* of its last segment */
  size_t split;       /* the cells also hold the list of places where a segment may end */
  bool is_split;
} SegmentsCell;

/* Returns the number of segments. `segments` has room for `count`, and `cells` for one more. */
size_t segments_fit(const double *levels, size_t count, double deviation, Segment *segments,
                    SegmentsCell *cells);

#endif
