#include "slurm/quantity.h"

#include <math.h>

#include "base/clock.h"

enum { MEBIBYTE = 1 << 20, CLOCK_PARTS = 3 };

#define NOT_A_TIME "expected M, M:S, H:M:S, D-H, D-H:M or D-H:M:S"
#define NOT_AN_AMOUNT "expected a number, and at most one of K, M, G, T and P"
#define TOO_LARGE "it is too large"

/* A double cannot hold every whole number above this one. */
#define LARGEST_EXACT 0x1p53

typedef struct {
  double numerator;
  double denominator;
} Fraction;

/* Returns false if a point has no digits after it. */
static bool take_fraction(Span *text, Fraction *fraction) {
  *fraction = (Fraction){0, 1};
  if (!span_take(text, "."))
    return true;
  const char *start = text->at;
  int64_t digits = 0;
  if (!span_take_integer(text, &digits))
    return false;
  fraction->numerator = (double)digits;
  for (; start < text->at; start++)
    fraction->denominator *= 10;
  return true;
}

static bool means_no_limit(Span text) {
  return span_is_any_case(text, "UNLIMITED") || span_is_any_case(text, "INFINITE") ||
         span_is(text, "-1");
}

Fault quantity_duration(Span text, double *seconds) {
  static const int units[CLOCK_PARTS] = {HOUR, MINUTE, 1};
  if (means_no_limit(text)) {
    *seconds = INFINITY;
    return NULL;
  }
  int64_t days = 0;
  bool has_days = span_contains(text, "-");
  if (has_days && !(span_take_integer(&text, &days) && span_take(&text, "-")))
    return NOT_A_TIME;

  int64_t parts[CLOCK_PARTS];
  int count = 0;
  do {
    if (count == CLOCK_PARTS || !span_take_integer(&text, &parts[count]))
      return NOT_A_TIME;
    count++;
  } while (span_take(&text, ":"));
  int first_unit = has_days || count == CLOCK_PARTS ? 0 : 1;

  Fraction fraction = {0, 1};
  bool ends_in_seconds = first_unit + count == CLOCK_PARTS;
  if ((ends_in_seconds && !take_fraction(&text, &fraction)) || !span_is_empty(text))
    return NOT_A_TIME;

  double whole = (double)days * DAY;
  for (int i = 0; i < count; i++)
    whole += (double)parts[i] * units[first_unit + i];
  /* A single division rounds once, so 1.118 is the same number as in Lua source. */
  *seconds = (whole * fraction.denominator + fraction.numerator) / fraction.denominator;
  return whole < LARGEST_EXACT ? NULL : TOO_LARGE;
}

/* Returns 0 if the text is not a unit. */
static int64_t unit_named(Span text) {
  static const char *const names[][2] = {
      {"K", "KB"}, {"M", "MB"}, {"G", "GB"}, {"T", "TB"}, {"P", "PB"},
  };
  int64_t unit = 1;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    unit *= 1024;
    if (span_is_any_case(text, names[i][0]) || span_is_any_case(text, names[i][1]))
      return unit;
  }
  return 0;
}

static Fault parse_amount(Span text, int64_t bare_unit, Quantity *amount) {
  int64_t whole = 0;
  Fraction fraction;
  if (!span_take_integer(&text, &whole) || !take_fraction(&text, &fraction))
    return NOT_AN_AMOUNT;
  int64_t unit = span_is_empty(text) ? bare_unit : unit_named(text);
  if (unit == 0)
    return NOT_AN_AMOUNT;
  if (whole >= INT64_MAX / unit)
    return TOO_LARGE;
  double part = fraction.numerator / fraction.denominator;
  if (unit == 1)
    *amount = (Quantity){whole, part};
  else
    *amount = (Quantity){whole * unit + llround(part * (double)unit), 0};
  return NULL;
}

Fault quantity_size(Span text, Quantity *bytes) {
  return parse_amount(text, MEBIBYTE, bytes);
}

Fault quantity_count(Span text, Quantity *count) {
  return parse_amount(text, 1, count);
}
