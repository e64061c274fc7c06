/* The literal prefix of a pattern is the text that every match starts with. Searching a whole block
   for it is much cheaper than trying the pattern on each line. */
#ifndef TIDEMARK_SCAN_PREFIX_H
#define TIDEMARK_SCAN_PREFIX_H

#include <stddef.h>

enum { PREFIX_LONGEST = 32 };

typedef struct {
  char text[PREFIX_LONGEST]; /* printable ASCII, so utf8_repair never affects a match */
  size_t length;             /* 0 if no prefix is known */
  size_t rarest;             /* the index of the character that is rarest in the text so far */
  size_t misses;             /* how often that character was found without the rest */
} Prefix;

/* The pattern must be valid, and compiled without options that change its syntax or case. */
Prefix prefix_of(const char *pattern, size_t length);

/* Returns the offset where the prefix first occurs, or else `length`. It must not be empty. */
size_t prefix_find(Prefix *prefix, const char *text, size_t length);

#endif
