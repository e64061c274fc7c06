/* The rows of `sacct --parsable`, one at a time. sacct escapes nothing, so free text such as a
   job's name may hold the delimiter or a line break. */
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

/* Positions count from 1; 0 is none. */
typedef struct {
  Span delimiter;
  size_t width;
  size_t positions[COLUMN_COUNT];
  size_t first_free; /* the first and the last column of free text */
  size_t last_free;
  bool may_quote; /* as a spreadsheet does */
} Layout;

typedef struct {
  Span cells[COLUMN_COUNT]; /* empty where the dump lacks the column */
  int64_t line;
  Fault fault; /* then there are no cells */
} Row;

typedef struct {
  Lines lines;
  Layout layout;
  Line line;
  bool is_line_unused;
  Buffer joined; /* a row of several lines */
  Span cells[DUMP_MOST_CELLS];
} Dump;

/* False at the end. The row lasts until the next call. */
bool dump_next(Dump *dump, Row *row);

void dump_close(Dump *dump);

#endif
