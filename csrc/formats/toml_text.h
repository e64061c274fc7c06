/* The tokens of TOML 1.0. */
#ifndef TIDEMARK_FORMATS_TOML_TEXT_H
#define TIDEMARK_FORMATS_TOML_TEXT_H

#include <stdint.h>

#include "base/buffer.h"

/* A NUL byte must follow the text, at `end`, so that loops stop without comparing with `end`. */
typedef struct {
  const char *at;
  const char *end;
  const char *problem; /* what is wrong at `at`, once a function has returned false */
  Buffer *token;       /* the latest key, string or date, without quotes and escapes */
} TomlReader;

typedef enum { TOML_BOOLEAN, TOML_INTEGER, TOML_FLOAT, TOML_DATE } TomlScalarKind;

typedef struct {
  TomlScalarKind kind;
  bool boolean;
  int64_t integer;
  double real;
  const char *date_type; /* the date itself is the reader's token */
} TomlScalar;

static inline bool toml_fail(TomlReader *reader, const char *problem) {
  reader->problem = problem;
  return false;
}

static inline bool toml_fail_at(TomlReader *reader, const char *at, const char *problem) {
  reader->at = at;
  return toml_fail(reader, problem);
}

static inline bool toml_take(TomlReader *reader, char wanted) {
  if (*reader->at != wanted)
    return false;
  reader->at++;
  return true;
}

static inline void toml_skip_blanks(TomlReader *reader) {
  while (*reader->at == ' ' || *reader->at == '\t')
    reader->at++;
}

/* Rejects invalid UTF-8 and control characters. Call it first: the other functions rely on it. */
bool toml_check_characters(TomlReader *reader);

/* Skips blanks, comments and line ends. */
void toml_skip_space(TomlReader *reader);

/* Skips blanks and a comment, and says whether the line ends there. */
bool toml_at_line_end(TomlReader *reader);

/* These start at the token's first character. A dotted key is read one part at a time. */
bool toml_read_key(TomlReader *reader);
bool toml_read_string(TomlReader *reader);
bool toml_read_scalar(TomlReader *reader, TomlScalar *scalar);

#endif
