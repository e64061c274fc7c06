#include "base/number.h"

#include <stdlib.h>

/* Digits after this many affect the rounding only by being zero or not. */
enum { DECIDING_DIGITS = 770 };

const double decimal_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                 1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* strtod gets the digits without their point, since the point is all that depends on the locale. */
static double convert_by_strtod(Span digits, int64_t exponent) {
  char text[DECIDING_DIGITS + sizeof "e-" + INTEGER_TEXT_SIZE];
  size_t length = 0;
  for (; !span_is_empty(digits); digits.at++) {
    if (*digits.at == '.' || (*digits.at == '0' && length == 0))
      continue;
    if (length < DECIDING_DIGITS) {
      text[length++] = *digits.at;
      continue;
    }
    exponent++;
    if (*digits.at != '0')
      text[length - 1] = '1';
  }
  if (length == 0)
    return 0;
  char room[INTEGER_TEXT_SIZE];
  const char *power = integer_digits((uint64_t)llabs(exponent), room);
  text[length++] = 'e';
  text[length++] = exponent < 0 ? '-' : '+';
  memcpy(text + length, power, (size_t)(room + sizeof room - power));
  return strtod(text, NULL);
}

/* An IEEE long double holds the mantissa and the power exactly. Rounding their product or quotient
   a second time, to a double, is wrong only if it lies halfway between two doubles. */
double decimal_magnitude(Decimal decimal) {
  bool is_wide = LDBL_MANT_DIG == 64 || LDBL_MANT_DIG == 113;
  int64_t places = llabs(decimal.exponent);
  if (is_wide && decimal.significant <= DECIMAL_MANTISSA_DIGITS && places <= DECIMAL_EXACT_POWER) {
    long double mantissa = (long double)decimal.mantissa, power = decimal_powers[places];
    long double wide = decimal.exponent < 0 ? mantissa / power : mantissa * power;
    double nearest = (double)wide;
    long double opposite = wide + (wide - nearest);
    bool is_halfway = opposite != nearest && (double)opposite == opposite;
    if (!is_halfway)
      return nearest;
  }
  return convert_by_strtod(decimal.digits, decimal.exponent);
}

static inline void take_digits(Span *text, Decimal *decimal) {
  const char *at = text->at;
  while (decimal->significant == 0 && at < text->end && *at == '0')
    at++;
  const char *first = at;
  for (; at < text->end && is_digit(*at); at++)
    decimal->mantissa = decimal->mantissa * 10 + (uint64_t)(*at - '0');
  decimal->significant += (size_t)(at - first);
  text->at = at;
}

bool number_parse(Span text, Number *number) {
  text = span_trim(text);
  Decimal decimal = {.negative = decimal_take_sign(&text)};
  decimal.digits.at = text.at;
  take_digits(&text, &decimal);
  decimal.only_digits = span_is_empty(text);
  bool has_point = span_take(&text, ".");
  if (has_point) {
    const char *fraction = text.at;
    take_digits(&text, &decimal);
    decimal.exponent = fraction - text.at;
  }
  decimal.digits.end = text.at;
  if (span_length(decimal.digits) == (size_t)has_point)
    return false;
  if ((span_take(&text, "e") || span_take(&text, "E")) &&
      !decimal_take_exponent(&text, &decimal.exponent))
    return false;
  return span_is_empty(text) && decimal_convert(&decimal, number);
}
