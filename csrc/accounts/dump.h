/* Reads the rows of `sacct --parsable`, one at a time. sacct escapes nothing, so free text such as
   a job's name may hold the delimiter or a line break. */
#ifndef TIDEMARK_ACCOUNTS_DUMP_H
#define TIDEMARK_ACCOUNTS_DUMP_H

#include "base/span.h"
#include "scan/lines.h"

typedef enum {
  COLUMN_JOB,
  COLUMN_TRES,
  COLUMN_SECONDS,
  COLUMN_ELAPSED,
  COLUMN_START,
  COLUMN_END,
  COLUMN_STATE,
  COLUMN_PARTITION,
  COLUMN_QOS,
  COLUMN_ACCOUNT,
  COLUMN_USER,
  COLUMN_LIMIT,
  COLUMN_COUNT,
} Column;

enum { DUMP_MOST_CELLS = 512 };

/* Positions count from 1, and 0 means that the dump lacks the column. */
typedef struct {
  Span delimiter;
  size_t width;
  size_t positions[COLUMN_COUNT];
  size_t first_free_text; /* the first and the last column of free text */
  size_t last_free_text;
  bool may_quote; /* cells may be in double quotes, as a spreadsheet saves them */
} Layout;

typedef struct {
  Span cells[COLUMN_COUNT]; /* empty where the dump lacks the column */
  int64_t line;
  Fault fault; /* if this is set, the cells are not */
} Row;

typedef struct {
  Lines lines;
  Layout layout;
  Line line;
  bool is_line_unused;
  Buffer joined; /* a row of several lines */
  Span cells[DUMP_MOST_CELLS];
} Dump;

/* Returns the end of the text if it has no delimiter. */
const char *dump_find_delimiter(Span text, Span delimiter);

/* Returns false at the end of the file. The row is valid until the next call. */
bool dump_next(Dump *dump, Row *row);

void dump_close(Dump *dump);

#endif
