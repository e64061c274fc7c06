#include "source/lexer.h"

static bool is_equals_sign(char c) {
  return c == '=';
}

/* Consumes a bracket such as `[==[` or `]==]`, and counts its equals signs. */
static bool take_long_bracket(Span *text, const char *bracket, size_t *level) {
  Span rest = *text;
  if (!span_take(&rest, bracket))
    return false;
  *level = span_length(span_take_while(&rest, is_equals_sign));
  if (!span_take(&rest, bracket))
    return false;
  *text = rest;
  return true;
}

static bool take_long_string(Span *text) {
  size_t opened = 0;
  if (!take_long_bracket(text, "[", &opened))
    return false;
  for (; !span_is_empty(*text); text->at++) {
    Span rest = *text;
    size_t closed = 0;
    if (take_long_bracket(&rest, "]", &closed) && closed == opened) {
      *text = rest;
      break;
    }
  }
  return true;
}

static void take_quoted_string(Span *text) {
  char quote = *text->at++;
  while (!span_is_empty(*text)) {
    char c = *text->at++;
    if (c == quote)
      return;
    if (c == '\\' && !span_is_empty(*text))
      text->at++;
  }
}

static void take_spaces_and_comments(Span *text) {
  span_take_while(text, is_space);
  while (span_take(text, "--")) {
    if (!take_long_string(text))
      span_take_until(text, "\n");
    span_take_while(text, is_space);
  }
}

static void take_token(Span *text) {
  char first = *text->at;
  if (is_name_char(first))
    span_take_while(text, is_name_char);
  else if (is_one_of(first, "\"'"))
    take_quoted_string(text);
  else if (is_one_of(first, "=~<>") && span_char(*text, 1) == '=')
    text->at += 2;
  else if (!take_long_string(text))
    text->at++;
}

SourceLexer source_lexer(Span source) {
  return (SourceLexer){.token = {source.at, source.at}, .line = 1, .end = source.end};
}

bool source_next_token(SourceLexer *lexer) {
  Span rest = {lexer->token.end, lexer->end};
  take_spaces_and_comments(&rest);
  const char *start = rest.at;
  for (const char *passed = lexer->token.at; passed < start; passed++)
    lexer->line += *passed == '\n';
  if (!span_is_empty(rest))
    take_token(&rest);
  lexer->token = (Span){start, rest.at};
  return !span_is_empty(lexer->token);
}
