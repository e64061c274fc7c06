#include "scan/duration.h"

#define SECOND INT64_C(1000000000)

enum { SIXTY = 60, HOURS_PER_DAY = 24 };

int64_t duration_unit(Span word) {
  static const struct {
    const char *names;
    int64_t nanoseconds;
  } units[] = {
      {"s sec secs second seconds", SECOND},
      {"m min mins minute minutes", SECOND * SIXTY},
      {"h hr hrs hour hours", SECOND * SIXTY * SIXTY},
      {"d day days", SECOND * SIXTY * SIXTY * HOURS_PER_DAY},
      {"ms msec msecs millisecond milliseconds", SECOND / 1000},
      {"us \xC2\xB5s \xCE\xBCs usec usecs microsecond microseconds", SECOND / 1000000},
      {"ns nsec nsecs nanosecond nanoseconds", 1},
  };
  for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
    if (span_is_listed(word, units[i].names))
      return units[i].nanoseconds;
  }
  return 0;
}

/* The whole part and the fraction are added apart, so that only the last division rounds. */
static bool take_amount(Span *text, long double *billionths) {
  Span digits = span_take_while(text, is_decimal_char);
  Span whole = span_take_while(&digits, is_digit);
  span_take(&digits, ".");
  Span fraction = span_take_while(&digits, is_digit);
  long double sum = 0, place = SECOND;
  for (const char *at = whole.at; at < whole.end; at++)
    sum = sum * 10 + place * (*at - '0');
  for (const char *at = fraction.at; at < fraction.end; at++) {
    place /= 10;
    sum += place * (*at - '0');
  }
  *billionths = sum;
  return span_is_empty(digits) && span_length(whole) + span_length(fraction) > 0;
}

/* Each unit must be smaller than the one before it. */
static DurationForm read_units(Span text, long double *nanoseconds) {
  int64_t previous = INT64_MAX;
  int parts = 0;
  do {
    long double amount = 0;
    if (!take_amount(&text, &amount))
      return DURATION_NONE;
    span_take(&text, " ");
    int64_t unit = duration_unit(span_take_while(&text, duration_is_unit_char));
    if (unit == 0 || unit >= previous)
      return DURATION_NONE;
    *nanoseconds += unit >= SECOND ? amount * (long double)(int64_t)(unit / SECOND)
                                   : amount / (long double)(int64_t)(SECOND / unit);
    previous = unit;
    parts++;
    span_take(&text, " ");
  } while (!span_is_empty(text));
  return parts > 1 || previous == SECOND ? DURATION_CLEAR : DURATION_AMBIGUOUS;
}

/* Minutes and seconds have two digits, which tells a clock from a list such as "1:2:3". */
static bool starts_field(Span text) {
  char tens = span_char(text, 0);
  return tens >= '0' && tens <= '5' && span_skip(text, 0, is_digit) == 2;
}

/* Reads "M:SS" or "H:MM:SS", the last also after Slurm's "D-" or Python's "D days, ". */
static DurationForm read_clock(Span text, long double *nanoseconds) {
  int64_t days = 0, whole = 0, field = 0;
  if (!span_take_integer(&text, &whole))
    return DURATION_NONE;
  bool has_days =
      span_take(&text, "-") || span_take(&text, " day, ") || span_take(&text, " days, ");
  if (has_days) {
    days = whole;
    if (!span_take_integer(&text, &whole) || whole >= HOURS_PER_DAY)
      return DURATION_NONE;
  }
  long double minutes = (long double)days * HOURS_PER_DAY + (long double)whole, seconds = 0;
  if (!span_take(&text, ":") || !starts_field(text))
    return DURATION_NONE;
  bool has_hours = span_char(text, 2) == ':';
  if (has_hours && span_take_integer(&text, &field) && span_take(&text, ":"))
    minutes = minutes * SIXTY + (long double)field;
  bool has_fraction = span_has(text, '.');
  if ((has_days && !has_hours) || !starts_field(text) || !take_amount(&text, &seconds) ||
      !span_is_empty(text))
    return DURATION_NONE;
  *nanoseconds = minutes * SIXTY * SECOND + seconds;
  return has_hours || has_fraction ? DURATION_CLEAR : DURATION_AMBIGUOUS;
}

DurationForm duration_parse(Span text, Number *seconds) {
  bool negative = decimal_take_sign(&text);
  long double nanoseconds = 0;
  DurationForm form =
      span_has(text, ':') ? read_clock(text, &nanoseconds) : read_units(text, &nanoseconds);
  *seconds = (Number){.real = (double)((negative ? -nanoseconds : nanoseconds) / SECOND)};
  return isfinite(seconds->real) ? form : DURATION_NONE;
}
