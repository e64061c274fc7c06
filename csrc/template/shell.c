/* The lexer's loop, and quotes and expansions. */
#include "template/shell_parts.h"

char shell_peek(Shell *shell) {
  while (span_char(shell->text, shell->at) == '\\' && span_char(shell->text, shell->at + 1) == '\n')
    shell->at += 2;
  return span_char(shell->text, shell->at);
}

bool shell_take(Shell *shell, char wanted) {
  if (shell_peek(shell) != wanted)
    return false;
  shell->at++;
  return true;
}

static Hazard frame_hazard(const Frame *frame) {
  return frame->word.role == ROLE_DESCRIPTOR ? HAZARD_DESCRIPTOR : frame->hazard;
}

Hazard shell_hazard(const Shell *shell) {
  return frame_hazard(&shell->frames[shell->depth]);
}

Frame *shell_push(Shell *shell, Context context) {
  const Frame *outer = shell_frame(shell);
  Frame inner = {.context = context, .hazard = frame_hazard(outer), .level = outer->level};
  inner.in_group = outer->in_group || context == IN_GROUP;
  inner.hides_documents = outer->hides_documents;
  if (shell->depth + 1 < SHELL_MAX_DEPTH)
    shell->depth++;
  else
    shell->stalled = HAZARD_LOST;
  *shell_frame(shell) = inner;
  return shell_frame(shell);
}

void shell_push_substitution(Shell *shell) {
  Frame *frame = shell_push(shell, IN_COMMANDS);
  frame->hazard = HAZARD_NONE;
  frame->in_group = false;
  frame->level++;
}

static void stall(Shell *shell, size_t start, Hazard hazard) {
  shell->at = start;
  shell->stalled = hazard;
}

static bool quotes_are_special(Context context) {
  return context != IN_DOUBLE_QUOTES && context != IN_DOCUMENT;
}

static void read_escape(Shell *shell) {
  if (shell->at + 1 == span_length(shell->text))
    shell->stalled = HAZARD_BACKSLASH;
  else
    shell->at += 2;
}

static void open_parameter(Shell *shell) {
  size_t after_name = span_skip(shell->text, shell->at, is_name_char);
  bool replaces = span_char(shell->text, after_name) == '/';
  shell_push(shell, IN_PARAMETER)->hazard = replaces ? HAZARD_REPLACEMENT : HAZARD_PARAMETER;
}

static void read_dollar(Shell *shell) {
  size_t start = shell->at++;
  char next = shell_peek(shell);
  if (next == '\0') {
    stall(shell, start, HAZARD_DOLLAR);
  } else if (shell_take(shell, '(')) {
    if (shell_take(shell, '('))
      shell_push(shell, IN_ARITHMETIC)->hazard = HAZARD_ARITHMETIC;
    else
      shell_push_substitution(shell);
  } else if (shell_take(shell, '{')) {
    open_parameter(shell);
  } else if (shell_take(shell, '[')) {
    shell_push(shell, IN_BRACKETS)->hazard = HAZARD_ARITHMETIC;
  } else if (quotes_are_special(shell_frame(shell)->context) && shell_take(shell, '\'')) {
    shell_push(shell, IN_ANSI_QUOTES);
  } else if (is_digit(next) || is_one_of(next, "$#?*@!-")) {
    shell->at++;
  } else if (is_name_char(next)) {
    while (is_name_char(shell_peek(shell)))
      shell->at++;
    if (shell->at == span_length(shell->text))
      stall(shell, start, HAZARD_NAME);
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
    shell_push(shell, IN_BACKTICKS)->hazard = HAZARD_BACKTICKS;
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
  /* As in `((a); b)`: the two parentheses were not arithmetic after all. */
  if (shell->depth < depth && !shell_take(shell, ')'))
    shell_push_substitution(shell);
}

static void read_token(Shell *shell) {
  switch (shell_frame(shell)->context) {
  case IN_COMMANDS:
    shell_read_commands(shell);
    break;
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
  case IN_DOCUMENT:
    if (!shell_read_special(shell))
      shell->at++;
    break;
  case IN_QUOTED_DOCUMENT:
    shell->at++;
    break;
  }
}

static bool can_read(const Shell *shell) {
  return shell->at < span_length(shell->text) && shell->stalled == HAZARD_NONE;
}

static void step(Shell *shell) {
  bool ends_line = shell->open_documents > 0 && shell->text.at[shell->at] == '\n';
  if (!ends_line || !shell_end_document_line(shell))
    read_token(shell);
}

/* The arrays are large and filled as they are used, so they are not cleared. */
void shell_start(Shell *shell) {
  shell->text = span_of("");
  shell->at = 0;
  shell->stalled = HAZARD_NONE;
  shell->depth = 0;
  shell->frames[0] = (Frame){.context = IN_COMMANDS};
  shell->document_count = 0;
  shell->open_documents = 0;
  shell->line_start = 0;
  shell->value_end = 0;
  shell->value_ended_document = false;
}

void shell_read(Shell *shell, Span script) {
  shell->text = script;
  if (shell->stalled != HAZARD_LOST)
    shell->stalled = HAZARD_NONE;
  while (can_read(shell))
    step(shell);
}

void shell_finish(Shell *shell) {
  shell->at = span_length(shell->text);
  if (shell->open_documents > 0)
    shell_end_document_line(shell);
}

size_t shell_piece_length(Span code) {
  Shell shell;
  shell_start(&shell);
  shell.text = code;
  if (!shell_read_special(&shell))
    return 1;
  while (shell.depth > 0 && can_read(&shell))
    step(&shell);
  if (shell.depth > 0 || shell.stalled == HAZARD_BACKSLASH)
    return 0;
  return shell.stalled == HAZARD_NONE ? shell.at : span_length(code);
}
