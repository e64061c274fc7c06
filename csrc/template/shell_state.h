/* The state of the bash lexer, and the steps that all of its files share. */
#ifndef TIDEMARK_TEMPLATE_SHELL_STATE_H
#define TIDEMARK_TEMPLATE_SHELL_STATE_H

#include "base/span.h"

enum {
  SHELL_MAX_DEPTH = 64,
  SHELL_MAX_HEREDOCS = 16,
  SHELL_MAX_DELIMITER = 128,
  SHELL_WORD_START = 10, /* longer than any keyword */
};

typedef enum {
  IN_COMMANDS,
  IN_GROUP, /* parentheses in a pattern or in arithmetic */
  IN_SINGLE_QUOTES,
  IN_DOUBLE_QUOTES,
  IN_ANSI_QUOTES,
  IN_BACKTICKS,
  IN_PARAMETER,
  IN_ARITHMETIC,
  IN_BRACKETS,
  IN_COMMENT,
  IN_HEREDOC,
  IN_QUOTED_HEREDOC,
} Context;

/* The reason why quoting does not protect a value at some place in a script. */
typedef enum {
  RESTRICTION_NONE,
  RESTRICTION_BACKTICKS,
  RESTRICTION_PARAMETER,
  RESTRICTION_REPLACEMENT, /* ${name/old/new} */
  RESTRICTION_ARITHMETIC,
  RESTRICTION_SUBSCRIPT,
  RESTRICTION_DESCRIPTOR,
  RESTRICTION_BACKSLASH,
  RESTRICTION_DOLLAR,
  RESTRICTION_NAME, /* $name, which the next character could lengthen */
  RESTRICTION_DELIMITER,
  RESTRICTION_UNPARSED, /* the lexer could not follow the script */
} Restriction;

/* What the grammar expects of the next word. */
typedef enum {
  AT_COMMAND,
  AT_PREFIX, /* after an assignment or a redirection, where keywords are ordinary words */
  AT_ARGUMENT,
  AT_NAME, /* of a loop variable or a function */
  AT_ELEMENT,
  AT_CASE_SUBJECT,
  AT_CASE_IN,
  AT_FIRST_PATTERN,
  AT_PATTERN,
  AT_TEST,
} Position;

/* The meaning that an operator gives to the word after it. */
typedef enum { ROLE_NONE, ROLE_FILE, ROLE_DESCRIPTOR, ROLE_REGEX } Role;

/* What the characters of a word so far look like. */
typedef enum { SHAPE_EMPTY, SHAPE_DIGITS, SHAPE_NAME, SHAPE_ASSIGNMENT, SHAPE_OTHER } Shape;

typedef struct {
  size_t offset; /* where it starts in the script */
  Shape shape;
  Role role;
  char start[SHELL_WORD_START]; /* its first characters, to recognize a keyword */
  unsigned char length;         /* of `start`; a quote or an expansion sets it to the maximum */
  char last;                    /* its last character, or NUL if that is quoted or expanded */
  bool bracketed;               /* holds an unquoted { or [ */
  bool in_tilde;                /* ends within a ~user prefix */
} Word;

/* A frame is one construct that is open, such as a quoted string or a subshell. */
typedef struct {
  Context context;
  Restriction restriction;
  int level; /* how many command substitutions surround it */
  bool in_group;
  bool old_bash_lexes_heredocs; /* bash before 5.2 reads a here-document in it as code */
  Position position;
  Word word;
} Frame;

typedef struct {
  char delimiter[SHELL_MAX_DELIMITER];
  size_t length;
  bool quoted;
  bool strips_tabs;
  bool follows_another; /* on the same line */
  int level;
  int depth; /* the depth of its frame, or 0 until its body begins */
} Heredoc;

typedef struct Shell Shell;

/* Receives a word that has just ended, while the current frame still holds that word and the
   position before it. `next` is the position after it. */
typedef void WordListener(Shell *shell, Span text, Position next);

struct Shell {
  Span text;
  size_t at;
  size_t token_start;    /* where the latest token among commands starts */
  WordListener *on_word; /* may be NULL */
  Restriction stopped;   /* the token at `at` is left unread, because more text could change it */
  int depth;
  Frame frames[SHELL_MAX_DEPTH];
  int heredoc_count;
  int open_heredocs;
  Heredoc heredocs[SHELL_MAX_HEREDOCS];
  size_t line_start; /* kept inside here-documents only */
  size_t value_end;  /* where the latest value ends; the caller sets it */
  bool value_ended_heredoc;
};

static inline bool word_is(const Word *word, const char *text) {
  return span_is(span_sized(word->start, word->length), text);
}

static inline bool ends_word(char c) {
  return c == '\0' || is_one_of(c, " \t\n;&|()<>");
}

static inline Frame *shell_frame(Shell *shell) {
  return &shell->frames[shell->depth];
}

/* Skips line continuations and returns the next character, or NUL at the end of the script. */
static inline char shell_peek(Shell *shell) {
  while (span_char(shell->text, shell->at) == '\\' && span_char(shell->text, shell->at + 1) == '\n')
    shell->at += 2;
  return span_char(shell->text, shell->at);
}

static inline bool shell_take(Shell *shell, char wanted) {
  if (shell_peek(shell) != wanted)
    return false;
  shell->at++;
  return true;
}

static inline Restriction frame_restriction(const Frame *frame) {
  return frame->word.role == ROLE_DESCRIPTOR ? RESTRICTION_DESCRIPTOR : frame->restriction;
}

static inline Restriction shell_restriction(const Shell *shell) {
  return frame_restriction(&shell->frames[shell->depth]);
}

/* Enters a construct, and stops the lexer if that nests too deeply. */
static inline Frame *shell_push(Shell *shell, Context context) {
  const Frame *outer = shell_frame(shell);
  Frame inner = {
      .context = context, .restriction = frame_restriction(outer), .level = outer->level};
  inner.in_group = outer->in_group || context == IN_GROUP;
  inner.old_bash_lexes_heredocs = outer->old_bash_lexes_heredocs;
  if (shell->depth + 1 < SHELL_MAX_DEPTH)
    shell->depth++;
  else
    shell->stopped = RESTRICTION_UNPARSED;
  *shell_frame(shell) = inner;
  return shell_frame(shell);
}

static inline void shell_push_substitution(Shell *shell) {
  Frame *frame = shell_push(shell, IN_COMMANDS);
  frame->restriction = RESTRICTION_NONE;
  frame->in_group = false;
  frame->level++;
}

#endif
