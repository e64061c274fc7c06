/* Splits a line into the cells of a table, or into a key and its value. */
#ifndef TIDEMARK_SCAN_CELLS_H
#define TIDEMARK_SCAN_CELLS_H

#include "base/span.h"

/* These take the next cell off the front of `rest`, and return false if only blanks are left. */
bool cells_next_word(Span *rest, Span *word);
bool cells_next_title(Span *rest, Span *title); /* a title may hold single spaces */

/* Returns false if there is no separator, or nothing before it. Both sides are trimmed. */
bool cells_split_pair(Span line, char separator, Span *key, Span *value);

#endif
