#include "formats/json_text.h"

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

enum {
  HIGH_SURROGATES = 0xd800,
  LOW_SURROGATES = 0xdc00,
  SURROGATES_END = 0xe000,
  UNIT_LENGTH = 6, /* of \u0000 */
};

static const char escape_letters[] = "\"\\bfnrt/";
static const char escaped_bytes[] = "\"\\\b\f\n\r\t/";

static bool is_plain(char c) {
  return (signed char)c >= ' ' && c != '"' && c != '\\';
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Tests eight bytes at once. Subtracting from each byte sets the high bit of the first one that is
   too small, and the XOR makes a quote or a backslash zero. */
static const char *skip_plain(const char *at, const char *end) {
  for (uint64_t word; (size_t)(end - at) >= sizeof word; at += sizeof word) {
    memcpy(&word, at, sizeof word);
    word = le64toh(word);
    uint64_t quotes = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
    uint64_t backslashes = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    uint64_t others = word | (word - EACH_BYTE(' '));
    uint64_t stops = (quotes | backslashes | others) & EACH_BYTE(0x80);
    if (stops != 0)
      return at + __builtin_ctzll(stops) / CHAR_BIT;
  }
  while (is_plain(*at))
    at++;
  return at;
}

/* The encoder writes a byte that is not UTF-8 as a lone low surrogate in this range. */
static bool is_escaped_byte(uint32_t code) {
  return code >= LOW_SURROGATES + 0x80 && code <= LOW_SURROGATES + 0xff;
}

static bool read_unit(const char *at, uint32_t *unit) {
  if (at[0] != '\\' || at[1] != 'u')
    return false;
  *unit = 0;
  for (int i = 2; i < UNIT_LENGTH; i++) {
    int digit = hex_digit_value(at[i]);
    if (digit < 0)
      return false;
    *unit = *unit * 16 + (uint32_t)digit;
  }
  return true;
}

static bool read_escape(JsonReader *reader, uint32_t *code) {
  const char *letter = memchr(escape_letters, reader->at[1], sizeof escape_letters - 1);
  if (letter != NULL) {
    *code = (unsigned char)escaped_bytes[letter - escape_letters];
    reader->at += 2;
    return true;
  }
  if (!read_unit(reader->at, code))
    return json_fail(reader, "invalid escape");
  if (*code >= HIGH_SURROGATES && *code < SURROGATES_END && !is_escaped_byte(*code)) {
    uint32_t low = 0;
    if (*code >= LOW_SURROGATES || !read_unit(reader->at + UNIT_LENGTH, &low) ||
        low < LOW_SURROGATES || low >= SURROGATES_END)
      return json_fail(reader, "half of a surrogate pair");
    *code = 0x10000 + ((*code - HIGH_SURROGATES) << 10) + (low - LOW_SURROGATES);
    reader->at += UNIT_LENGTH;
  }
  reader->at += UNIT_LENGTH;
  return true;
}

bool json_read_string(JsonReader *reader, JsonString *string) {
  *string = (JsonString){.text = ++reader->at};
  for (;;) {
    const char *at = skip_plain(reader->at, reader->end);
    reader->at = at;
    if (*at == '"')
      break;
    if (*at == '\\') {
      uint32_t code = 0;
      string->escaped = true;
      if (!read_escape(reader, &code))
        return false;
    } else if (at == reader->end) {
      return json_fail(reader, "the string is not closed");
    } else if ((unsigned char)*at < ' ') {
      return json_fail(reader, "a control character in a string must be escaped");
    } else {
      reader->at += utf8_length(at, reader->end);
      if (reader->at == at)
        return json_fail(reader, "invalid UTF-8");
    }
  }
  string->length = (size_t)(reader->at++ - string->text);
  return true;
}

size_t json_unescape(const JsonString *string, char *out) {
  JsonReader reader = {.at = string->text, .end = string->text + string->length};
  size_t length = 0;
  while (reader.at < reader.end) {
    uint32_t code = 0;
    if (*reader.at != '\\' || !read_escape(&reader, &code))
      out[length++] = *reader.at++;
    else if (is_escaped_byte(code))
      out[length++] = (char)(code - LOW_SURROGATES);
    else
      length += utf8_encode(code, out + length);
  }
  return length;
}

/* Returns how many digits there were. The value wraps around after nineteen. */
static size_t read_digits(JsonReader *reader, uint64_t *value) {
  Span digits = {reader->at, reader->at};
  uint64_t sum = *value;
  for (; is_digit(*digits.end); digits.end++)
    sum = sum * 10 + (uint64_t)(*digits.end - '0');
  *value = sum;
  reader->at = digits.end;
  return span_length(digits);
}

/* Reads the fraction and the exponent, after the whole part that `decimal` holds. */
static bool read_float_end(JsonReader *reader, Decimal *decimal) {
  if (*reader->at == '.') {
    reader->at++;
    size_t fraction = read_digits(reader, &decimal->mantissa);
    decimal->digits.end = reader->at;
    decimal->significant += fraction;
    decimal->exponent = -(int64_t)fraction;
    if (fraction == 0)
      return false;
  }
  if (*reader->at != 'e' && *reader->at != 'E')
    return true;
  Span rest = {reader->at + 1, reader->end};
  bool has_digits = decimal_take_exponent(&rest, &decimal->exponent);
  reader->at = rest.at;
  return has_digits;
}

bool json_read_number(JsonReader *reader, Number *number) {
  const char *start = reader->at;
  Decimal decimal = {.negative = *start == '-'};
  decimal.digits.at = reader->at += decimal.negative;
  decimal.significant = read_digits(reader, &decimal.mantissa);
  decimal.digits.end = reader->at;
  if (decimal.significant == 0)
    return json_fail(reader, "expected a digit");
  if (decimal.significant > 1 && *decimal.digits.at == '0') {
    reader->at = start;
    return json_fail(reader, "a number cannot have a leading zero");
  }
  decimal.only_digits = *reader->at != '.' && *reader->at != 'e' && *reader->at != 'E';
  if (!decimal.only_digits && !read_float_end(reader, &decimal))
    return json_fail(reader, "expected a digit");
  if (decimal_convert(&decimal, number))
    return true;
  reader->at = start;
  return json_fail(reader, "the number is too large");
}

bool json_read_word(JsonReader *reader, const char *word) {
  size_t length = strlen(word);
  if (strncmp(reader->at, word, length) != 0)
    return json_fail(reader, "expected a value");
  reader->at += length;
  return true;
}

bool json_take_non_finite(JsonReader *reader, double *value) {
  Span rest = {reader->at, reader->end};
  bool negative = span_take(&rest, "-");
  Span word = span_take_while(&rest, is_letter);
  if (!span_is_listed(word, "NaN nan Infinity inf"))
    return false;
  *value = to_lower(*word.at) == 'n' ? NAN : negative ? -INFINITY : INFINITY;
  reader->at = rest.at;
  return true;
}

static void write_escape(Buffer *out, unsigned char byte) {
  char text[UNIT_LENGTH + 1];
  const char *known = memchr(escaped_bytes, byte, sizeof escaped_bytes - 1);
  if (known != NULL)
    (void)snprintf(text, sizeof text, "\\%c", escape_letters[known - escaped_bytes]);
  else
    (void)snprintf(text, sizeof text, "\\u%04x", byte < 0x80 ? byte : LOW_SURROGATES + byte);
  buffer_add_text(out, text);
}

void json_write_string(Buffer *out, const char *text, size_t length) {
  const char *end = text + length;
  const char *unwritten = text;
  buffer_add_char(out, '"');
  for (const char *at = text; at < end;) {
    size_t width = (unsigned char)*at < 0x80 ? is_plain(*at) : utf8_length(at, end);
    at += width;
    if (width == 0) {
      buffer_add(out, unwritten, (size_t)(at - unwritten));
      write_escape(out, (unsigned char)*at);
      unwritten = ++at;
    }
  }
  buffer_add(out, unwritten, (size_t)(end - unwritten));
  buffer_add_char(out, '"');
}
