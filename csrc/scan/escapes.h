/* Finds terminal escapes (ECMA-48), such as colours, whose digits are no part of the output. */
#ifndef TIDEMARK_SCAN_ESCAPES_H
#define TIDEMARK_SCAN_ESCAPES_H

#include "base/span.h"

enum { ESCAPE = 0x1B };

/* Returns the first escape in the text, or an empty span at its end. No escape spans lines. */
Span escapes_find(Span text);

/* Copies the text without its escapes, and returns the new length. `out` may be the text itself.
   Where the cursor moves between two digits, a space is left, so that they stay two numbers. */
size_t escapes_drop(Span text, char *out);

#endif
