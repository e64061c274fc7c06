/* Escapes text for a terminal and for Markdown. */
#ifndef TIDEMARK_TEXT_ESCAPE_H
#define TIDEMARK_TEXT_ESCAPE_H

#include "base/span.h"

/* Returns true if the text is all printable ASCII. */
bool escape_is_needless(Span text);

/* Returns the text with its unprintable characters as `\n` or `\x1b`. If it is not UTF-8, all
   bytes outside ASCII are escaped. The result is the text itself, or replaces the content of
   `room`. */
Span escape_unprintable(Span text, Buffer *room);

/* Adds printable text so that Markdown shows it as it is, in a cell or in the middle of a line. */
void escape_markdown(Buffer *out, Span text);

#endif
