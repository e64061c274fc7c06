/* Writes cells of CSV, so that a spreadsheet reads text as text. */
#ifndef TIDEMARK_EXPORT_CSV_H
#define TIDEMARK_EXPORT_CSV_H

#include "base/span.h"

void csv_write_text(Buffer *out, Span text);

#endif
