#include "scan/prefix.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "base/ascii.h"

/* A prefix of one character occurs in too many lines to save any time. */
enum { PREFIX_SHORTEST = 2, SAMPLE_BYTES = 512, MISSES_PER_CHOICE = 256 };

static bool is_printable(char c) {
  return c >= ' ' && c <= '~';
}

/* Returns the literal character that the pattern has at `at`, after any backslash, or NULL if the
   pattern has something else there. */
static const char *literal_at(const char *at, const char *end) {
  if (at == end || !is_printable(*at))
    return NULL;
  if (*at != '\\')
    return strchr("^$.|?*+()[]{}", *at) == NULL ? at : NULL;
  at++;
  return at < end && is_printable(*at) && !is_alphanumeric(*at) ? at : NULL;
}

Prefix prefix_of(const char *pattern, size_t length) {
  Prefix prefix = {0};
  /* An alternative may start with other text, and only a parser could tell where one begins. */
  if (length == 0 || memchr(pattern, '|', length) != NULL)
    return prefix;
  const char *end = pattern + length;
  const char *at = literal_at(*pattern == '^' ? pattern + 1 : pattern, end);
  for (; at != NULL && prefix.length < PREFIX_LONGEST; at = literal_at(at + 1, end))
    prefix.text[prefix.length++] = *at;
  /* The last character is dropped because a quantifier may make it optional, even from a distance,
     as in "ab(?#c)?". */
  prefix.length = prefix.length > PREFIX_SHORTEST ? prefix.length - 1 : 0;
  return prefix;
}

static void choose_rarest(Prefix *prefix, const char *text, size_t length) {
  unsigned counts[UCHAR_MAX + 1] = {0};
  for (size_t i = 0; i < length && i < SAMPLE_BYTES; i++)
    counts[(unsigned char)text[i]]++;
  for (size_t i = 0; i < prefix->length; i++) {
    if (counts[(unsigned char)prefix->text[i]] <
        counts[(unsigned char)prefix->text[prefix->rarest]])
      prefix->rarest = i;
  }
}

/* This looks for the prefix's rarest character, since memchr is many times as fast as memmem as
   long as it seldom has to stop. */
size_t prefix_find(Prefix *prefix, const char *text, size_t length) {
  size_t places = length < prefix->length ? 0 : length - prefix->length + 1;
  for (size_t place = 0; place < places; place++) {
    const char *rare = text + prefix->rarest;
    const char *found = memchr(rare + place, prefix->text[prefix->rarest], places - place);
    if (found == NULL)
      break;
    place = (size_t)(found - rare);
    if (text[place] == prefix->text[0] && memcmp(text + place, prefix->text, prefix->length) == 0)
      return place;
    if (prefix->misses++ % MISSES_PER_CHOICE == 0)
      choose_rarest(prefix, text + place, length - place);
  }
  return length;
}
