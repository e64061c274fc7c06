/* White space, keys and strings. */
#include "formats/toml_text.h"

#include <string.h>

#include "base/utf8.h"

#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static bool is_line_end(char c) {
  return c == '\n' || c == '\r';
}

bool toml_check_characters(TomlReader *reader) {
  const char *at = reader->at;
  if (strncmp(at, "\xff\xfe", 2) == 0 || strncmp(at, "\xfe\xff", 2) == 0)
    return toml_fail(reader, "the text is UTF-16; save it as UTF-8");
  while (at < reader->end) {
    unsigned char c = (unsigned char)*at;
    size_t length = c < 0x80 ? 1 : utf8_length(at, reader->end);
    if (length == 0)
      return toml_fail_at(reader, at, "this is not UTF-8; save the text as UTF-8");
    if (c == '\r' && at[1] != '\n')
      return toml_fail_at(reader, at, "a carriage return without a line feed");
    if ((c < ' ' && c != '\t' && !is_line_end(*at)) || c == 0x7f)
      return toml_fail_at(reader, at, "a control character");
    at += length;
  }
  return true;
}

bool toml_at_line_end(TomlReader *reader) {
  toml_skip_blanks(reader);
  if (*reader->at == '#')
    reader->at += strcspn(reader->at, "\r\n");
  return is_line_end(*reader->at) || reader->at == reader->end;
}

void toml_skip_space(TomlReader *reader) {
  while (toml_at_line_end(reader) && reader->at < reader->end)
    reader->at++;
}

static bool read_code_point(TomlReader *reader, size_t digits) {
  const char *first = reader->at + 2;
  uint32_t code = 0;
  for (size_t i = 0; i < digits; i++) {
    int digit = hex_digit_value(first[i]);
    if (digit < 0)
      return toml_fail(reader, "\\u takes 4 hexadecimal digits, and \\U takes 8");
    code = code * 16 + (uint32_t)digit;
  }
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    return toml_fail(reader, "this escape is no Unicode character");
  char bytes[4];
  buffer_add(reader->token, bytes, utf8_encode(code, bytes));
  reader->at = first + digits;
  return true;
}

static bool read_escape(TomlReader *reader, bool multiline) {
  static const char letters[] = "btnfr\"\\";
  static const char meanings[] = "\b\t\n\f\r\"\\";
  const char *after = reader->at + 1;
  if (*after == 'u' || *after == 'U')
    return read_code_point(reader, *after == 'u' ? 4 : 8);
  if (multiline && is_line_end(after[strspn(after, " \t")])) {
    reader->at = after + strspn(after, " \t\r\n");
    return true;
  }
  const char *letter = memchr(letters, *after, sizeof letters - 1);
  if (letter == NULL)
    return toml_fail(reader, "unknown escape; for a backslash write \\\\ or use single quotes");
  buffer_add_char(reader->token, meanings[letter - letters]);
  reader->at += 2;
  return true;
}

static bool read_short_string(TomlReader *reader) {
  const char *start = reader->at;
  char quote = *reader->at++;
  while (!toml_take(reader, quote)) {
    if (is_line_end(*reader->at) || reader->at == reader->end)
      return toml_fail_at(reader, start, "this string is not closed on its line");
    if (*reader->at != '\\' || quote == '\'')
      buffer_add_char(reader->token, *reader->at++);
    else if (!read_escape(reader, false))
      return false;
  }
  return true;
}

static bool at_three(const TomlReader *reader, char quote) {
  return reader->at[0] == quote && reader->at[1] == quote && reader->at[2] == quote;
}

static bool read_long_string(TomlReader *reader) {
  const char *start = reader->at;
  char quote = *start;
  reader->at += 3;
  toml_take(reader, '\r');
  toml_take(reader, '\n');
  while (!at_three(reader, quote)) {
    if (reader->at == reader->end)
      return toml_fail_at(reader, start, "this string is never closed");
    /* A file means the same whichever line ends it was saved with. */
    toml_take(reader, '\r');
    if (*reader->at != '\\' || quote == '\'')
      buffer_add_char(reader->token, *reader->at++);
    else if (!read_escape(reader, true))
      return false;
  }
  reader->at += 3;
  /* The string itself may end in one or two quotes. */
  for (int i = 0; i < 2 && toml_take(reader, quote); i++)
    buffer_add_char(reader->token, quote);
  return true;
}

bool toml_read_string(TomlReader *reader) {
  reader->token->length = 0;
  return at_three(reader, *reader->at) ? read_long_string(reader) : read_short_string(reader);
}

bool toml_read_key(TomlReader *reader) {
  reader->token->length = 0;
  if (*reader->at == '"' || *reader->at == '\'')
    return read_short_string(reader);
  size_t length = strspn(reader->at, BARE_KEY);
  if (length == 0)
    return toml_fail(reader, "expected a key");
  buffer_add(reader->token, reader->at, length);
  reader->at += length;
  return true;
}
