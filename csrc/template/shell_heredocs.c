#include "template/shell_heredocs.h"

static void add_to_delimiter(Shell *shell, Heredoc *heredoc, char c) {
  if (heredoc->length < SHELL_MAX_DELIMITER)
    heredoc->delimiter[heredoc->length++] = c;
  else
    shell->stopped = RESTRICTION_UNPARSED;
}

/* Without an escape, $'END' and $"END" are the same as 'END' and "END". */
static bool opens_plain_string(const Shell *shell) {
  Span rest = {shell->text.at + shell->at, shell->text.end};
  if (span_take(&rest, "'"))
    return !span_has(span_take_until(&rest, "'"), '\\');
  return span_take(&rest, "\"");
}

/* Returns false if the text ends before the word does. */
static bool read_delimiter_word(Shell *shell, Heredoc *heredoc) {
  char quote = '\0';
  for (;;) {
    char c = shell_peek(shell);
    if (c == '\0' || (quote == '\0' && ends_word(c)))
      return c != '\0';
    char next = span_char(shell->text, ++shell->at);
    if (quote == '\0' && c == '$' && opens_plain_string(shell))
      continue;
    if (quote != '\'' && (c == '`' || (c == '$' && is_one_of(next, "'\"({["))))
      shell->stopped = RESTRICTION_UNPARSED;
    if (c == quote) {
      quote = '\0';
    } else if (quote == '\0' && is_one_of(c, "'\"")) {
      quote = c;
      heredoc->quoted = true;
    } else if (c == '\\' && (quote == '\0' || (quote == '"' && is_one_of(next, "$`\"\\")))) {
      add_to_delimiter(shell, heredoc, next);
      shell->at++;
      heredoc->quoted = true;
    } else {
      add_to_delimiter(shell, heredoc, c);
    }
  }
}

void shell_read_delimiter(Shell *shell, size_t start) {
  Heredoc heredoc = {.strips_tabs = shell_take(shell, '-'), .level = shell_frame(shell)->level};
  int count = shell->heredoc_count;
  heredoc.follows_another = count > 0 && shell->heredocs[count - 1].level == heredoc.level;
  while (is_blank(shell_peek(shell)))
    shell->at++;
  if (!read_delimiter_word(shell, &heredoc)) {
    shell->at = start;
    shell->stopped = RESTRICTION_DELIMITER;
  } else if (shell->heredoc_count == SHELL_MAX_HEREDOCS) {
    shell->stopped = RESTRICTION_UNPARSED;
  } else {
    shell->heredocs[shell->heredoc_count++] = heredoc;
  }
}

void shell_begin_heredoc(Shell *shell) {
  int level = shell_frame(shell)->level;
  for (int i = 0; i < shell->heredoc_count; i++) {
    Heredoc *heredoc = &shell->heredocs[i];
    if (heredoc->depth > 0 || heredoc->level < level)
      continue;
    /* Versions of bash disagree about a body that comes after the end of its $(...). */
    if (heredoc->level > level)
      shell->stopped = RESTRICTION_UNPARSED;
    Frame *body = shell_push(shell, heredoc->quoted ? IN_QUOTED_HEREDOC : IN_HEREDOC);
    body->old_bash_lexes_heredocs =
        body->old_bash_lexes_heredocs || (level > 0 && heredoc->follows_another);
    heredoc->depth = shell->depth;
    shell->open_heredocs++;
    shell->line_start = shell->at;
    return;
  }
}

bool shell_strips_tabs(const Shell *shell) {
  for (int i = 0; i < shell->heredoc_count; i++) {
    if (shell->heredocs[i].depth > 0 && shell->heredocs[i].strips_tabs)
      return true;
  }
  return false;
}

/* A backslash continues a line in an unquoted here-document, and in any other inside that one. A
   quoted here-document cannot hold another. */
static bool is_continued(Shell *shell) {
  if (shell->open_heredocs == 1 && shell_frame(shell)->context == IN_QUOTED_HEREDOC)
    return false;
  size_t backslashes = 0;
  while (span_char(shell->text, shell->at - backslashes - 1) == '\\')
    backslashes++;
  return backslashes % 2 == 1;
}

static size_t skip_continuations(Span line, size_t at) {
  while (span_char(line, at) == '\\' && span_char(line, at + 1) == '\n')
    at += 2;
  return at;
}

/* Returns true if the line ends the here-document, and sets `rest` to the offset in the line where
   the commands continue. */
static bool is_last_line(Span line, const Heredoc *heredoc, bool strips_tabs, size_t *rest) {
  size_t at = skip_continuations(line, 0);
  while (strips_tabs && span_char(line, at) == '\t')
    at = skip_continuations(line, at + 1);
  for (size_t i = 0; i < heredoc->length; i++) {
    if (span_char(line, at) != heredoc->delimiter[i])
      return false;
    at = skip_continuations(line, at + 1);
  }
  *rest = at;
  /* Inside $(...), bash also accepts a delimiter with a parenthesis somewhere after it. */
  Span after = {line.at + at, line.end};
  return span_is_empty(after) || (heredoc->level > 0 && span_has(after, ')'));
}

/* Closes a here-document, and any that were begun inside it. */
static void close_heredoc(Shell *shell, int index) {
  int level = shell->heredocs[index].level;
  shell->depth = shell->heredocs[index].depth - 1;
  int kept = 0;
  shell->open_heredocs = 0;
  for (int i = 0; i < shell->heredoc_count; i++) {
    if (i == index || shell->heredocs[i].level > level)
      continue;
    shell->open_heredocs += shell->heredocs[i].depth > 0;
    shell->heredocs[kept++] = shell->heredocs[i];
  }
  shell->heredoc_count = kept;
}

bool shell_end_heredoc_line(Shell *shell) {
  size_t start = shell->line_start;
  if (start > shell->at) /* a comment has ended here, and the newline is read a second time */
    return false;
  if (is_continued(shell)) {
    shell->at++;
    return true;
  }
  Span line = {shell->text.at + start, shell->text.at + shell->at};
  shell->line_start = shell->at + 1;
  bool strips_tabs = false;
  for (int i = 0; i < shell->heredoc_count; i++) {
    const Heredoc *heredoc = &shell->heredocs[i];
    if (heredoc->depth == 0)
      continue;
    size_t rest = 0;
    strips_tabs = strips_tabs || heredoc->strips_tabs;
    if (is_last_line(line, heredoc, strips_tabs, &rest)) {
      shell->value_ended_heredoc = shell->value_ended_heredoc || shell->value_end >= start;
      close_heredoc(shell, i);
      shell->at = start + rest;
      if (rest == span_length(line)) {
        shell->at++;
        shell_begin_heredoc(shell);
      }
      return true;
    }
  }
  return false;
}
