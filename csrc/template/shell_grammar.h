/* The part of the lexer that reads words and operators. It knows enough of the grammar to tell
   where a command starts and what a parenthesis closes. */
#ifndef TIDEMARK_TEMPLATE_SHELL_GRAMMAR_H
#define TIDEMARK_TEMPLATE_SHELL_GRAMMAR_H

#include "template/shell_state.h"

bool shell_is_keyword(Span word);

/* Reads one token in the context IN_COMMANDS. */
void shell_read_command_token(Shell *shell);

#endif
