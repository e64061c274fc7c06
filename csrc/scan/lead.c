#include "scan/lead.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#include "base/ascii.h"

/* A single character is in too many lines to save anything. */
enum { LEAD_SHORTEST = 2, SAMPLE_BYTES = 512, MISSES_PER_CHOICE = 256 };

static bool is_printable(char c) {
  return c >= ' ' && c <= '~';
}

/* Where the character that `at` stands for is written, or NULL if it stands for something else. */
static const char *literal_at(const char *at, const char *end) {
  if (at == end || !is_printable(*at))
    return NULL;
  if (*at != '\\')
    return strchr("^$.|?*+()[]{}", *at) == NULL ? at : NULL;
  at++;
  return at < end && is_printable(*at) && !is_alphanumeric(*at) ? at : NULL;
}

Lead lead_of(const char *pattern, size_t length) {
  Lead lead = {0};
  /* An alternative may start in another way, and only a parser could tell how far a bar reaches. */
  if (length == 0 || memchr(pattern, '|', length) != NULL)
    return lead;
  const char *end = pattern + length;
  const char *at = literal_at(*pattern == '^' ? pattern + 1 : pattern, end);
  for (; at != NULL && lead.length < LEAD_LONGEST; at = literal_at(at + 1, end))
    lead.text[lead.length++] = *at;
  /* The last character may be optional, even by a quantifier that stands apart: "ab(?#c)?". */
  lead.length = lead.length > LEAD_SHORTEST ? lead.length - 1 : 0;
  return lead;
}

static void choose_rarest(Lead *lead, const char *text, size_t length) {
  unsigned counts[UCHAR_MAX + 1] = {0};
  for (size_t i = 0; i < length && i < SAMPLE_BYTES; i++)
    counts[(unsigned char)text[i]]++;
  for (size_t i = 0; i < lead->length; i++) {
    if (counts[(unsigned char)lead->text[i]] < counts[(unsigned char)lead->text[lead->rarest]])
      lead->rarest = i;
  }
}

/* memchr is many times as fast as memmem, if it seldom has to stop. */
size_t lead_find(Lead *lead, const char *text, size_t length) {
  size_t places = length < lead->length ? 0 : length - lead->length + 1;
  for (size_t place = 0; place < places; place++) {
    const char *rare = text + lead->rarest;
    const char *found = memchr(rare + place, lead->text[lead->rarest], places - place);
    if (found == NULL)
      break;
    place = (size_t)(found - rare);
    if (text[place] == lead->text[0] && memcmp(text + place, lead->text, lead->length) == 0)
      return place;
    if (lead->misses++ % MISSES_PER_CHOICE == 0)
      choose_rarest(lead, text + place, length - place);
  }
  return length;
}
