#include "scan/partial_number.h"

#include <stddef.h>
#include <string.h>

#include "scan/notation.h"

/* Returns the byte at an offset from `at`, or a space if that is outside the line. */
static char peek(Span line, const char *at, ptrdiff_t offset) {
  if (offset < line.at - at || offset >= line.end - at)
    return ' ';
  return at[offset];
}

static bool may_precede_number(char c) {
  return is_one_of(c, " \t=:([");
}

/* Returns the length of the "e" or "e+" before an exponent's digits, or 0. Fortran writes "D+". */
static ptrdiff_t exponent_mark(Span line, const char *at) {
  bool has_sign = is_one_of(peek(line, at, 1), "+-");
  ptrdiff_t length = has_sign ? 2 : 1;
  bool is_mark = is_one_of(peek(line, at, 0), has_sign ? "eEdD" : "eE");
  return is_mark && is_digit(peek(line, at, length)) ? length : 0;
}

/* Returns how many bytes to step back from `at` within the same number, or 0 at its start. */
static ptrdiff_t step_back(Span line, const char *at) {
  char previous = peek(line, at, -1);
  if (is_digit(previous))
    return 1;
  if (previous == '.' && (is_digit(peek(line, at, -2)) || may_precede_number(peek(line, at, -2))))
    return 1;
  for (ptrdiff_t length = 1; length <= 2; length++) {
    if (is_digit(peek(line, at, -length - 1)) && exponent_mark(line, at - length) == length)
      return length;
  }
  return 0;
}

static ptrdiff_t step_forward(Span line, const char *at) {
  char next = peek(line, at, 0);
  if (is_digit(next) || (next == '.' && is_digit(peek(line, at, 1))))
    return 1;
  return exponent_mark(line, at);
}

static const char *number_start(Span line, const char *at, bool over_commas) {
  for (;;) {
    bool is_comma = over_commas && peek(line, at, -1) == ',' && is_digit(peek(line, at, -2));
    ptrdiff_t step = is_comma ? 1 : step_back(line, at);
    if (step == 0)
      return at;
    at -= step;
  }
}

static const char *number_end(Span line, const char *at, bool over_commas) {
  for (;;) {
    bool is_comma = over_commas && peek(line, at, 0) == ',' && is_digit(peek(line, at, 1));
    ptrdiff_t step = is_comma ? 1 : step_forward(line, at);
    if (step == 0)
      return at;
    at += step;
  }
}

static const char *digits_end(Span line, const char *at) {
  while (is_digit(peek(line, at, 0)))
    at++;
  return at;
}

/* A group of thousands has three digits. In India, all groups before the last have two. */
static bool starts_group(Span number, const char *at, char mark) {
  if (peek(number, at, 0) != mark || !is_one_of(mark, ",."))
    return false;
  const char *end = digits_end(number, at + 1);
  ptrdiff_t digits = end - at - 1;
  return digits == GROUP_DIGITS || (digits == GROUP_DIGITS - 1 && peek(number, end, 0) == mark);
}

/* Some locale writes "1,234.5", "1.234,5" or "1,5"; none writes "1.5,2.5" or "1,2,3". */
static bool is_one_number(Span number) {
  const char *first_mark = digits_end(number, number.at);
  const char *at = first_mark;
  char mark = peek(number, at, 0);
  while (first_mark - number.at <= GROUP_DIGITS && starts_group(number, at, mark))
    at = digits_end(number, at + 1);
  char point = peek(number, at, 0);
  if (is_one_of(point, ",.") && (at == first_mark || point != mark))
    at = digits_end(number, at + 1);
  return digits_end(number, at + exponent_mark(number, at)) == number.end;
}

/* Commas separate fields in "copy,128,512", but belong to the number in "1,234 cycles". */
static bool commas_may_join(Span line, Span match, Span capture) {
  bool pattern_has_comma = (match.at < capture.at && peek(line, capture.at, -1) == ',') ||
                           (match.end > capture.end && peek(line, capture.end, 0) == ',');
  if (pattern_has_comma || (peek(line, capture.at, -1) != ',' && peek(line, capture.end, 0) != ','))
    return false;
  const char *edge = peek(line, capture.end, 0) == ',' ? capture.end : capture.at;
  Span joined = {number_start(line, edge, true), number_end(line, edge, true)};
  return peek(line, joined.at, -1) != ',' && is_one_number(joined);
}

bool partial_number_widen(Span line, Span match, Span *capture) {
  if (capture->at == capture->end)
    return false;
  Span whole = *capture;
  bool over_commas = commas_may_join(line, match, whole);
  if (is_digit(*whole.at) || *whole.at == '.') {
    whole.at = number_start(line, whole.at, over_commas);
    bool has_sign = peek(line, whole.at, -1) == '-' && whole.at <= match.at;
    if (has_sign && may_precede_number(peek(line, whole.at, -2)))
      whole.at--;
  } else if (is_one_of(*whole.at, "+-") && step_back(line, whole.at + 1) == 2) {
    whole.at = number_start(line, whole.at + 1, over_commas);
  }
  if (is_digit(whole.end[-1]) || whole.end[-1] == '.')
    whole.end = number_end(line, whole.end, over_commas);
  bool is_wider = whole.at != capture->at || whole.end != capture->end;
  *capture = whole;
  return is_wider;
}
