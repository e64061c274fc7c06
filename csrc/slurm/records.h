/* Splits the rows of sacctmgr, and the records and settings of scontrol. */
#ifndef TIDEMARK_SLURM_RECORDS_H
#define TIDEMARK_SLURM_RECORDS_H

#include "base/buffer.h"
#include "base/span.h"

typedef struct {
  Span key;
  Span value;
} Field;

/* Consumes a row, and replaces the content of `cells` with a Span for each field.
   Returns false if the text ends inside a field. */
bool records_take_row(Span *text, Span delimiter, Buffer *cells);

/* Consumes a record, and replaces the content of `fields` with a Field for each distinct key.
   Returns false if there is none left. */
bool records_take(Span *text, Buffer *fields);

/* Returns a value from the fields of a record. It is empty if Slurm printed none. */
Span records_value(const Buffer *fields, const char *key);

/* Consumes lines up to the end of the next `Key = value`. Returns false if there is none left. */
bool records_take_setting(Span *text, Field *setting);

#endif
