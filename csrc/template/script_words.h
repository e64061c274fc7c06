/* Adds the values that stand outside any quotes in a script. */
#ifndef TIDEMARK_TEMPLATE_SCRIPT_WORDS_H
#define TIDEMARK_TEMPLATE_SCRIPT_WORDS_H

#include "template/render.h"
#include "template/shell.h"

/* This is passed as the text after a value if another value follows, which is checked in its
   turn. */
extern const Span script_next_value;

/* Returns true if a here-document further out could join, strip or end lines because of the
   value. */
bool script_affects_outer_heredoc(const Shell *shell, Span value);

/* Adds the value to the script that `shell` has read. Returns why it cannot, or NULL. */
const char *script_add_words(Shell *shell, Buffer *out, const Value *value, Span after);

#endif
