#include "template/shell_quotes.h"

static void stop_at(Shell *shell, size_t start, Restriction restriction) {
  shell->at = start;
  shell->stopped = restriction;
}

static bool quotes_are_special(Context context) {
  return context != IN_DOUBLE_QUOTES && context != IN_HEREDOC;
}

static void read_escape(Shell *shell) {
  if (shell->at + 1 == span_length(shell->text))
    shell->stopped = RESTRICTION_BACKSLASH;
  else
    shell->at += 2;
}

static void open_parameter(Shell *shell) {
  size_t after_name = span_skip(shell->text, shell->at, is_name_char);
  bool replaces = span_char(shell->text, after_name) == '/';
  shell_push(shell, IN_PARAMETER)->restriction =
      replaces ? RESTRICTION_REPLACEMENT : RESTRICTION_PARAMETER;
}

static void read_dollar(Shell *shell) {
  size_t start = shell->at++;
  char next = shell_peek(shell);
  if (next == '\0') {
    stop_at(shell, start, RESTRICTION_DOLLAR);
  } else if (shell_take(shell, '(')) {
    if (shell_take(shell, '('))
      shell_push(shell, IN_ARITHMETIC)->restriction = RESTRICTION_ARITHMETIC;
    else
      shell_push_substitution(shell);
  } else if (shell_take(shell, '{')) {
    open_parameter(shell);
  } else if (shell_take(shell, '[')) {
    shell_push(shell, IN_BRACKETS)->restriction = RESTRICTION_ARITHMETIC;
  } else if (quotes_are_special(shell_frame(shell)->context) && shell_take(shell, '\'')) {
    shell_push(shell, IN_ANSI_QUOTES);
  } else if (is_digit(next) || is_one_of(next, "$#?*@!-")) {
    shell->at++;
  } else if (is_name_char(next)) {
    while (is_name_char(shell_peek(shell)))
      shell->at++;
    if (shell->at == span_length(shell->text))
      stop_at(shell, start, RESTRICTION_NAME);
  }
}

bool shell_read_special(Shell *shell) {
  char c = shell->text.at[shell->at];
  if (c == '\\') {
    read_escape(shell);
  } else if (c == '$') {
    read_dollar(shell);
  } else if (c == '`') {
    shell->at++;
    shell_push(shell, IN_BACKTICKS)->restriction = RESTRICTION_BACKTICKS;
  } else if ((c == '\'' || c == '"') && quotes_are_special(shell_frame(shell)->context)) {
    shell->at++;
    shell_push(shell, c == '"' ? IN_DOUBLE_QUOTES : IN_SINGLE_QUOTES);
  } else {
    return false;
  }
  return true;
}

static void read_until(Shell *shell, char closer) {
  if (shell->text.at[shell->at++] == closer)
    shell->depth--;
}

static void read_escaped_until(Shell *shell, char closer) {
  if (shell->text.at[shell->at] == '\\')
    read_escape(shell);
  else
    read_until(shell, closer);
}

static void read_expanded_until(Shell *shell, char closer) {
  if (shell->text.at[shell->at] == closer || !shell_read_special(shell))
    read_until(shell, closer);
}

static void read_nested(Shell *shell, char opener, char closer, Context inner) {
  if (shell->text.at[shell->at] == opener) {
    shell->at++;
    shell_push(shell, inner);
  } else {
    read_expanded_until(shell, closer);
  }
}

static void read_arithmetic(Shell *shell) {
  int depth = shell->depth;
  read_nested(shell, '(', ')', IN_GROUP);
  /* A single `)`, as in `((a); b)`, shows that the two parentheses were not arithmetic. */
  if (shell->depth < depth && !shell_take(shell, ')'))
    shell_push_substitution(shell);
}

void shell_read_quoted_token(Shell *shell) {
  switch (shell_frame(shell)->context) {
  case IN_GROUP:
    read_nested(shell, '(', ')', IN_GROUP);
    break;
  case IN_SINGLE_QUOTES:
    read_until(shell, '\'');
    break;
  case IN_DOUBLE_QUOTES:
    read_expanded_until(shell, '"');
    break;
  case IN_ANSI_QUOTES:
    read_escaped_until(shell, '\'');
    break;
  case IN_BACKTICKS:
    read_escaped_until(shell, '`');
    break;
  case IN_PARAMETER:
    read_expanded_until(shell, '}');
    break;
  case IN_ARITHMETIC:
    read_arithmetic(shell);
    break;
  case IN_BRACKETS:
    read_nested(shell, '[', ']', IN_BRACKETS);
    break;
  case IN_COMMENT:
    if (shell->text.at[shell->at] == '\n')
      shell->depth--;
    else
      shell->at++;
    break;
  case IN_HEREDOC:
    if (!shell_read_special(shell))
      shell->at++;
    break;
  case IN_QUOTED_HEREDOC:
  case IN_COMMANDS:
    shell->at++;
    break;
  }
}
