/* The part of the lexer that reads here-documents. Bash finds the end of one line by line, before
   it looks at what the lines hold. */
#ifndef TIDEMARK_TEMPLATE_SHELL_HEREDOCS_H
#define TIDEMARK_TEMPLATE_SHELL_HEREDOCS_H

#include "template/shell_state.h"

/* Reads the delimiter after a `<<` that began at the offset `start`. */
void shell_read_delimiter(Shell *shell, size_t start);

/* Enters the next here-document that waits for its body, if any. Call it at the start of a line. */
void shell_begin_heredoc(Shell *shell);

/* Handles the end of a line inside a here-document. Returns true if that has moved the lexer. */
bool shell_end_heredoc_line(Shell *shell);

/* Returns true if any open here-document was begun by `<<-`. */
bool shell_strips_tabs(const Shell *shell);

#endif
