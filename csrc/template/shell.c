#include "template/shell.h"

#include "template/shell_grammar.h"
#include "template/shell_heredocs.h"
#include "template/shell_quotes.h"

static inline bool step(Shell *shell) {
  if (shell->at >= span_length(shell->text) || shell->stopped != RESTRICTION_NONE)
    return false;
  bool ends_line = shell->open_heredocs > 0 && shell->text.at[shell->at] == '\n';
  if (ends_line && shell_end_heredoc_line(shell))
    return true;
  if (shell_frame(shell)->context == IN_COMMANDS)
    shell_read_command_token(shell);
  else
    shell_read_quoted_token(shell);
  return true;
}

bool shell_step(Shell *shell) {
  return step(shell);
}

/* The arrays are large and filled as they are used, so they are not cleared. */
void shell_start(Shell *shell) {
  shell->text = span_of("");
  shell->at = 0;
  shell->on_word = NULL;
  shell->stopped = RESTRICTION_NONE;
  shell->depth = 0;
  shell->frames[0] = (Frame){.context = IN_COMMANDS};
  shell->heredoc_count = 0;
  shell->open_heredocs = 0;
  shell->line_start = 0;
  shell->value_end = 0;
  shell->value_ended_heredoc = false;
}

void shell_read(Shell *shell, Span script) {
  shell->text = script;
  if (shell->stopped != RESTRICTION_UNPARSED)
    shell->stopped = RESTRICTION_NONE;
  while (step(shell))
    continue;
}

void shell_finish(Shell *shell) {
  shell->at = span_length(shell->text);
  if (shell->open_heredocs > 0)
    shell_end_heredoc_line(shell);
}

size_t shell_token_length(Span code) {
  Shell shell;
  shell_start(&shell);
  shell.text = code;
  if (!shell_read_special(&shell))
    return 1;
  while (shell.depth > 0 && step(&shell))
    continue;
  if (shell.depth > 0 || shell.stopped == RESTRICTION_BACKSLASH)
    return 0;
  return shell.stopped == RESTRICTION_NONE ? shell.at : span_length(code);
}
