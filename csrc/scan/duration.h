/* Reads a length of time, such as "1m23.45s", "450 ms" or "1:23:45", in seconds. */
#ifndef TIDEMARK_SCAN_DURATION_H
#define TIDEMARK_SCAN_DURATION_H

#include "base/number.h"

/* Returns the nanoseconds in a unit such as "ms" or "hours", or 0 if the word is no such unit. */
int64_t duration_unit(Span word);

static inline bool is_decimal_char(char c) {
  return is_digit(c) || c == '.';
}

/* The bytes of a word, which include those of "µ". */
static inline bool duration_is_unit_char(char c) {
  return is_letter(c) || c == '\xC2' || c == '\xB5' || c == '\xCE' || c == '\xBC';
}

typedef enum {
  DURATION_NONE,
  DURATION_AMBIGUOUS, /* "5m" may be millions, "450ms" wanted in ms, and "1:23" hours and minutes */
  DURATION_CLEAR,
} DurationForm;

DurationForm duration_parse(Span text, Number *seconds);

#endif
