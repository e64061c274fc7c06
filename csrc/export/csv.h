/* Writes cells of CSV, so that a spreadsheet reads text as text. */
#ifndef TIDEMARK_EXPORT_CSV_H
#define TIDEMARK_EXPORT_CSV_H

#include "base/number.h"

void csv_write_text(Buffer *out, Span text);

/* A whole float is written without a point. The number must be finite. */
void csv_write_number(Buffer *out, Number number);

#endif
