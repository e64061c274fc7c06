/* The tokens of JSON (RFC 8259), read and written. */
#ifndef TIDEMARK_FORMATS_JSON_TEXT_H
#define TIDEMARK_FORMATS_JSON_TEXT_H

#include <stdint.h>

#include "base/number.h"

/* A NUL byte must follow the text, at `end`, so that loops stop without comparing with `end`. */
typedef struct {
  const char *at;
  const char *end;
  const char *problem; /* what is wrong at `at`, once a function has returned false */
} JsonReader;

/* A checked string as it stands in the text, without its quotes. */
typedef struct {
  const char *text;
  size_t length;
  bool escaped;
} JsonString;

static inline bool json_fail(JsonReader *reader, const char *problem) {
  reader->problem = problem;
  return false;
}

/* Skips white space and returns the next character, without taking it. */
static inline char json_peek(JsonReader *reader) {
  while (*reader->at == ' ' || *reader->at == '\n' || *reader->at == '\t' || *reader->at == '\r')
    reader->at++;
  return *reader->at;
}

static inline bool json_take(JsonReader *reader, char wanted) {
  if (json_peek(reader) != wanted)
    return false;
  reader->at++;
  return true;
}

/* These start at the token's first character. */
bool json_read_string(JsonReader *reader, JsonString *string);
bool json_read_number(JsonReader *reader, Number *number);
bool json_read_word(JsonReader *reader, const char *word);

/* Takes NaN or an infinity, as Python or printf writes them, though JSON has neither. Returns
   false, without a problem, if the text is something else. */
bool json_take_non_finite(JsonReader *reader, double *value);

/* Writes the unescaped bytes, at most `string->length`, and returns how many. */
size_t json_unescape(const JsonString *string, char *out);

void json_write_string(Buffer *out, const char *text, size_t length);

#endif
