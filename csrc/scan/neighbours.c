#include "scan/neighbours.h"

#include "scan/duration.h"
#include "scan/notation.h"
#include "scan/partial_number.h"

enum { LONGEST_MARK = 3 };

static bool is_clock_char(char c) {
  return is_digit(c) || c == ':';
}

/* Consumes from the end of the span. */
static Span take_last(Span *text, bool (*in_class)(char)) {
  const char *end = text->end;
  *text = span_strip_end(*text, in_class);
  return (Span){text->end, end};
}

static bool take_last_text(Span *text, const char *wanted) {
  size_t length = strlen(wanted);
  if (span_length(*text) < length || memcmp(text->end - length, wanted, length) != 0)
    return false;
  text->end -= length;
  return true;
}

static void add(Neighbours *found, int side, Span joint, const char *edge, bool is_likely) {
  if (span_is_empty(found->sides[side].joint))
    found->sides[side] = (Neighbour){joint, is_likely};
  if (side == BEFORE)
    found->whole.at = edge;
  else
    found->whole.end = edge;
}

static bool has_value(Span digits) {
  return span_has_any(digits, "123456789");
}

/* Consumes a unit's word, and the one space that may come before it. */
static Span take_unit(Span *text) {
  span_take(text, " ");
  return span_take_while(text, duration_is_unit_char);
}

/* Consumes what may stand between the parts of a time, as in "1 hour, 2 minutes and 3 seconds". */
static bool take_gap(Span *text) {
  return span_take(text, " and ") || span_take(text, ", ") || span_take(text, " ");
}

static bool take_last_gap(Span *text) {
  return take_last_text(text, " and ") || take_last_text(text, ", ") || take_last_text(text, " ");
}

static void find_larger_units(Span before, int64_t unit, Neighbours *found) {
  Span joint = {0};
  bool is_spaced = take_last_gap(&before);
  for (;;) {
    Span word = take_last(&before, duration_is_unit_char);
    is_spaced = take_last_text(&before, " ") || is_spaced;
    Span digits = take_last(&before, is_decimal_char);
    if (span_is_empty(digits) || span_has(digits, '.') || duration_unit(word) <= unit)
      return;
    unit = duration_unit(word);
    joint = span_is_empty(joint) ? word : joint;
    if (has_value(digits))
      add(found, BEFORE, joint, digits.at, !is_spaced);
    take_last_gap(&before);
  }
}

static void find_smaller_units(Span after, Span joint, int64_t unit, Neighbours *found) {
  for (;;) {
    bool is_spaced = take_gap(&after);
    Span digits = span_take_while(&after, is_decimal_char);
    if (span_is_empty(digits))
      return;
    int64_t smaller = duration_unit(take_unit(&after));
    if (smaller == 0 || smaller >= unit)
      return;
    unit = smaller;
    if (has_value(digits))
      add(found, AFTER, joint, after.at, !is_spaced);
  }
}

/* Looks for the other parts of "1h2m3s". The capture may hold some of its units. Only the last part
   has a fraction, which tells it from the columns "1.5 s 20 ms". */
static void find_units(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at}, first = {capture.at, line.end};
  Span digits = span_strip_end(capture, duration_is_unit_char);
  Span after = {digits.end, line.end};
  Span last_unit = take_unit(&after);
  if (span_is_empty(last_unit))
    return;
  /* The tables of units are searched only if there is another number, since that is rare. */
  Span nearby = after;
  take_gap(&nearby);
  if (is_digit(span_char(nearby, 0)) && !span_has(digits, '.'))
    find_smaller_units(after, last_unit, duration_unit(last_unit), found);
  nearby = before;
  take_last_gap(&nearby);
  if (!span_is_empty(take_last(&nearby, duration_is_unit_char))) {
    take_last_text(&nearby, " ");
    span_take_while(&first, is_decimal_char);
    int64_t unit = is_digit(span_last(nearby)) ? duration_unit(take_unit(&first)) : 0;
    if (unit > 0)
      find_larger_units(before, unit, found);
  }
  if (found->whole.at < capture.at && found->whole.end < last_unit.end)
    found->whole.end = last_unit.end;
}

