/* Quote removal: the text that bash makes of a word, as far as that is known before it runs. */
#ifndef TIDEMARK_TEMPLATE_UNQUOTE_H
#define TIDEMARK_TEMPLATE_UNQUOTE_H

#include "base/span.h"

/* Adds the word without its quotes and escapes. An expansion that starts with `$` or a backtick is
   added as it is written. */
void unquote_word(Buffer *out, Span word);

/* Adds the script that bash runs for the text between two backticks. */
void unquote_backticks(Buffer *out, Span inside, bool in_double_quotes);

#endif
