/* Checks, repairs and writes UTF-8. */
#ifndef TIDEMARK_BASE_UTF8_H
#define TIDEMARK_BASE_UTF8_H

#include "base/span.h"

#define UTF8_BYTE_ORDER_MARK "\xEF\xBB\xBF"

static inline bool utf8_is_continuation(char byte) {
  return ((unsigned char)byte & 0xC0U) == 0x80;
}

/* Returns the length of the character at `at`, or 0 if it is cut short, overlong, a surrogate or
   out of range. */
size_t utf8_length(const char *at, const char *end);

/* Consumes a character from a text that is not empty, and returns its code point. A byte that is
   not UTF-8 is consumed alone, as U+FFFD. */
static inline uint32_t utf8_take(Span *text) {
  uint32_t code = (unsigned char)*text->at++;
  if (code < 0x80)
    return code;
  size_t length = utf8_length(text->at - 1, text->end);
  if (length == 0)
    return 0xFFFD;
  for (code &= 0x7FU >> length; length > 1; length--)
    code = code << 6 | ((unsigned char)*text->at++ & 0x3FU);
  return code;
}

bool utf8_is_ascii(const char *text, size_t length);

/* Returns how many bytes come before the first invalid one. */
size_t utf8_valid_length(const char *text, size_t length);

/* Replaces each invalid byte with ASCII's SUB, which keeps all offsets, and which `.` and `\S`
   match. PCRE2's own mode for invalid text lets no pattern match across such a byte. */
void utf8_repair(char *text, size_t length);

/* Writes one to four bytes and returns how many. */
size_t utf8_encode(uint32_t code, char *out);

/* Both count from 1. Columns count characters, not bytes. */
typedef struct {
  size_t line;
  size_t column;
} Utf8Position;

#define UTF8_START ((Utf8Position){.line = 1, .column = 1})

/* Returns the position after a text that begins at `position`. */
Utf8Position utf8_advance(Utf8Position position, Span text);

#endif
