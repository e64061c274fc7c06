/* A bash lexer that follows a growing script, to tell what its end is inside of. */
#ifndef TIDEMARK_TEMPLATE_SHELL_H
#define TIDEMARK_TEMPLATE_SHELL_H

#include "base/span.h"

enum {
  SHELL_MAX_DEPTH = 64,
  SHELL_MAX_DOCUMENTS = 16,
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
  IN_DOCUMENT,
  IN_QUOTED_DOCUMENT,
} Context;

/* Why no quoting is dependable in a place. */
typedef enum {
  HAZARD_NONE,
  HAZARD_BACKTICKS,
  HAZARD_PARAMETER,
  HAZARD_REPLACEMENT, /* ${name/old/new} */
  HAZARD_ARITHMETIC,
  HAZARD_SUBSCRIPT,
  HAZARD_DESCRIPTOR,
  HAZARD_BACKSLASH,
  HAZARD_DOLLAR,
  HAZARD_NAME, /* $name, which the next character could lengthen */
  HAZARD_DELIMITER,
  HAZARD_LOST, /* the lexer could not follow the script */
} Hazard;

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

/* What an operator has made of the next word. */
typedef enum { ROLE_NONE, ROLE_FILE, ROLE_DESCRIPTOR, ROLE_REGEX } Role;

typedef enum { SHAPE_EMPTY, SHAPE_DIGITS, SHAPE_NAME, SHAPE_ASSIGNMENT, SHAPE_OTHER } Shape;

typedef struct {
  Shape shape;
  Role role;
  char start[SHELL_WORD_START];
  unsigned char length; /* of `start`, which counts as full once anything is quoted or expanded */
  char last;            /* NUL unless it is unquoted */
  bool bracketed;       /* holds an unquoted { or [ */
  bool in_tilde;
} Word;

typedef struct {
  Context context;
  Hazard hazard;
  int level; /* how many command substitutions surround it */
  bool in_group;
  bool hides_documents; /* bash before 5.2 takes a body here for code, when it seeks the end */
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
  int depth; /* of its frame, or 0 until its body begins */
} Document;

typedef struct {
  Span text;
  size_t at;
  Hazard stalled; /* the token at `at` is left unread, because more text could change it */
  int depth;
  Frame frames[SHELL_MAX_DEPTH];
  int document_count;
  int open_documents;
  Document documents[SHELL_MAX_DOCUMENTS];
  size_t line_start; /* kept inside here-documents only */
  size_t value_end;  /* the caller's: where the latest value ends */
  bool value_ended_document;
} Shell;

static inline bool ends_word(char c) {
  return c == '\0' || is_one_of(c, " \t\n;&|()<>");
}

void shell_start(Shell *shell);

/* Reads on. What is added to the script later must not complete an operator that it ends with. */
void shell_read(Shell *shell, Span script);

/* Takes the end of the script as the end of a line. */
void shell_finish(Shell *shell);

/* The length of the quoted string, escape or expansion that `code` starts with; 0 if unclosed. */
size_t shell_piece_length(Span code);

bool shell_is_keyword(Span word);
Hazard shell_hazard(const Shell *shell);

/* Whether an open here-document was begun by <<-. */
bool shell_strips_tabs(const Shell *shell);

static inline Frame *shell_frame(Shell *shell) {
  return &shell->frames[shell->depth];
}

#endif
