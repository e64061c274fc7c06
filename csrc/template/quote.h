/* The ways of writing a text so that bash reads it back. None of them can carry a NUL byte. */
#ifndef TIDEMARK_TEMPLATE_QUOTE_H
#define TIDEMARK_TEMPLATE_QUOTE_H

#include "base/span.h"

/* Not empty, and only letters, digits and `_ . / : @ % + , = -`. */
bool is_plain_word(Span text);
bool looks_like_assignment(Span text);

/* Plain, and neither a keyword nor an assignment when it stands alone. */
bool is_bare_word(Span text);

/* Holds bytes that are not UTF-8, or control characters other than tab and newline. */
bool is_unprintable(Span text);

/* These add what goes between the quotes. */
void quote_inside_single(Buffer *out, Span text);
void quote_inside_ansi(Buffer *out, Span text);
void quote_with_backslashes(Buffer *out, Span text, const char *special);

/* $'text' */
void quote_ansi(Buffer *out, Span text);

/* 'text', or $'text' if it is unprintable. */
void quote_always(Buffer *out, Span text);
void quote_if_needed(Buffer *out, Span text);

/* ${NAME}, between two texts. */
void quote_variable(Buffer *out, const char *before, Span name, const char *after);

#endif
