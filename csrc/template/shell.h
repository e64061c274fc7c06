/* A lexer for bash. It follows a script as that grows, and knows which constructs are open at its
   end. The script must hold no NUL byte. */
#ifndef TIDEMARK_TEMPLATE_SHELL_H
#define TIDEMARK_TEMPLATE_SHELL_H

#include "template/shell_state.h"

void shell_start(Shell *shell);

/* Continues to the end of the script. Text that is added to the script later must not complete an
   operator that the script ends with now. */
void shell_read(Shell *shell, Span script);

/* Reads one token of `shell->text`. Returns false if it is at the end or has stopped. */
bool shell_step(Shell *shell);

/* Treats the end of the script as the end of a line. */
void shell_finish(Shell *shell);

/* Returns the length of the quoted string, escape or expansion that `code` starts with: 0 if that
   is not closed, and 1 for an ordinary character. */
size_t shell_token_length(Span code);

#endif
