#include "scan/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/utf8.h"
#include "scan/escapes.h"

enum { READ_SIZE = 65536 };

/* Standard input may be a socket, which cannot be opened by name. */
static int open_file(const char *path) {
  if (strcmp(path, "/dev/stdin") == 0)
    return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  return open(path, O_RDONLY | O_CLOEXEC);
}

void lines_open(Lines *lines, const char *path) {
  *lines = (Lines){.file = open_file(path), .unread = SIZE_MAX, .number = 1};
  if (lines->file < 0)
    lines->error = errno;
}

void lines_restrict(Lines *lines, int64_t offset, size_t size) {
  lines->unread = size;
  if (lines->error == 0 && offset > 0 && lseek(lines->file, offset, SEEK_SET) < 0)
    lines->error = errno;
}

void lines_close(Lines *lines) {
  if (lines->file >= 0)
    close(lines->file);
  lines->file = -1;
  buffer_free(&lines->block);
  buffer_free(&lines->repaired);
}

static size_t find(const Lines *lines, char wanted) {
  const char *data = lines->block.data;
  const char *found = memchr(data + lines->next, wanted, lines->whole_end - lines->next);
  return found == NULL ? lines->whole_end : (size_t)(found - data);
}

/* Reads once, and moves `whole_end` past the last line end that came in. */
static void read_more(Lines *lines) {
  Buffer *block = &lines->block;
  if (block->length > (size_t)LINES_LONGEST_MIB << 20) {
    lines->error = LINES_TOO_LONG;
    return;
  }
  char *fresh = buffer_reserve(block, READ_SIZE);
  if (fresh == NULL) {
    lines->error = ENOMEM;
    return;
  }
  ssize_t length = read(lines->file, fresh, lines->unread < READ_SIZE ? lines->unread : READ_SIZE);
  if (length < 0) {
    lines->error = errno == EINTR ? 0 : errno;
    return;
  }
  block->length += (size_t)length;
  lines->unread -= (size_t)length;
  lines->at_eof = length == 0;
  const char *end = fresh + length;
  while (end > fresh && end[-1] != '\n' && end[-1] != '\r')
    end--;
  if (end > fresh || lines->at_eof)
    lines->whole_end = (size_t)(end - block->data);
}

/* Replaces the lines that have been read with the next ones. Returns false if there are none. */
static bool refill(Lines *lines) {
  if (lines->at_eof || lines->error != 0)
    return false;
  Buffer *block = &lines->block;
  if (lines->whole_end > 0) {
    lines->block_offset += lines->whole_end;
    block->length -= lines->whole_end;
    memmove(block->data, block->data + lines->whole_end, block->length);
  }
  lines->next = 0;
  lines->whole_end = 0;
  while (lines->whole_end == 0 && !lines->at_eof && lines->error == 0)
    read_more(lines);
  if (lines->whole_end == 0)
    return false;

  size_t mark = strlen(UTF8_BYTE_ORDER_MARK);
  if (!lines->started && block->length >= mark &&
      memcmp(block->data, UTF8_BYTE_ORDER_MARK, mark) == 0)
    lines->next = mark;
  lines->started = true;
  lines->lf_at = find(lines, '\n');
  lines->cr_at = find(lines, '\r');
  lines->escape_at = find(lines, ESCAPE);
  lines->ascii = utf8_is_ascii(block->data, lines->whole_end);
  return true;
}

/* The LF of a CRLF is skipped here, before the next line, since it may be in the next block. */
static bool reach_line(Lines *lines) {
  for (;;) {
    while (lines->next >= lines->whole_end) {
      if (!refill(lines))
        return false;
    }
    if (!lines->after_cr || lines->block.data[lines->next] != '\n')
      return true;
    lines->after_cr = false;
    lines->next++;
    lines->number++;
  }
}

static bool repair(Lines *lines, Line *line) {
  if (utf8_valid_length(line->bytes, line->length) == line->length)
    return true;
  char *copy = buffer_reserve(&lines->repaired, line->length);
  if (copy == NULL) {
    lines->error = ENOMEM;
    return false;
  }
  memcpy(copy, line->bytes, line->length);
  utf8_repair(copy, line->length);
  line->utf8 = copy;
  return true;
}

bool lines_next(Lines *lines, Line *line) {
  if (!reach_line(lines))
    return false;
  if (lines->lf_at < lines->next)
    lines->lf_at = find(lines, '\n');
  if (lines->cr_at < lines->next)
    lines->cr_at = find(lines, '\r');
  lines->after_cr = lines->cr_at < lines->lf_at;
  size_t end = lines->after_cr ? lines->cr_at : lines->lf_at;
  const char *start = lines->block.data + lines->next;
  *line = (Line){start, start, end - lines->next, lines->number, end < lines->whole_end};
  lines->next = end + 1;
  if (!lines->after_cr)
    lines->number++;
  return lines->ascii || repair(lines, line);
}

size_t lines_before_escape(Lines *lines) {
  if (lines->next >= lines->whole_end)
    return 0;
  if (lines->escape_at < lines->next)
    lines->escape_at = find(lines, ESCAPE);
  return lines->escape_at - lines->next;
}

/* This stops at a CR, so that only `lines_next` needs the rules for those. */
void lines_skip(Lines *lines, size_t offset) {
  size_t end =
      offset - lines->block_offset < lines->cr_at ? offset - lines->block_offset : lines->cr_at;
  while (lines->next < end) {
    lines->lf_at = find(lines, '\n');
    if (lines->lf_at >= end)
      return;
    lines->next = lines->lf_at + 1;
    lines->number++;
  }
}
