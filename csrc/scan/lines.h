/* Reads a file line by line, in memory that grows only with the longest line. */
#ifndef TIDEMARK_SCAN_LINES_H
#define TIDEMARK_SCAN_LINES_H

#include <errno.h>
#include <stdint.h>

#include "base/buffer.h"

/* A longer line is the error LINES_TOO_LONG: a file of zeros would otherwise fill the memory. */
enum { LINES_LONGEST_MIB = 128, LINES_TOO_LONG = EMSGSIZE };

/* A line without its end, which is LF, CRLF or a lone CR. It is valid until the next is read. */
typedef struct {
  const char *bytes;
  const char *utf8; /* the same, with each byte that is not valid UTF-8 replaced */
  size_t length;
  int64_t number; /* as editors and `grep -n` count: a lone CR starts no new number */
  bool ended;     /* false if the file stops within it */
} Line;

typedef struct {
  int file;
  int error; /* an errno value, or 0 */
  Buffer block;
  Buffer repaired;
  size_t unread;       /* how many more bytes may be read from the file */
  size_t block_offset; /* where the block starts, counted from the first byte that was read */
  size_t next;         /* where the next line starts */
  size_t whole_end;    /* where the block's whole lines end */
  size_t lf_at;        /* the nearest LF and CR, or `whole_end`; each is searched for only once */
  size_t cr_at;
  size_t escape_at; /* likewise the nearest ESC, which only `lines_before_escape` moves on */
  int64_t number;
  bool ascii; /* whether the block's whole lines are all ASCII */
  bool after_cr;
  bool started;
  bool at_eof;
} Lines;

/* If the file cannot be opened, this sets `error`, and there are no lines. */
void lines_open(Lines *lines, const char *path);

/* Restricts the lines to `size` bytes from `offset` on. Call it before the first line is read. */
void lines_restrict(Lines *lines, int64_t offset, size_t size);

/* Returns false at the end of the file, and after an error, which sets `error`. */
bool lines_next(Lines *lines, Line *line);

/* The whole lines that are in memory and have not been read yet, as they are in the file. */
typedef struct {
  const char *bytes;
  size_t length;
  size_t offset; /* counted as `block_offset` is */
} Unread;

/* Call this only after a line has been read. */
static inline Unread lines_unread(const Lines *lines) {
  size_t next = lines->next < lines->whole_end ? lines->next : lines->whole_end;
  return (Unread){lines->block.data + next, lines->whole_end - next, lines->block_offset + next};
}

/* Returns how many of the unread bytes come before the first terminal escape. */
size_t lines_before_escape(Lines *lines);

/* Skips the unread lines that end before this offset in the file. It may skip fewer. */
void lines_skip(Lines *lines, size_t offset);

void lines_close(Lines *lines);

#endif
