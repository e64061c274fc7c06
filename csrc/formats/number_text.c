#include "formats/number_text.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"

enum { TEXT_SIZE = 48, MOST_LEADING_ZEROS = 3, MOST_WHOLE_DIGITS = 16 };

/* digits * 10^exponent */
typedef struct {
  uint64_t digits;
  int exponent;
} Rounded;

static Rounded round_to(double value, int precision) {
  char text[TEXT_SIZE];
  (void)snprintf(text, sizeof text, "%.*e", precision - 1, value);
  Rounded rounded = {0};
  const char *at = text;
  for (; *at != 'e'; at++) {
    if (is_digit(*at))
      rounded.digits = rounded.digits * 10 + (uint64_t)(*at - '0');
  }
  rounded.exponent = (int)strtol(at + 1, NULL, 10) - (precision - 1);
  return rounded;
}

static bool reads_as(Rounded rounded, double value) {
  char room[INTEGER_TEXT_SIZE];
  Span digits = span_of(integer_digits(rounded.digits, room));
  Decimal decimal = {.digits = digits,
                     .significant = span_length(digits),
                     .mantissa = rounded.digits,
                     .exponent = rounded.exponent};
  return decimal_magnitude(decimal) == value;
}

/* This is a fast path, since most measurements have few digits. No two decimals of DBL_DIG digits
   read as the same double, so one that reads back is the shortest. Dividing two exact operands
   rounds just as strtod does. */
static bool find_short(double value, Rounded *rounded) {
  const double too_long = 1e15, largest_exact_power = 1e22;
  double power = 1;
  int exponent = 0;
  for (; power < largest_exact_power && value * power * 10 < too_long; exponent--)
    power *= 10;
  double digits = round(value * power);
  if (FLT_EVAL_METHOD != 0 || digits >= too_long || digits / power != value)
    return false;
  *rounded = (Rounded){(uint64_t)digits, digits == 0 ? 0 : exponent};
  return true;
}

static Rounded shortest(double value) {
  Rounded rounded = {0};
  if (find_short(value, &rounded))
    return rounded;
  int exponent = 0;
  bool power_of_two = frexp(value, &exponent) == 0.5;
  for (int precision = isnormal(value) ? DBL_DIG : 1; precision < DBL_DECIMAL_DIG; precision++) {
    rounded = round_to(value, precision);
    if (reads_as(rounded, value))
      return rounded;
    /* Doubles are twice as far apart above a power of two as below it, so the next decimal up may
       read back although the nearest one does not. */
    rounded.digits++;
    if (power_of_two && reads_as(rounded, value))
      return rounded;
  }
  return round_to(value, DBL_DECIMAL_DIG);
}

static void add_zeros(Buffer *out, int count) {
  for (int i = 0; i < count; i++)
    buffer_add_char(out, '0');
}

void number_write_integer(Buffer *out, int64_t value) {
  char room[INTEGER_TEXT_SIZE];
  if (value < 0)
    buffer_add_char(out, '-');
  buffer_add_text(out, integer_digits(value < 0 ? 0 - (uint64_t)value : (uint64_t)value, room));
}

void number_write_float(Buffer *out, double value) {
  if (signbit(value))
    buffer_add_char(out, '-');
  Rounded rounded = shortest(fabs(value));
  while (rounded.digits > 0 && rounded.digits % 10 == 0) {
    rounded.digits /= 10;
    rounded.exponent++;
  }
  char room[INTEGER_TEXT_SIZE];
  const char *digits = integer_digits(rounded.digits, room);
  int count = (int)strlen(digits);
  int whole = count + rounded.exponent;
  if (whole < -MOST_LEADING_ZEROS || whole > MOST_WHOLE_DIGITS) {
    buffer_add_char(out, digits[0]);
    if (count > 1)
      buffer_add_char(out, '.');
    buffer_add_text(out, digits + 1);
    buffer_add_char(out, 'e');
    number_write_integer(out, whole - 1);
  } else if (whole <= 0) {
    buffer_add_text(out, "0.");
    add_zeros(out, -whole);
    buffer_add_text(out, digits);
  } else if (whole >= count) {
    buffer_add_text(out, digits);
    add_zeros(out, whole - count);
    buffer_add_text(out, ".0");
  } else {
    buffer_add(out, digits, (size_t)whole);
    buffer_add_char(out, '.');
    buffer_add_text(out, digits + whole);
  }
}
