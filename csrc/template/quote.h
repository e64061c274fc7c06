/* Quotes text so that bash reads it back unchanged. No kind of quoting can carry a NUL byte. */
#ifndef TIDEMARK_TEMPLATE_QUOTE_H
#define TIDEMARK_TEMPLATE_QUOTE_H

#include "base/span.h"

/* A plain word is not empty, and has only letters, digits and `_ . / : @ % + , = -`. */
bool is_plain_word(Span text);
bool looks_like_assignment(Span text);

/* A bare word is a plain word that is neither a keyword nor an assignment. */
bool is_bare_word(Span text);

/* Text is unprintable if it holds invalid UTF-8, or a control character other than tab and
   newline. */
bool is_unprintable(Span text);

/* These add what goes between the quotes. */
void quote_inside_single(Buffer *out, Span text);
void quote_inside_ansi(Buffer *out, Span text);
void quote_with_backslashes(Buffer *out, Span text, const char *special);

/* Adds $'text'. */
void quote_ansi(Buffer *out, Span text);

/* Adds 'text', or $'text' if it is unprintable. */
void quote_always(Buffer *out, Span text);
void quote_if_needed(Buffer *out, Span text);

/* Adds ${NAME} between two texts. */
void quote_variable(Buffer *out, const char *before, Span name, const char *after);

#endif
