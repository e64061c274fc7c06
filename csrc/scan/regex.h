/* PCRE2 over valid UTF-8, with its JIT where there is one. */
#ifndef TIDEMARK_SCAN_REGEX_H
#define TIDEMARK_SCAN_REGEX_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdbool.h>

#include "scan/prefix.h"

enum { REGEX_MESSAGE_SIZE = 256 };

typedef struct {
  pcre2_code *code;
  uint32_t groups;
  bool direct;   /* whether the JIT's code can be called without pcre2_match's checks */
  bool anchored; /* whether it is tried only at the start of a line */
  Prefix prefix;
} Regex;

/* Working memory, for any number of patterns. All zeros is a closed matcher. */
typedef struct {
  pcre2_match_data *data;
  const PCRE2_SIZE *bounds; /* the offsets of the last match and its groups, in `data` */
  pcre2_match_context *context;
  pcre2_jit_stack *stack;
  uint32_t limit; /* the limit on steps that is set in `context` */
  int64_t budget; /* the steps that it may still spend on costly lines */
} Matcher;

/* Returns 0, or an error for `regex_describe` and the column, in characters, of its cause. */
int regex_compile(Regex *regex, const char *pattern, size_t length, size_t *column);
void regex_describe(int error, char message[REGEX_MESSAGE_SIZE]);
void regex_free(Regex *regex);

/* Returns false if memory ran out. `last_group` is the highest that will be asked for. */
bool matcher_open(Matcher *matcher, uint32_t last_group);
void matcher_close(Matcher *matcher);

/* Returns 1 for a match, 0 for none, or a negative error for `regex_describe`. */
int matcher_search(Matcher *matcher, const Regex *regex, const char *text, size_t length);

/* Returns the length of a group of the last match, and sets its start. Group 0 is the whole match.
   A group that did not take part in the match is empty. */
size_t matcher_capture(const Matcher *matcher, uint32_t group, size_t *start);

#endif
