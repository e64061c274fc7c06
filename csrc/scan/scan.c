#include "scan/scan.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "scan/escapes.h"

bool scan_open(Scan *scan, size_t count) {
  /* calloc may answer a request for nothing with NULL. */
  scan->probes = calloc(count + 1, sizeof *scan->probes);
  scan->count = scan->probes == NULL ? 0 : count;
  return scan->probes != NULL;
}

bool scan_prepare(Scan *scan) {
  uint32_t last_group = 0;
  for (size_t i = 0; i < scan->count; i++)
    last_group = scan->probes[i].group > last_group ? scan->probes[i].group : last_group;
  return matcher_open(&scan->matcher, last_group);
}

/* Returns false if memory ran out. */
static bool drop_escapes(Scan *scan, const Line *line, Line *plain) {
  char *bytes = buffer_reserve(&scan->plain, 2 * line->length);
  if (bytes == NULL)
    return false;
  size_t length = escapes_drop(span_sized(line->bytes, line->length), bytes);
  char *utf8 = memcpy(bytes + length, bytes, length);
  utf8_repair(utf8, length);
  *plain = (Line){bytes, utf8, length, line->number, line->ended};
  return true;
}

/* Tries each probe that may match this line, and then skips the lines that no probe can match. */
static bool scan_line(Scan *scan, const char *name, Lines *lines, const Line *line,
                      ScanOutcome *outcome) {
  Unread unread = lines_unread(lines);
  Line without_escapes;
  const Line *plain = line;
  if (lines->escape_at < lines->whole_end) {
    /* An escape can stand inside a prefix, so no line is skipped past the next one. */
    unread.length = lines_before_escape(lines);
    plain = span_has(span_sized(line->bytes, line->length), ESCAPE) ? &without_escapes : line;
    if (plain != line && !drop_escapes(scan, line, &without_escapes)) {
      lines->error = ENOMEM;
      return false;
    }
  }
  size_t nearest = unread.offset + unread.length;
  for (size_t i = 0; i < scan->count; i++) {
    Probe *probe = &scan->probes[i];
    if (probe->prefix_at < unread.offset) {
      int found = probe_try(probe, &scan->matcher, name, line, plain);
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

ScanOutcome scan_source(Scan *scan, Source source) {
  ScanOutcome outcome = {0};
  Lines lines;
  Line line;
  for (size_t i = 0; i < scan->count; i++) {
    scan->probes[i].prefix = scan->probes[i].regex->prefix;
    scan->probes[i].prefix_at = 0;
    scan->probes[i].reducer.in_source = 0;
  }
  lines_open(&lines, source.path);
  lines_restrict(&lines, source.offset, source.size);
  while (lines_next(&lines, &line) && scan_line(scan, source.name, &lines, &line, &outcome))
    continue;
  outcome.system_error = lines.error;
  lines_close(&lines);
  for (size_t i = 0; i < scan->count; i++) {
    scan->probes[i].sources += scan->probes[i].reducer.in_source > 0;
    if (scan->probes[i].variant.failed)
      outcome.system_error = ENOMEM;
  }
  return outcome;
}

void scan_close(Scan *scan) {
  for (size_t i = 0; i < scan->count; i++)
    probe_free(&scan->probes[i]);
  free(scan->probes);
  buffer_free(&scan->plain);
  matcher_close(&scan->matcher);
  *scan = (Scan){0};
}
