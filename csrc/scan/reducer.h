/* Reduces a stream of matches to a number. */
#ifndef TIDEMARK_SCAN_REDUCER_H
#define TIDEMARK_SCAN_REDUCER_H

#include "base/buffer.h"
#include "scan/notation.h"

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

/* A text from the output, kept for a message. */
typedef struct {
  bool is_set;
  Buffer text;
  Location location;
} Quote;

void quote_set(Quote *quote, Span text, Location location);

typedef struct {
  double total;
  double compensation; /* the sum of the rounding errors */
  long double huge;    /* the sum of the terms that could make `total` overflow */
  int64_t integer;     /* the total modulo 2^64 */
  int64_t wraps;
  bool has_reals;
} Sum;

/* A reducer starts as all zeros, apart from its first four members. */
typedef struct {
  Reduce reduce;
  Notation notation;
  int64_t skip;      /* matches at the start of all sources */
  int64_t skip_each; /* matches at the start of each source, which is a file or a rank's output */
  int64_t in_source; /* the matches in this source so far, skipped or not */
  int64_t count;
  Number chosen;
  Sum sum;
  Buffer kept; /* a Number for each match, for REDUCE_MEDIAN and REDUCE_ALL */
  Quote bad;
  bool bad_is_partial; /* the match had only a part of the text in `bad` */
  Quote converted;     /* a number whose value is not that of its digits */
  Reading conversion;
} Reducer;

/* Counts a match. Returns true if the result depends on it, and `reducer_add` must then follow. */
bool reducer_count(Reducer *reducer);
void reducer_add(Reducer *reducer, Span text, bool is_partial, Location location);

/* Returns false if there is no single value. For a median, it sorts the kept numbers. */
bool reducer_value(Reducer *reducer, Number *value);

void reducer_free(Reducer *reducer);

#endif
