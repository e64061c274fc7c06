/* Reduces a stream of matches to a number. */
#ifndef TIDEMARK_SCAN_REDUCER_H
#define TIDEMARK_SCAN_REDUCER_H

#include "base/buffer.h"
#include "base/number.h"
#include "scan/partial_number.h"

typedef enum {
  REDUCE_FIRST,
  REDUCE_LAST,
  REDUCE_MIN,
  REDUCE_MAX,
  REDUCE_MEAN,
  REDUCE_MEDIAN,
  REDUCE_SUM,
  REDUCE_COUNT,
  REDUCE_ALL,
} Reduce;

typedef struct {
  const char *path;
  int64_t line;
} Location;

typedef struct {
  long double total;
  long double compensation; /* the sum of the rounding errors */
  int64_t integer;          /* the total modulo 2^64 */
  int64_t wraps;
  bool has_reals;
} Sum;

/* A reducer starts as all zeros, apart from `reduce` and `skip`. */
typedef struct {
  Reduce reduce;
  int64_t skip;
  int64_t count;
  Number chosen;
  Sum sum;
  Buffer kept; /* a Number for each match, for REDUCE_MEDIAN and REDUCE_ALL */
  bool bad;
  bool bad_is_partial; /* the match had only a part of `bad_text` */
  Buffer bad_text;
  Location bad_location;
} Reducer;

void reducer_add(Reducer *reducer, Span text, bool is_partial, Location location);

/* Returns false if there is no single value. For a median, it sorts the kept numbers. */
bool reducer_value(Reducer *reducer, Number *value);

void reducer_free(Reducer *reducer);

#endif