/* Looks for the other fields of "1:23:45", "2-01:23:45" or "2 days, 1:23:45". */
static void find_clock(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at}, after = {capture.end, line.end};
  if (span_char(after, 0) == '-')
    after.at++;
  Span clock = {take_last(&before, is_clock_char).at, span_take_while(&after, is_clock_char).end};
  if (span_take(&after, "."))
    clock.end = span_take_while(&after, is_digit).end;
  while (span_char(clock, 0) == ':')
    clock.at++;
  if (is_one_of(span_last(clock), ":.") && clock.end > capture.end)
    clock.end--;
  Number seconds;
  before.end = clock.at;
  if (take_last_text(&before, "-") || take_last_text(&before, " day, ") ||
      take_last_text(&before, " days, ")) {
    Span with_days = {take_last(&before, is_digit).at, clock.end};
    if (with_days.at + 1 < clock.at && duration_parse(with_days, &seconds) != DURATION_NONE)
      clock = with_days;
  }
  if (!span_has(clock, ':') || duration_parse(clock, &seconds) == DURATION_NONE)
    return;
  bool has_hours =
      memchr(clock.at, ':', span_length(clock)) != memrchr(clock.at, ':', span_length(clock));
  if (has_value((Span){clock.at, capture.at}))
    add(found, BEFORE, span_sized(capture.at - 1, 1), clock.at, has_hours);
  if (has_value((Span){capture.end, clock.end}))
    add(found, AFTER, span_sized(capture.end, 1), clock.end, has_hours);
}

static Span take_last_mark(Span *text) {
  for (size_t length = 1; length <= LONGEST_MARK && length <= span_length(*text); length++) {
    Span mark = {text->end - length, text->end};
    if (notation_group_mark(mark) == length) {
      text->end = mark.at;
      return mark;
    }
  }
  return (Span){text->end, text->end};
}

/* Looks for the other groups of "1'234'567". Names such as "run_1_128" have underscores too. */
static void find_groups(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at}, after = {capture.end, line.end};
  for (size_t digits = span_skip(capture, 0, is_digit); digits == GROUP_DIGITS;) {
    Span mark = take_last_mark(&before);
    digits = span_length(take_last(&before, is_digit));
    if (digits > 0 && digits <= GROUP_DIGITS)
      add(found, BEFORE, mark, before.end, !span_is(mark, "_"));
  }
  for (size_t length; (length = notation_group_mark(after)) > 0;) {
    Span mark = span_sized(after.at, length);
    after.at = mark.end;
    if (span_length(span_take_while(&after, is_digit)) != GROUP_DIGITS || span_has(capture, '.'))
      break;
    add(found, AFTER, mark, after.at, !span_is(mark, "_"));
  }
}

/* Looks for the other groups of "1 234 567", which may as well be columns. */
static void find_spaced_groups(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at}, after = {capture.end, line.end};
  size_t digits = span_skip(capture, 0, is_digit);
  bool may_go_on = digits <= GROUP_DIGITS && digits == span_length(capture) &&
                   (*capture.at != '0' || digits == GROUP_DIGITS);
  while (digits == GROUP_DIGITS && take_last_text(&before, " ")) {
    Span group = take_last(&before, is_digit);
    digits = span_length(group);
    bool is_number = span_is_empty(before) || is_one_of(span_last(before), " \t=(");
    if (digits <= GROUP_DIGITS && is_number && has_value(group))
      add(found, BEFORE, span_sized(capture.at - 1, 1), group.at, false);
  }
  while (may_go_on && span_take(&after, " ") &&
         span_length(span_take_while(&after, is_digit)) == GROUP_DIGITS)
    add(found, AFTER, span_sized(capture.end, 1), after.at, false);
}

/* These are the commas and the sign that partial_number_widen leaves to a pattern that matches
   them, which may be by a mere ".*". */
