#include "source/outline.h"

#include <stdlib.h>

#include "source/lexer.h"

typedef struct {
  int64_t line;
  size_t parent; /* The constructor is in the value of this field. */
  size_t outermost;
  size_t current;     /* This field is being read. */
  int64_t item_count; /* So many fields have had no key. */
  int64_t depth;      /* So many parentheses and blocks are open in the current field. */
} Constructor;

/* These weigh how likely a field is the one that is meant. Each outweighs those after it. */
enum { IN_THE_CALL = 1000, EACH_KEY = 4, AT_THE_TOP = 2, BEFORE_THE_CALL = 1 };

static SourceField *field_at(const Outline *outline, size_t index) {
  return (SourceField *)outline->fields.data + index;
}

static Constructor *constructor_at(const Outline *outline, size_t index) {
  return (Constructor *)outline->constructors.data + index;
}

static size_t field_count(const Outline *outline) {
  return outline->fields.length / sizeof(SourceField);
}

static size_t constructor_count(const Outline *outline) {
  return outline->constructors.length / sizeof(Constructor);
}

static bool has_failed(const Outline *outline) {
  return outline->fields.failed || outline->constructors.failed;
}

static Span next_token(SourceLexer *lexer) {
  source_next_token(lexer);
  return lexer->token;
}

/* Returns the name if `name =` or `["name"] =` begins at the lexer's token, and else all zeros. */
static Span name_at(SourceLexer ahead) {
  Span first = ahead.token;
  if (span_is_name(first) && span_is(next_token(&ahead), "="))
    return first;
  if (span_is(first, "[")) {
    Span quoted = next_token(&ahead);
    if (is_one_of(span_char(quoted, 0), "\"'") && span_is(next_token(&ahead), "]") &&
        span_is(next_token(&ahead), "="))
      return (Span){quoted.at + 1, quoted.end - 1};
  }
  return (Span){NULL, NULL};
}

static int depth_change(Span token) {
  if (span_is(token, "(") || span_is(token, "function") || span_is(token, "if") ||
      span_is(token, "do") || span_is(token, "repeat"))
    return 1;
  return span_is(token, ")") || span_is(token, "end") || span_is(token, "until") ? -1 : 0;
}

/* Adds the field that begins at the token. Outside constructors, only an assignment is one. */
static void begin_field(Outline *outline, size_t open, const SourceLexer *lexer) {
  SourceField field = {.line = lexer->line, .last_line = lexer->line, .constructor = open};
  field.key.name = name_at(*lexer);
  if (open != 0) {
    Constructor *inside = constructor_at(outline, open);
    inside->current = field_count(outline);
    field.key.position = field.key.name.at == NULL ? ++inside->item_count : 0;
  } else if (field.key.name.at == NULL) {
    return;
  }
  buffer_add(&outline->fields, &field, sizeof field);
}

/* Takes the innermost constructor that is open before the token, and returns the one after it. */
static size_t read_token(Outline *outline, size_t open, const SourceLexer *lexer) {
  Span token = lexer->token;
  Constructor *inside = constructor_at(outline, open);
  if (inside->current == 0 && !span_is(token, "}"))
    begin_field(outline, open, lexer);
  if (has_failed(outline))
    return 0;
  field_at(outline, inside->current)->last_line = lexer->line;

  if (span_is(token, "{")) {
    size_t index = constructor_count(outline);
    Constructor inner = {.line = lexer->line, .parent = inside->current};
    inner.outermost = open != 0 ? inside->outermost : index;
    buffer_add(&outline->constructors, &inner, sizeof inner);
    return index;
  }
  if (span_is(token, "}"))
    return field_at(outline, inside->parent)->constructor;
  inside->depth += depth_change(token);
  if (inside->depth == 0 && (span_is(token, ",") || span_is(token, ";")))
    inside->current = 0;
  return open;
}

static bool is_same_key(SourceKey one, SourceKey other) {
  if (one.name.at == NULL || other.name.at == NULL)
    return one.position != 0 && one.position == other.position;
  return span_equals(one.name, other.name);
}

