/* A probe is a pattern and a way to reduce its matches to a number. This tries it on one line, and
   finds out whether it took the whole of a number. */
#ifndef TIDEMARK_SCAN_PROBE_H
#define TIDEMARK_SCAN_PROBE_H

#include "scan/lines.h"
#include "scan/neighbours.h"
#include "scan/reducer.h"
#include "scan/regex.h"

enum { PROBE_MOST_SUFFIXES = 32, PROBE_LONGEST_SUFFIX = 14 };

/* The word after a capture, such as "k" or " ms", which may say how large the number is. */
typedef struct {
  char text[PROBE_LONGEST_SUFFIX];
  size_t length;
  bool is_spelled; /* the pattern matches only with this word there */
  Location location;
} Suffix;

/* A probe starts as all zeros, apart from `regex`, `group` and the settings of `reducer`. */
typedef struct {
  const Regex *regex;
  uint32_t group;
  Reducer reducer;
  size_t sources; /* how many had a match, skipped or not */
  Prefix prefix;
  size_t prefix_at; /* the prefix does not occur in the unread lines before this file offset */
  char spelled_joints[SIDES]; /* the first byte of a joint that the pattern is known to spell */
  Suffix suffixes[PROBE_MOST_SUFFIXES];
  size_t suffix_count;
  uint32_t used_suffixes; /* a bit for each that follows a number on which the result depends */
  Quote doubtful;         /* such a number, of which the capture may be only a part */
  Buffer variant;         /* a changed copy of the line, to see what the pattern depends on */
} Probe;

/* `plain` is the line without its escapes, or the line itself if it has none. Returns as
   `matcher_search` does. */
int probe_try(Probe *probe, Matcher *matcher, const char *path, const Line *line,
              const Line *plain);

void probe_free(Probe *probe);

#endif
