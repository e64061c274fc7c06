#include "template/shell_grammar.h"

#include "template/shell_heredocs.h"
#include "template/shell_quotes.h"

typedef struct {
  Span word;
  Position next;
} Keyword;

#define KEYWORD(word, next)                                                                        \
  { SPAN_LITERAL(word), next }

static const Keyword keywords[] = {
    KEYWORD("!", AT_COMMAND),    KEYWORD("{", AT_COMMAND),         KEYWORD("}", AT_COMMAND),
    KEYWORD("[[", AT_TEST),      KEYWORD("case", AT_CASE_SUBJECT), KEYWORD("coproc", AT_COMMAND),
    KEYWORD("do", AT_COMMAND),   KEYWORD("done", AT_COMMAND),      KEYWORD("elif", AT_COMMAND),
    KEYWORD("else", AT_COMMAND), KEYWORD("esac", AT_COMMAND),      KEYWORD("fi", AT_COMMAND),
    KEYWORD("for", AT_NAME),     KEYWORD("function", AT_NAME),     KEYWORD("if", AT_COMMAND),
    KEYWORD("in", AT_ARGUMENT),  KEYWORD("select", AT_NAME),       KEYWORD("then", AT_COMMAND),
    KEYWORD("time", AT_COMMAND), KEYWORD("until", AT_COMMAND),     KEYWORD("while", AT_COMMAND),
};

static const Keyword *find_keyword(Span word) {
  for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
    Span known = keywords[i].word;
    if (span_length(known) == span_length(word) && *known.at == *word.at &&
        span_equals(known, word))
      return &keywords[i];
  }
  return NULL;
}

bool shell_is_keyword(Span word) {
  return find_keyword(word) != NULL;
}

static Position after_first_word(const Word *word) {
  const Keyword *keyword = find_keyword(span_sized(word->start, word->length));
  if (keyword != NULL)
    return keyword->next;
  if (word_is(word, "-p")) /* the option of `time` */
    return AT_COMMAND;
  return word->shape == SHAPE_ASSIGNMENT ? AT_PREFIX : AT_ARGUMENT;
}

static Position after_word(Position position, const Word *word) {
  if (word->role == ROLE_FILE || word->role == ROLE_DESCRIPTOR)
    return position == AT_COMMAND ? AT_PREFIX : position;
  switch (position) {
  case AT_COMMAND:
    return after_first_word(word);
  case AT_PREFIX:
    return word->shape == SHAPE_ASSIGNMENT ? AT_PREFIX : AT_ARGUMENT;
  case AT_NAME:
    return AT_COMMAND;
  case AT_CASE_SUBJECT:
    return AT_CASE_IN;
  case AT_CASE_IN:
    return AT_FIRST_PATTERN;
  case AT_FIRST_PATTERN:
    return word_is(word, "esac") ? AT_COMMAND : AT_PATTERN;
  case AT_TEST:
    return word_is(word, "]]") ? AT_COMMAND : AT_TEST;
  default:
    return position;
  }
}

static void end_word(Shell *shell, Frame *frame) {
  if (frame->word.shape == SHAPE_EMPTY)
    return;
  bool regex_follows = frame->position == AT_TEST && word_is(&frame->word, "=~");
  Position next = after_word(frame->position, &frame->word);
  if (shell->on_word != NULL) {
    const char *script = shell->text.at;
    shell->on_word(shell, (Span){script + frame->word.offset, script + shell->token_start}, next);
  }
  frame->position = next;
  frame->word = (Word){.role = regex_follows ? ROLE_REGEX : ROLE_NONE};
}

static Shape shape_with(Shape shape, char c) {
  switch (shape) {
  case SHAPE_EMPTY:
    if (is_digit(c))
      return SHAPE_DIGITS;
    return is_name_char(c) ? SHAPE_NAME : SHAPE_OTHER;
  case SHAPE_DIGITS:
    return is_digit(c) ? SHAPE_DIGITS : SHAPE_OTHER;
  case SHAPE_NAME:
    if (c == '=')
      return SHAPE_ASSIGNMENT;
    return is_name_char(c) || c == '+' ? SHAPE_NAME : SHAPE_OTHER;
  default:
    return shape;
  }
}

static void add_character(Word *word, char c) {
  word->shape = shape_with(word->shape, c);
  if (word->length < SHELL_WORD_START)
    word->start[word->length++] = c;
  word->last = c;
  word->bracketed = word->bracketed || c == '{' || c == '[';
  word->in_tilde = c == '~' || (word->in_tilde && c != '/');
}

/* A word with a quoted or expanded part can no longer be a keyword. */
static void add_quoted_part(Word *word) {
  add_character(word, '\0');
  word->length = SHELL_WORD_START;
}

static bool opens_subscript(const Frame *frame) {
  if (frame->position == AT_ELEMENT)
    return frame->word.shape == SHAPE_EMPTY;
  return frame->word.shape == SHAPE_NAME && frame->word.role == ROLE_NONE &&
         (frame->position == AT_COMMAND || frame->position == AT_PREFIX);
}