/* Orders named fields so that those with one key in one table are neighbours, as written. */
static int compare_fields(const void *first, const void *second) {
  const SourceField *one = *(SourceField *const *)first;
  const SourceField *other = *(SourceField *const *)second;
  size_t length = span_length(one->key.name);
  if (one->constructor != other->constructor)
    return one->constructor < other->constructor ? -1 : 1;
  if (length != span_length(other->key.name))
    return length < span_length(other->key.name) ? -1 : 1;
  int order = memcmp(one->key.name.at, other->key.name.at, length);
  return order != 0 ? order : (one > other) - (one < other);
}

static void mark_repeated_keys(Outline *outline) {
  SourceField **named = (SourceField **)calloc(field_count(outline), sizeof(SourceField *));
  if (named == NULL) {
    outline->fields.failed = true;
    return;
  }
  size_t count = 0;
  for (size_t i = 1; i < field_count(outline); i++) {
    SourceField *field = field_at(outline, i);
    if (field->constructor != 0 && field->key.name.at != NULL)
      named[count++] = field;
  }
  qsort((void *)named, count, sizeof(SourceField *), compare_fields);
  for (size_t i = 1; i < count; i++) {
    const SourceField *before = named[i - 1];
    if (named[i]->constructor == before->constructor && is_same_key(named[i]->key, before->key))
      named[i]->earlier_line = before->line;
  }
  free((void *)named);
}

void outline_read(Outline *outline, Span source) {
  buffer_add(&outline->fields, &(SourceField){0}, sizeof(SourceField));
  buffer_add(&outline->constructors, &(Constructor){0}, sizeof(Constructor));
  SourceLexer lexer = source_lexer(source);
  size_t open = 0;
  while (!has_failed(outline) && source_next_token(&lexer))
    open = read_token(outline, open, &lexer);
  if (!has_failed(outline))
    mark_repeated_keys(outline);
}

void outline_free(Outline *outline) {
  buffer_free(&outline->fields);
  buffer_free(&outline->constructors);
}

/* Returns the constructor that a call on this line is given, or 0. */
static size_t argument_at(const Outline *outline, int64_t call_line) {
  for (size_t i = 1; i < constructor_count(outline); i++) {
    if (constructor_at(outline, i)->line == call_line)
      return i;
  }
  return 0;
}

static const SourceField *parent_of(const Outline *outline, const SourceField *field) {
  size_t parent = constructor_at(outline, field->constructor)->parent;
  return parent != 0 ? field_at(outline, parent) : NULL;
}

/* Scores a field that has the last key of the path. 0 means that it cannot be the one. */
static size_t likelihood(const Outline *outline, const SourceField *field, const SourceKey *path,
                         size_t length, size_t argument, int64_t call_line) {
  size_t matched = 1;
  const SourceField *outermost = field;
  const SourceField *parent = parent_of(outline, field);
  while (matched < length && parent != NULL &&
         is_same_key(parent->key, path[length - matched - 1])) {
    matched++;
    outermost = parent;
    parent = parent_of(outline, parent);
  }
  if (argument != 0 && outermost->constructor == argument)
    return matched == length ? IN_THE_CALL : 0;
  if (matched < length && parent != NULL)
    return 0;
  /* A position alone says too little, since every list has a first item. */
  if (matched == 1 && field->key.position != 0)
    return 0;
  size_t score = matched * EACH_KEY + (parent == NULL ? AT_THE_TOP : 0);
  return score + (field->line <= call_line ? BEFORE_THE_CALL : 0);
}

const SourceField *outline_find(const Outline *outline, const SourceKey *path, size_t length,
                                int64_t call_line) {
  size_t argument = argument_at(outline, call_line);
  const SourceField *best = NULL;
  size_t best_score = 1;
  for (; length > 0 && best == NULL; length--) {
    for (size_t i = 1; i < field_count(outline); i++) {
      const SourceField *field = field_at(outline, i);
      if (!is_same_key(field->key, path[length - 1]))
        continue;
      size_t score = likelihood(outline, field, path, length, argument, call_line);
      if (score >= best_score) {
        best = field;
        best_score = score;
      }
    }
  }
  return best;
}

const SourceField *outline_repeated_key(const Outline *outline, int64_t call_line) {
  size_t argument = argument_at(outline, call_line);
  for (size_t i = 1; i < field_count(outline); i++) {
    const SourceField *field = field_at(outline, i);
    bool is_in_call = constructor_at(outline, field->constructor)->outermost == argument;
    if (field->earlier_line != 0 && (is_in_call || call_line == OUTLINE_NO_CALL))
      return field;
  }
  return NULL;
}