static void find_commas(Span line, Span capture, Neighbours *found) {
  Span whole = capture;
  partial_number_widen(line, capture, &whole);
  if (whole.at < capture.at && capture.at[-1] == ',')
    add(found, BEFORE, span_sized(capture.at - 1, 1), whole.at, false);
  if (whole.end > capture.end && *capture.end == ',')
    add(found, AFTER, span_sized(capture.end, 1), whole.end, false);
}

/* A dash after a word, a number or another dash is no sign. */
static void find_sign(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at};
  if (!take_last_text(&before, "-") && !take_last_text(&before, NOTATION_MINUS))
    return;
  bool is_sign = span_is_empty(before) || *before.end != '-' ||
                 is_one_of(span_last(before), " \t=:([{,;|\"'<>~");
  if (is_sign && has_value(capture))
    add(found, BEFORE, (Span){before.end, capture.at}, before.end, true);
}

static bool is_hex_digit(char c) {
  return hex_digit_value(c) >= 0;
}

static void find_hexadecimal(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at}, after = {capture.end, line.end};
  if (span_is(capture, "0") && span_take(&after, "x") &&
      has_value(span_take_while(&after, is_hex_digit)))
    add(found, AFTER, span_sized(capture.end, 1), after.at, true);
  else if (span_length(capture) > 1 && take_last_text(&before, "0x") &&
           !is_alphanumeric(span_last(before)))
    add(found, BEFORE, span_sized(capture.at - 1, 1), before.end, true);
}

/* Looks for the rest of "1.5x10^3" or "2^20". */
static void find_power(Span line, Span capture, Neighbours *found) {
  Span before = {line.at, capture.at}, after = {capture.end, line.end};
  if (take_last_text(&before, "^") && is_digit(span_last(before)))
    add(found, BEFORE, span_sized(before.end, 1), span_strip_end(before, is_digit).end, false);
  span_take(&after, " ");
  const char *joint = after.at;
  if (span_take(&after, "x") || span_take(&after, "*") || span_take(&after, "\xC3\x97")) {
    span_take(&after, " ");
    span_take(&after, "10");
  }
  if (!span_take(&after, "^"))
    return;
  Span mark = {joint, after.at};
  decimal_take_sign(&after);
  if (!span_is_empty(span_take_while(&after, is_digit)))
    add(found, AFTER, mark, after.at, false);
}

static bool is_clear_before(Span before) {
  if (span_is_empty(before) || before.end[-1] == '=')
    return true;
  if (!take_last_gap(&before))
    return false;
  char last = span_last(before);
  if (!is_letter(last))
    return (signed char)last >= 0 && !is_digit(last);
  before = span_strip_end(before, duration_is_unit_char);
  take_last_text(&before, " ");
  return !is_digit(span_last(before));
}

static bool is_clear_after(Span after) {
  if (!span_take(&after, " "))
    return span_is_empty(after);
  span_take_while(&after, is_letter);
  take_gap(&after);
  char next = span_char(after, 0);
  return (signed char)next >= 0 && !is_digit(next) && next != '*' && next != '^';
}

bool neighbours_are_absent(Span line, Span capture) {
  return !span_is_empty(capture) && is_digit(*capture.at) && is_digit(capture.end[-1]) &&
         is_clear_before((Span){line.at, capture.at}) &&
         is_clear_after((Span){capture.end, line.end});
}

bool neighbours_find(Span line, Span capture, Neighbours *found) {
  capture = span_trim(capture);
  if (!is_decimal_char(span_char(capture, 0)))
    return false;
  *found = (Neighbours){.whole = capture};
  char previous = span_last((Span){line.at, capture.at});
  char next = span_char((Span){capture.end, line.end}, 0);
  find_units(line, capture, found);
  find_power(line, capture, found);
  if (is_one_of(previous, ":-") || is_one_of(next, ":-") || span_has(capture, ':'))
    find_clock(line, capture, found);
  if (previous == ',' || next == ',')
    find_commas(line, capture, found);
  find_groups(line, capture, found);
  find_spaced_groups(line, capture, found);
  find_sign(line, capture, found);
  find_hexadecimal(line, capture, found);
  return !span_is_empty(found->sides[BEFORE].joint) || !span_is_empty(found->sides[AFTER].joint);
}