static bool opens_group(const Frame *frame) {
  if (frame->position == AT_COMMAND && word_is(&frame->word, "!"))
    return false;
  return frame->word.role == ROLE_REGEX || is_one_of(frame->word.last, "?*+@!");
}

static void read_opening_parenthesis(Shell *shell, Frame *frame) {
  if (opens_group(frame)) {
    add_quoted_part(&frame->word);
    shell_push(shell, IN_GROUP);
    return;
  }
  if (frame->word.shape == SHAPE_ASSIGNMENT && frame->word.last == '=') {
    add_quoted_part(&frame->word);
    shell_push(shell, IN_COMMANDS)->position = AT_ELEMENT;
    return;
  }
  end_word(shell, frame);
  if (frame->position == AT_FIRST_PATTERN) {
    frame->position = AT_PATTERN;
  } else if (frame->position != AT_TEST) {
    frame->position = AT_COMMAND;
    if (shell_take(shell, '('))
      shell_push(shell, IN_ARITHMETIC)->restriction = RESTRICTION_ARITHMETIC;
    else
      shell_push(shell, IN_COMMANDS);
  }
}

static void read_closing_parenthesis(Shell *shell, Frame *frame) {
  if (frame->position == AT_PATTERN)
    frame->position = AT_COMMAND;
  else if (frame->position != AT_TEST && shell->depth > 0)
    shell->depth--;
  else if (frame->position != AT_TEST)
    shell->stopped = RESTRICTION_UNPARSED;
}

/* The 2 of `2>file` and the {fd} of `{fd}>file` belong to the redirection, not to the command. */
static bool names_descriptor(const Frame *frame) {
  const Word *word = &frame->word;
  bool in_command = frame->position == AT_COMMAND || frame->position == AT_PREFIX ||
                    frame->position == AT_ARGUMENT;
  bool is_variable = word->start[0] == '{' && word->last == '}';
  return in_command && word->role == ROLE_NONE && (word->shape == SHAPE_DIGITS || is_variable);
}

static void read_redirection(Shell *shell, Frame *frame, char direction) {
  size_t start = shell->at - 1;
  if (shell_take(shell, '(')) {
    add_quoted_part(&frame->word);
    shell_push_substitution(shell);
    shell_frame(shell)->old_bash_lexes_heredocs = true;
    return;
  }
  if (names_descriptor(frame))
    frame->word.role = ROLE_FILE;
  end_word(shell, frame);
  if (frame->position == AT_TEST)
    return;
  if (direction == '<' && shell_take(shell, '<') && !shell_take(shell, '<')) {
    shell_read_delimiter(shell, start);
    return;
  }
  bool duplicates = shell_take(shell, '&');
  shell_take(shell, '|');
  frame->word.role = duplicates && direction == '>' ? ROLE_DESCRIPTOR : ROLE_FILE;
}

static void end_command(Frame *frame) {
  if (frame->position == AT_PREFIX || frame->position == AT_ARGUMENT)
    frame->position = AT_COMMAND;
}

static void read_separator(Shell *shell, Frame *frame, char c) {
  end_word(shell, frame);
  if (c == ')') {
    read_closing_parenthesis(shell, frame);
  } else if (c == '\n') {
    end_command(frame);
    shell_begin_heredoc(shell);
  } else if (c == ';' && (shell_take(shell, ';') || shell_take(shell, '&'))) {
    frame->position = AT_FIRST_PATTERN;
  } else if (!is_blank(c) && (c != '&' || shell_peek(shell) != '>')) {
    end_command(frame);
  }
}

void shell_read_command_token(Shell *shell) {
  Frame *frame = shell_frame(shell);
  char c = shell_peek(shell);
  if (c == '\0')
    return;
  shell->token_start = shell->at;
  if (frame->word.shape == SHAPE_EMPTY)
    frame->word.offset = shell->at;
  if (!is_name_char(c) && shell_read_special(shell)) {
    add_quoted_part(&frame->word);
    return;
  }
  shell->at++;
  if (c == '#' && frame->word.shape == SHAPE_EMPTY) {
    shell_push(shell, IN_COMMENT);
  } else if (c == '[' && opens_subscript(frame)) {
    add_quoted_part(&frame->word);
    frame->word.shape = SHAPE_NAME;
    shell_push(shell, IN_BRACKETS)->restriction = RESTRICTION_SUBSCRIPT;
  } else if (is_name_char(c) || !ends_word(c) || (c == '|' && frame->word.role == ROLE_REGEX)) {
    add_character(&frame->word, c);
  } else if (c == '(') {
    read_opening_parenthesis(shell, frame);
  } else if (c == '<' || c == '>') {
    read_redirection(shell, frame, c);
  } else {
    read_separator(shell, frame, c);
  }
}
