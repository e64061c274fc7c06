/* The part of the lexer that reads quotes, escapes and expansions. */
#ifndef TIDEMARK_TEMPLATE_SHELL_QUOTES_H
#define TIDEMARK_TEMPLATE_SHELL_QUOTES_H

#include "template/shell_state.h"

/* Reads an escape, or opens an expansion or a quoted string. Returns false if none comes next. */
bool shell_read_special(Shell *shell);

/* Reads one token in any context but IN_COMMANDS. */
void shell_read_quoted_token(Shell *shell);

#endif
