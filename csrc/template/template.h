/* Cuts a text into literal parts and {{placeholders}}. */
#ifndef TIDEMARK_TEMPLATE_TEMPLATE_H
#define TIDEMARK_TEMPLATE_TEMPLATE_H

#include "base/utf8.h"

/* Literal text, and the placeholder that follows it unless the part is the last. */
typedef struct {
  Span literal;
  Span expression;
  Utf8Position position;
} Part;

/* A template points into its source, which must outlive it. */
typedef struct {
  size_t count; /* the count of placeholders; there is one more part */
  Part parts[];
} Template;

typedef struct {
  Span source;
  size_t at;
  size_t counted; /* the offset that `position` describes */
  Utf8Position position;
  const char *problem;
} TemplateReader;

TemplateReader template_reader(Span source);

/* Fills in the next part. Returns false for the last part, and for a malformed one, which also sets
   `problem`. */
bool template_read_part(TemplateReader *reader, Part *part);

#endif
