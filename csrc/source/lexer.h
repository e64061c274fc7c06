/* Splits Lua source into tokens, as far as is needed to find the fields of tables in it. A token is
   a run of name characters, a string, a comparison that ends in `=`, or any other single byte.
   No text is refused: a string or a comment that is left open ends with the source. */
#ifndef TIDEMARK_SOURCE_LEXER_H
#define TIDEMARK_SOURCE_LEXER_H

#include "base/span.h"

typedef struct {
  Span token;
  int64_t line; /* The token begins on this line. */
  const char *end;
} SourceLexer;

/* Returns a lexer that stands before the first token. */
SourceLexer source_lexer(Span source);

/* Moves to the next token that is no comment. At the end it returns false, with an empty token. */
bool source_next_token(SourceLexer *lexer);

#endif
