#include "scan/log.h"

#include <errno.h>
#include <string.h>

#include "base/utf8.h"
#include "scan/escapes.h"

enum { RANK_DIGITS = 9, LONGEST_JOB_NAME = 128 };

static const char NO_BREAK_SPACE[] = "\xC2\xA0";

void log_open(Log *log, const char *path) {
  log->cleaned = (Buffer){0};
  log->number = 0;
  log->rank = LOG_NO_RANK;
  lines_open(&log->lines, path);
}

void log_close(Log *log) {
  lines_close(&log->lines);
  buffer_free(&log->cleaned);
}

/* Each skip function returns the end of what it skips, or NULL if that is not at `at`. It also
   accepts NULL for `at`, so that calls can be chained. */
static const char *skip_text(const char *at, const char *end, const char *wanted) {
  size_t length = strlen(wanted);
  if (at == NULL || (size_t)(end - at) < length || memcmp(at, wanted, length) != 0)
    return NULL;
  return at + length;
}

static const char *skip_rank(const char *at, const char *end, int64_t *rank) {
  if (at == NULL)
    return NULL;
  const char *start = at;
  *rank = 0;
  for (; at < end && at - start < RANK_DIGITS && is_digit(*at); at++)
    *rank = *rank * 10 + (*at - '0');
  return at > start ? at : NULL;
}

/* Skips Open MPI's tag "[1,0]<stdout>:". From version 5, the job may have a name. */
static const char *skip_tag(const char *at, const char *end, int64_t *rank) {
  const char *job = skip_text(at, end, "[");
  if (job == NULL)
    return NULL;
  at = job;
  while (at < end && at - job < LONGEST_JOB_NAME && *at != ',' && *at != ' ' && *at != '[')
    at++;
  at = skip_rank(skip_text(at, end, ","), end, rank);
  const char *after = skip_text(at, end, "]<stdout>:");
  return after != NULL ? after : skip_text(at, end, "]<stderr>:");
}

/* Skips the label of a rank: srun's " 0: " or Hydra's "[0] ". */
static const char *skip_label(const char *at, const char *end, int64_t *rank) {
  const char *after = skip_text(skip_rank(skip_text(at, end, "["), end, rank), end, "] ");
  if (after != NULL)
    return after;
  while (at < end && *at == ' ')
    at++;
  return skip_text(skip_rank(at, end, rank), end, ": ");
}

/* Any line may start with a byte order mark, since files get concatenated. That of UTF-16 is
   skipped too: once its NUL bytes are removed, UTF-16 reads as ASCII. */
static size_t byte_order_mark_length(const Line *line) {
  static const char *const marks[] = {UTF8_BYTE_ORDER_MARK, "\xFF\xFE", "\xFE\xFF"};
  for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
    if (skip_text(line->bytes, line->bytes + line->length, marks[i]) != NULL)
      return strlen(marks[i]);
  }
  return 0;
}

static size_t copy_without_nuls(char *copy, const char *text, size_t length) {
  size_t kept = 0;
  for (size_t i = 0; i < length; i++) {
    if (text[i] != '\0')
      copy[kept++] = text[i];
  }
  return kept;
}

/* Removes escapes, and replaces the no-break spaces that a web page or a mail program adds. */
static size_t drop_styling(char *text, size_t length) {
  const char *end = text + escapes_drop(span_sized(text, length), text);
  char *kept = text;
  for (const char *at = text; at < end;) {
    const char *after_space = skip_text(at, end, NO_BREAK_SPACE);
    if (after_space != NULL) {
      *kept++ = ' ';
      at = after_space;
    } else {
      *kept++ = *at++;
    }
  }
  return (size_t)(kept - text);
}

/* Open MPI tags each write, so a line that was written in parts has tags within it. */
static size_t drop_tags(char *text, size_t length, int64_t *first_rank, int64_t *last_rank) {
  const char *end = text + length;
  char *kept = text;
  for (const char *at = text; at < end;) {
    int64_t rank = 0;
    const char *after = skip_tag(at, end, &rank);
    if (after == NULL) {
      *kept++ = *at++;
      continue;
    }
    if (at == text)
      *first_rank = rank;
    *last_rank = rank;
    at = after;
  }
  return (size_t)(kept - text);
}

static bool has_byte(const LogLine *line, char byte) {
  return memchr(line->text, byte, line->length) != NULL;
}

/* Removes NUL bytes, styling and tags. Most lines have none, and are not copied. */
static bool clean(Log *log, LogLine *line) {
  bool may_be_styled = has_byte(line, ESCAPE) || has_byte(line, NO_BREAK_SPACE[0]);
  bool may_have_tag = memmem(line->text, line->length, "]<std", strlen("]<std")) != NULL;
  if (!may_be_styled && !may_have_tag && !has_byte(line, '\0'))
    return true;
  char *copy = buffer_reserve(&log->cleaned, line->length);
  if (copy == NULL) {
    log->lines.error = ENOMEM;
    return false;
  }
  size_t length = copy_without_nuls(copy, line->text, line->length);
  if (may_be_styled)
    length = drop_styling(copy, length);
  line->length = drop_tags(copy, length, &line->rank, &log->rank);
  line->text = copy;
  return true;
}

bool log_next(Log *log, LogLine *line) {
  Line raw;
  if (!lines_next(&log->lines, &raw))
    return false;
  size_t mark = byte_order_mark_length(&raw);
  /* A launcher puts no label after a lone CR, so what follows one is still from the same rank. */
  if (raw.number != log->number)
    log->rank = LOG_NO_RANK;
  log->number = raw.number;
  *line = (LogLine){raw.utf8 + mark, raw.length - mark, raw.number, log->rank, false};
  if (!clean(log, line))
    return false;

  const char *end = line->text + line->length;
  int64_t rank = 0;
  const char *after = skip_label(line->text, end, &rank);
  if (after != NULL) {
    line->text = after;
    line->length = (size_t)(end - after);
    line->rank = log->rank = rank;
  }
  line->cut = !raw.ended && line->length > 0 && end[-1] != ' ';
  return true;
}
