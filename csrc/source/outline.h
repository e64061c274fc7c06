/* The table constructors in Lua source, and their fields. A table keeps no positions, and forgets a
   key that is given twice, so both are read from the text. Memory grows with the number of fields,
   and nesting has no limit, since nothing here recurses. */
#ifndef TIDEMARK_SOURCE_OUTLINE_H
#define TIDEMARK_SOURCE_OUTLINE_H

#include "base/span.h"

/* This stands for the line of a call where no call is known. */
#define OUTLINE_NO_CALL INT64_MAX

/* A key is a name, or else a position from 1 up. A key of all zeros matches no field. */
typedef struct {
  Span name;
  int64_t position;
} SourceKey;

/* Fields and constructors refer to each other by index, and the index 0 means none. */
typedef struct {
  SourceKey key;
  int64_t line;
  int64_t last_line;
  int64_t earlier_line; /* An earlier field of the table has the same key on this line, or 0. */
  size_t constructor;   /* An assignment, `name = ...`, is a field without a constructor. */
} SourceField;

/* The outline points into the source. If memory ran out, one of its buffers has failed. */
typedef struct {
  Buffer fields;
  Buffer constructors;
} Outline;

void outline_read(Outline *outline, Span source);
void outline_free(Outline *outline);

/* Returns the deepest field on a path of keys that the source shows, or NULL. If several fit, the
   table that is given to a call on `call_line` is preferred. */
const SourceField *outline_find(const Outline *outline, const SourceKey *path, size_t length,
                                int64_t call_line);

/* Returns the first field whose table has its key already, or NULL. With a `call_line`, only the
   table that is given to that call counts, with the tables inside it. */
const SourceField *outline_repeated_key(const Outline *outline, int64_t call_line);

#endif
