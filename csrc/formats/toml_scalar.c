/* The values that have no quotes: booleans, numbers, dates and times. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "formats/toml_text.h"

#define DIGITS "0123456789"
#define NO_VALUE "expected a value; text needs straight quotes around it"

static bool is_digit_of_base(char c, int base) {
  int value = hex_digit_value(c);
  return value >= 0 && value < base;
}

static bool take_word(TomlReader *reader, const char *word) {
  if (strncmp(reader->at, word, strlen(word)) != 0)
    return false;
  reader->at += strlen(word);
  return true;
}

/* Takes one of the characters, and adds it to the token. */
static bool copy_one_of(TomlReader *reader, const char *characters) {
  if (!is_one_of(*reader->at, characters))
    return false;
  buffer_add_char(reader->token, *reader->at++);
  return true;
}

/* Adds a run of digits to the token, without its underscores. */
static bool copy_digits(TomlReader *reader, int base) {
  do {
    if (!is_digit_of_base(*reader->at, base))
      return toml_fail(reader, "expected a digit");
    while (is_digit_of_base(*reader->at, base))
      buffer_add_char(reader->token, *reader->at++);
  } while (toml_take(reader, '_'));
  return true;
}

static bool token_as_integer(const Buffer *token, int base, bool negative, int64_t *integer) {
  /* The sum is kept negative, since INT64_MIN has no positive counterpart. */
  int64_t value = 0;
  for (size_t i = 0; i < token->length; i++) {
    int digit = hex_digit_value(token->data[i]);
    if (value < (INT64_MIN + digit) / base)
      return false;
    value = value * base - digit;
  }
  if (!negative && value == INT64_MIN)
    return false;
  *integer = negative ? value : -value;
  return true;
}

static int take_base(TomlReader *reader) {
  if (take_word(reader, "0x"))
    return 16;
  if (take_word(reader, "0o"))
    return 8;
  return take_word(reader, "0b") ? 2 : 10;
}

/* Reads the fraction and the exponent. The token already holds the whole part. */
static bool read_float_end(TomlReader *reader, const char *start, double *real) {
  if (copy_one_of(reader, ".") && !copy_digits(reader, 10))
    return false;
  if (copy_one_of(reader, "eE")) {
    copy_one_of(reader, "+-");
    if (!copy_digits(reader, 10))
      return false;
  }
  if (reader->token->failed)
    return toml_fail(reader, "not enough memory");
  Number number;
  if (!number_parse(span_of_buffer(reader->token), &number))
    return toml_fail_at(reader, start, "this number is too large");
  *real = *start == '-' ? -number.real : number.real;
  return true;
}

static bool read_number(TomlReader *reader, TomlScalar *scalar) {
  const char *start = reader->at;
  bool negative = toml_take(reader, '-');
  bool has_sign = negative || toml_take(reader, '+');
  scalar->kind = TOML_FLOAT;
  if (take_word(reader, "inf")) {
    scalar->real = negative ? -HUGE_VAL : HUGE_VAL;
    return true;
  }
  if (take_word(reader, "nan")) {
    scalar->real = NAN;
    return true;
  }
  const char *first = reader->at;
  if (!is_digit(*first))
    return toml_fail_at(reader, start, NO_VALUE);
  int base = has_sign ? 10 : take_base(reader);
  if (!copy_digits(reader, base))
    return false;
  if (base == 10 && *first == '0' && reader->at > first + 1)
    return toml_fail_at(reader, first, "a number cannot start with 0");
  if (base == 10 && (*reader->at == '.' || *reader->at == 'e' || *reader->at == 'E'))
    return read_float_end(reader, start, &scalar->real);
  scalar->kind = TOML_INTEGER;
  return token_as_integer(reader->token, base, negative, &scalar->integer) ||
         toml_fail_at(reader, start, "this integer does not fit in 64 bits");
}

/* Adds a number of exactly `width` digits to the token. Returns it, or -1. */
static int copy_field(TomlReader *reader, int width, int least, int most) {
  int value = 0;
  for (int i = 0; i < width; i++) {
    if (!copy_one_of(reader, DIGITS))
      return -1;
    value = value * 10 + (reader->at[-1] - '0');
  }
  return value >= least && value <= most ? value : -1;
}

static int days_in(int year, int month) {
  static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  return month == 2 && leap ? 29 : days[month - 1];
}

static bool copy_day(TomlReader *reader) {
  int year = copy_field(reader, 4, 0, 9999);
  int month = copy_one_of(reader, "-") ? copy_field(reader, 2, 1, 12) : -1;
  if (year < 0 || month < 1 || !copy_one_of(reader, "-"))
    return false;
  return copy_field(reader, 2, 1, days_in(year, month)) > 0;
}

static bool copy_hour_and_minute(TomlReader *reader) {
  return copy_field(reader, 2, 0, 23) >= 0 && copy_one_of(reader, ":") &&
         copy_field(reader, 2, 0, 59) >= 0;
}

static bool copy_time(TomlReader *reader) {
  /* 60 is a leap second. */
  if (!copy_hour_and_minute(reader) || !copy_one_of(reader, ":") ||
      copy_field(reader, 2, 0, 60) < 0)
    return false;
  if (!copy_one_of(reader, "."))
    return true;
  size_t digits = strspn(reader->at, DIGITS);
  buffer_add(reader->token, reader->at, digits);
  reader->at += digits;
  return digits > 0;
}

/* Returns the type of what it read, or NULL. */
static const char *copy_date(TomlReader *reader) {
  if (!copy_day(reader))
    return NULL;
  char next = *reader->at;
  if (next != 'T' && next != 't' && !(next == ' ' && is_digit(reader->at[1])))
    return "date-local";
  reader->at++;
  buffer_add_char(reader->token, 'T');
  if (!copy_time(reader))
    return NULL;
  if (toml_take(reader, 'Z') || toml_take(reader, 'z')) {
    buffer_add_char(reader->token, 'Z');
    return "datetime";
  }
  if (!copy_one_of(reader, "+-"))
    return "datetime-local";
  return copy_hour_and_minute(reader) ? "datetime" : NULL;
}

static bool read_any(TomlReader *reader, TomlScalar *scalar) {
  const char *start = reader->at;
  if (take_word(reader, "true") || take_word(reader, "false")) {
    scalar->kind = TOML_BOOLEAN;
    scalar->boolean = *start == 't';
    return true;
  }
  size_t digits = strspn(start, DIGITS);
  scalar->kind = TOML_DATE;
  if (digits > 0 && start[digits] == ':') {
    scalar->date_type = "time-local";
    return copy_time(reader) || toml_fail_at(reader, start, "expected a time such as 07:30:00");
  }
  if (digits > 0 && start[digits] == '-') {
    scalar->date_type = copy_date(reader);
    return scalar->date_type != NULL ||
           toml_fail_at(reader, start, "expected a date such as 2027-01-31 or 2027-01-31T07:30:00");
  }
  return read_number(reader, scalar);
}

bool toml_read_scalar(TomlReader *reader, TomlScalar *scalar) {
  const char *start = reader->at;
  reader->token->length = 0;
  if (!read_any(reader, scalar))
    return false;
  /* 4G and infiniband begin like values, but are text. */
  return strchr(" \t\r\n#,]}", *reader->at) != NULL || toml_fail_at(reader, start, NO_VALUE);
}
