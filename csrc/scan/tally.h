/* Reduces a stream of matches to a number. */
#ifndef TIDEMARK_SCAN_TALLY_H
#define TIDEMARK_SCAN_TALLY_H

#include "base/buffer.h"
#include "base/number.h"
#include "scan/fragment.h"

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
} Place;

typedef struct {
  long double total;
  long double lost; /* what rounding took from the total */
  int64_t integer;  /* the total modulo 2^64 */
  int64_t wraps;
  bool has_reals;
} Sum;

/* Starts as all zeros, but for `reduce` and `skip`. */
typedef struct {
  Reduce reduce;
  int64_t skip;
  int64_t count;
  Number chosen;
  Sum sum;
  Buffer kept; /* a Number for each match, for the median and for all */
  bool bad;
  bool bad_is_fragment; /* the match had only a part of `bad_text` */
  Buffer bad_text;
  Place bad_place;
} Tally;

void tally_add(Tally *tally, Span text, bool is_fragment, Place place);

/* False if there is no single value. Reorders the kept numbers of a median. */
bool tally_value(Tally *tally, Number *value);

void tally_free(Tally *tally);

#endif
