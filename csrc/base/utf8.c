#include "base/utf8.h"

enum { SUBSTITUTE = 0x1A, UNROLL = 4 };

#define HIGH_BITS UINT64_C(0x8080808080808080)

typedef uint64_t Vector __attribute__((vector_size(2 * sizeof(uint64_t))));

/* The smallest code point that needs each length. */
static const uint32_t smallest_code[] = {0, 0, 0x80, 0x800, 0x10000};

size_t utf8_length(const char *at, const char *end) {
  const unsigned char *bytes = (const unsigned char *)at;
  if (bytes[0] < 0x80)
    return 1;
  if (bytes[0] < 0xC2 || bytes[0] > 0xF4)
    return 0;
  size_t length = 2 + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
  if ((size_t)(end - at) < length || !utf8_is_continuation(at[1]))
    return 0;
  if (length == 2)
    return length;
  if (!utf8_is_continuation(at[2]) || !utf8_is_continuation(at[length - 1]))
    return 0;
  /* The first two bytes show an overlong form, a surrogate, or a code point above U+10FFFF. */
  if (length == 3)
    return bytes[0] == (bytes[1] < 0xA0 ? 0xE0 : 0xED) ? 0 : length;
  return bytes[0] == (bytes[1] < 0x90 ? 0xF0 : 0xF4) ? 0 : length;
}

static size_t ascii_length(const char *text, size_t length) {
  size_t done = 0;
  for (uint64_t words[UNROLL]; length - done >= sizeof words; done += sizeof words) {
    memcpy(words, text + done, sizeof words);
    if (((words[0] | words[1] | words[2] | words[3]) & HIGH_BITS) != 0)
      break;
  }
  while (done < length && (unsigned char)text[done] < 0x80)
    done++;
  return done;
}

static Vector vector_at(const char *text, size_t index) {
  Vector vector;
  memcpy(&vector, text + index * sizeof vector, sizeof vector);
  return vector;
}

/* Every byte of every scanned file passes through here, so the loop is wide and has no branch. */
bool utf8_is_ascii(const char *text, size_t length) {
  size_t vectors = length / sizeof(Vector) / UNROLL * UNROLL;
  Vector all = {0};
  for (size_t i = 0; i < vectors; i += UNROLL)
    all |= vector_at(text, i) | vector_at(text, i + 1) | vector_at(text, i + 2) |
           vector_at(text, i + 3);
  size_t rest = length - vectors * sizeof(Vector);
  return ((all[0] | all[1]) & HIGH_BITS) == 0 && ascii_length(text + length - rest, rest) == rest;
}

size_t utf8_valid_length(const char *text, size_t length) {
  size_t done = ascii_length(text, length);
  while (done < length) {
    size_t character = utf8_length(text + done, text + length);
    if (character == 0)
      break;
    done += character;
    done += ascii_length(text + done, length - done);
  }
  return done;
}

void utf8_repair(char *text, size_t length) {
  size_t done = utf8_valid_length(text, length);
  while (done < length) {
    text[done] = SUBSTITUTE;
    done += utf8_valid_length(text + done, length - done);
  }
}

size_t utf8_encode(uint32_t code, char *out) {
  static const unsigned char first_byte[] = {0, 0, 0xc0, 0xe0, 0xf0};
  size_t length = 1;
  while (length < 4 && code >= smallest_code[length + 1])
    length++;
  for (size_t i = length - 1; i > 0; i--) {
    out[i] = (char)(0x80 | (code & 0x3f));
    code >>= 6;
  }
  out[0] = (char)(first_byte[length] | code);
  return length;
}

Utf8Position utf8_advance(Utf8Position position, Span text) {
  for (; !span_is_empty(text); text.at++) {
    if (*text.at == '\n')
      position = (Utf8Position){.line = position.line + 1, .column = 1};
    else if (!utf8_is_continuation(*text.at))
      position.column++;
  }
  return position;
}
