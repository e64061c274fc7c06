#include "scan/notation.h"

#include <stdio.h>

#include "scan/duration.h"

enum { BITS_PER_PREFIX = 10, MOST_HEX_DIGITS = 15 };

/* A number as `number_parse` reads it. The extra room is for an exponent. */
typedef struct {
  char text[NOTATION_LONGEST + sizeof "e15"];
  size_t length;
} Plain;

static void add(Plain *plain, Span text) {
  memcpy(plain->text + plain->length, text.at, span_length(text));
  plain->length += span_length(text);
}

size_t notation_group_mark(Span text) {
  /* The last four are the typographic apostrophe, and the no-break, thin and narrow spaces. */
  static const char *const marks[] = {
      "'", "_", "\xE2\x80\x99", "\xC2\xA0", "\xE2\x80\x89", "\xE2\x80\xAF"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
    if (span_take(&text, marks[i]))
      return strlen(marks[i]);
  }
  return 0;
}

/* A space may stand between two columns, so it groups digits only if the recipe says so. */
static Span mark_at(Span text, Notation notation) {
  const char *marks = notation == NOTATION_DECIMAL_COMMA   ? ". "
                      : notation == NOTATION_DECIMAL_POINT ? ", "
                                                           : ",";
  size_t length = is_one_of(span_char(text, 0), marks) ? 1 : notation_group_mark(text);
  return span_sized(text.at, is_digit(span_char(text, length)) ? length : 0);
}

/* A group has three digits. In India, all groups before the last have two. */
static bool take_whole_part(Span *text, Notation notation, Plain *plain) {
  Span group = span_take_while(text, is_digit);
  Span mark = mark_at(*text, notation);
  add(plain, group);
  if (span_is_empty(mark))
    return true;
  if (span_is_empty(group) || span_length(group) > GROUP_DIGITS || *group.at == '0')
    return false;
  int marks = 0;
  for (; span_equals(mark_at(*text, notation), mark); marks++) {
    text->at += span_length(mark);
    group = span_take_while(text, is_digit);
    if (span_length(group) != GROUP_DIGITS && span_length(group) != GROUP_DIGITS - 1)
      return false;
    add(plain, group);
  }
  bool may_be_decimal = span_is(mark, ",") && marks == 1 && span_char(*text, 0) != '.';
  return span_length(group) == GROUP_DIGITS &&
         (!may_be_decimal || notation == NOTATION_DECIMAL_POINT);
}

/* Fortran writes "D" for "e". It always adds a sign, which tells "1D+3" from a day. */
static bool take_exponent(Span *text, Plain *plain) {
  size_t sign = is_one_of(span_char(*text, 1), "+-");
  size_t end = span_skip(*text, 1 + sign, is_digit);
  if (!is_one_of(span_char(*text, 0), sign ? "eEdD" : "eE") || end == 1 + sign)
    return false;
  add(plain, span_of("e"));
  add(plain, (Span){text->at + 1, text->at + end});
  text->at += end;
  return true;
}

/* Returns 1 for kilo, 2 for mega and so on, or 0 if there is no prefix that has one meaning. */
static int take_prefix(Span *text, Notation notation, bool *is_binary) {
  static const char letters[] = "KMGTP";
  char letter = span_char(*text, 0);
  const char *found = memchr(letters, letter == 'k' ? 'K' : letter, sizeof letters - 1);
  bool has_i = span_char(*text, 1) == 'i';
  bool is_settled = notation == NOTATION_SI || notation == NOTATION_BINARY;
  if (found == NULL || notation == NOTATION_DURATION || !(is_settled || has_i || letter == 'k'))
    return 0;
  *is_binary = has_i || notation == NOTATION_BINARY;
  text->at += 1 + has_i;
  return (int)(found - letters) + 1;
}

static bool is_unit(Span text) {
  Span base = span_take_until(&text, "/");
  return (span_is_empty(base) || span_is_listed(base, "B b bit bits Byte Bytes bps Bps Hz")) &&
         (span_is_empty(text) || span_is_listed(text, "/s /sec"));
}

static Reading read_decimal(Span text, Notation notation, Plain *plain, Number *number) {
  if (!take_whole_part(&text, notation, plain))
    return READ_NOTHING;
  if (span_take(&text, notation == NOTATION_DECIMAL_COMMA ? "," : ".")) {
    add(plain, span_of("."));
    add(plain, span_take_while(&text, is_digit));
  }
  bool has_exponent = take_exponent(&text, plain);
  bool may_have_unit = notation == NOTATION_SI || notation == NOTATION_BINARY;
  if (may_have_unit)
    span_take(&text, " ");
  bool is_binary = false;
  int power = has_exponent ? 0 : take_prefix(&text, notation, &is_binary);
  if (!span_is_empty(text) && !(may_have_unit && is_unit(text)))
    return READ_NOTHING;
  /* An exponent rounds once, where multiplying would make 1.1k into 1100.0000000000002. */
  if (power > 0 && !is_binary)
    plain->length += (size_t)snprintf(plain->text + plain->length, sizeof "e15", "e%d", 3 * power);
  if (!number_parse(span_sized(plain->text, plain->length), number))
    return READ_NOTHING;
  if (is_binary)
    *number = (Number){.real = ldexp((double)number_value(number), BITS_PER_PREFIX * power)};
  return power > 0 ? READ_PREFIX : READ_DIGITS;
}

static Reading read_hexadecimal(Span digits, bool negative, Number *number) {
  int64_t value = 0;
  if (span_is_empty(digits) || span_length(digits) > MOST_HEX_DIGITS)
    return READ_NOTHING;
  for (; !span_is_empty(digits); digits.at++) {
    if (hex_digit_value(*digits.at) < 0)
      return READ_NOTHING;
    value = value * 16 + hex_digit_value(*digits.at);
  }
  *number = (Number){.is_integer = true, .integer = negative ? -value : value};
  return READ_DIGITS;
}

Reading notation_read_other(Span text, Notation notation, Number *number) {
  text = span_trim(text);
  if (notation == NOTATION_PLAIN || span_length(text) > NOTATION_LONGEST)
    return READ_NOTHING;
  /* A pattern such as (\S+) also takes the punctuation after a number. */
  if (is_one_of(span_last(text), ",;"))
    text.end--;
  DurationForm form = duration_parse(text, number);
  if (notation == NOTATION_DURATION ? form != DURATION_NONE
                                    : notation == NOTATION_DEFAULT && form == DURATION_CLEAR)
    return READ_DURATION;
  bool negative = span_take(&text, NOTATION_MINUS) || decimal_take_sign(&text);
  if (span_take(&text, "0x") || span_take(&text, "0X"))
    return read_hexadecimal(text, negative, number);
  Plain plain = {.text = "-", .length = negative};
  return read_decimal(text, notation, &plain, number);
}
