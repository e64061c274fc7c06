/* Reads decimal numbers, correctly rounded and the same in every locale. */
#ifndef TIDEMARK_BASE_NUMBER_H
#define TIDEMARK_BASE_NUMBER_H

#include <float.h>
#include <math.h>

#include "base/span.h"

typedef struct {
  bool is_integer;
  union {
    int64_t integer;
    double real;
  };
} Number;

/* Returns true if the whole text, apart from white space around it, is a finite number. */
bool number_parse(Span text, Number *number);

static inline long double number_value(const Number *number) {
  return number->is_integer ? (long double)number->integer : (long double)number->real;
}

/* The rest of this file is the steps of `number_parse`, for a format with a stricter grammar. */

enum {
  DECIMAL_MANTISSA_DIGITS = 19, /* this many digits always fit in a uint64_t */
  DECIMAL_EXACT_POWER = 22,     /* the highest power of ten that a double holds exactly */
};

/* The value is `digits`, read as an integer without the point, times ten to the `exponent`. */
typedef struct {
  Span digits;
  size_t significant; /* the count of digits; leading zeros may be left out of it */
  uint64_t mantissa;  /* valid up to DECIMAL_MANTISSA_DIGITS significant digits */
  int64_t exponent;
  bool negative;
  bool only_digits; /* it has neither a point nor an exponent */
} Decimal;

/* Consumes a sign if there is one, and returns true for a minus. */
static inline bool decimal_take_sign(Span *text) {
  bool negative = span_take(text, "-");
  if (!negative)
    span_take(text, "+");
  return negative;
}

/* Consumes the number after an `e` and adds it to `sum`. Returns false if it has no digits. */
static inline bool decimal_take_exponent(Span *text, int64_t *sum) {
  /* No double needs a larger exponent, even after all the zeros that a line can hold. */
  const int64_t largest = INT64_C(1000000000000000);
  bool negative = decimal_take_sign(text);
  Span digits = span_take_while(text, is_digit);
  int64_t exponent = 0;
  for (const char *at = digits.at; at < digits.end && exponent < largest; at++)
    exponent = exponent * 10 + (*at - '0');
  *sum += negative ? -exponent : exponent;
  return !span_is_empty(digits);
}

extern const double decimal_powers[DECIMAL_EXACT_POWER + 1];

/* Returns the absolute value of any decimal, or infinity if it is too large. */
double decimal_magnitude(Decimal decimal);

/* Returns false if the number is too large for a double. The common cases are inline. */
static inline bool decimal_convert(const Decimal *decimal, Number *number) {
  number->is_integer = decimal->only_digits && decimal->significant <= DECIMAL_MANTISSA_DIGITS &&
                       decimal->mantissa <= (uint64_t)INT64_MAX + decimal->negative;
  if (number->is_integer) {
    number->integer = (int64_t)(decimal->negative ? 0 - decimal->mantissa : decimal->mantissa);
    return true;
  }
  uint64_t places = 0 - (uint64_t)decimal->exponent;
  /* If both operands are exact, one division rounds just as strtod would. */
  bool is_exact =
      decimal->significant <= DBL_DIG && places <= DECIMAL_EXACT_POWER && FLT_EVAL_METHOD == 0;
  double magnitude = is_exact ? (double)(int64_t)decimal->mantissa / decimal_powers[places]
                              : decimal_magnitude(*decimal);
  number->real = decimal->negative ? -magnitude : magnitude;
  return is_exact || isfinite(magnitude);
}

/* This is room for any int64_t or uint64_t in decimal, with its sign and a NUL. */
enum { INTEGER_TEXT_SIZE = 21 };

/* Writes the digits and a NUL at the end of `room`, and returns where the digits start. */
static inline char *integer_digits(uint64_t number, char room[INTEGER_TEXT_SIZE]) {
  char *first = room + INTEGER_TEXT_SIZE - 1;
  *first = '\0';
  do {
    *--first = (char)('0' + number % 10);
    number /= 10;
  } while (number > 0);
  return first;
}

#endif
