/* Fills a template with values. types/tidemark/core/template.lua describes the modes. */
#ifndef TIDEMARK_TEMPLATE_RENDER_H
#define TIDEMARK_TEMPLATE_RENDER_H

#include "template/template.h"

typedef enum { MODE_TEXT, MODE_WORD, MODE_WORDS, MODE_SCRIPT } Mode;
typedef enum { VALUE_TEXT, VALUE_LIST, VALUE_CODE, VALUE_VARIABLE } ValueKind;

typedef struct {
  ValueKind kind;
  bool split;
  Span text; /* for a list, its items joined by spaces; for a variable, its name */
  const Span *items;
  size_t count;
} Value;

typedef struct {
  const char *message; /* NULL if nothing was refused */
  size_t placeholder;  /* counted from 1; 0 for the literal text */
} Refusal;

Refusal render(const Template *template, Mode mode, const Value *values, Buffer *out);

/* The part of `render` for MODE_SCRIPT. It expects no NUL bytes. */
Refusal render_script(const Template *template, const Value *values, Buffer *out);

#endif
