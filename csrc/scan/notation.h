/* Reads a number as programs print it: "12.3k", "1,234,567", "1.5D+03", "0x1F" or "1m23.45s". */
#ifndef TIDEMARK_SCAN_NOTATION_H
#define TIDEMARK_SCAN_NOTATION_H

#include "base/number.h"

/* The default reads each form that has only one meaning. The others settle one that has two. */
typedef enum {
  NOTATION_DEFAULT,
  NOTATION_PLAIN,         /* only what `number_parse` reads */
  NOTATION_SI,            /* "1M" is 1000000 */
  NOTATION_BINARY,        /* "1M" is 1048576 */
  NOTATION_DURATION,      /* "1m" is 60 */
  NOTATION_DECIMAL_POINT, /* "1,234" is 1234 */
  NOTATION_DECIMAL_COMMA, /* "1,234" is 1.234 */
} Notation;

typedef enum {
  READ_NOTHING,
  READ_DIGITS,   /* the value is that of the digits */
  READ_PREFIX,   /* it was multiplied, as for "k" */
  READ_DURATION, /* it is in seconds */
} Reading;

enum { GROUP_DIGITS = 3 };

/* Returns the length of the mark at the start of the text that only ever groups digits, or 0. */
size_t notation_group_mark(Span text);

/* The longest text that is read in any notation but the plain one. */
enum { NOTATION_LONGEST = 128 };

#define NOTATION_MINUS "\xE2\x88\x92"

Reading notation_read_other(Span text, Notation notation, Number *number);

/* Most numbers are plain, so that case is inline. With a decimal comma, "1.234" is not plain. */
static inline Reading notation_read(Span text, Notation notation, Number *number) {
  if (notation != NOTATION_DECIMAL_COMMA && number_parse(text, number))
    return READ_DIGITS;
  return notation_read_other(text, notation, number);
}

#endif
