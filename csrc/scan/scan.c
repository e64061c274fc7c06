#include "scan/scan.h"

#include <stdlib.h>

#include "scan/lines.h"

bool scan_open(Scan *scan, size_t count) {
  /* calloc may answer a request for nothing with NULL. */
  scan->probes = calloc(count + 1, sizeof *scan->probes);
  scan->count = scan->probes == NULL ? 0 : count;
  return scan->probes != NULL && matcher_open(&scan->matcher);
}

/* A pattern sees one line and nothing else, so no anchor, class or lookaround can leave it. */
static int try_line(Matcher *matcher, Probe *probe, const char *path, const Line *line) {
  int found = matcher_search(matcher, probe->regex, line->utf8, line->length);
  if (found > 0) {
    size_t start = 0;
    size_t length = matcher_capture(matcher, probe->regex, &start);
    Span whole_line = {line->bytes, line->bytes + line->length};
    Span match = {line->bytes + matcher->bounds[0], line->bytes + matcher->bounds[1]};
    Span capture = {line->bytes + start, line->bytes + start + length};
    bool is_partial = partial_number_widen(whole_line, match, &capture);
    reducer_add(&probe->reducer, capture, is_partial, (Location){path, line->number});
  }
  return found;
}

/* Tries each probe that may match this line, and then skips the lines that no probe can match. */
static bool scan_line(Scan *scan, const char *path, Lines *lines, const Line *line,
                      ScanOutcome *outcome) {
  Unread unread = lines_unread(lines);
  size_t nearest = unread.offset + unread.length;
  for (size_t i = 0; i < scan->count; i++) {
    Probe *probe = &scan->probes[i];
    if (probe->prefix_at < unread.offset) {
      int found = try_line(&scan->matcher, probe, path, line);
      if (found < 0) {
        *outcome = (ScanOutcome){.regex_error = found, .probe = i, .line = line->number};
        return false;
      }
      if (probe->prefix.length > 0)
        probe->prefix_at = unread.offset + prefix_find(&probe->prefix, unread.bytes, unread.length);
    }
    if (probe->prefix_at < nearest)
      nearest = probe->prefix_at;
  }
  if (nearest > unread.offset)
    lines_skip(lines, nearest);
  return true;
}

ScanOutcome scan_file(Scan *scan, const char *path) {
  ScanOutcome outcome = {0};
  Lines lines;
  Line line;
  for (size_t i = 0; i < scan->count; i++) {
    scan->probes[i].prefix = scan->probes[i].regex->prefix;
    scan->probes[i].prefix_at = 0;
  }
  lines_open(&lines, path);
  while (lines_next(&lines, &line) && scan_line(scan, path, &lines, &line, &outcome))
    continue;
  outcome.system_error = lines.error;
  lines_close(&lines);
  return outcome;
}

void scan_close(Scan *scan) {
  for (size_t i = 0; i < scan->count; i++)
    reducer_free(&scan->probes[i].reducer);
  free(scan->probes);
  matcher_close(&scan->matcher);
  *scan = (Scan){0};
}
