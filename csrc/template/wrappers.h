/* Finds what a simple command really runs: the command after a wrapper such as `env` or `timeout`,
   and the script that `eval`, `trap` or `bash -c` is given. */
#ifndef TIDEMARK_TEMPLATE_WRAPPERS_H
#define TIDEMARK_TEMPLATE_WRAPPERS_H

#include "base/span.h"

/* The words of a simple command. */
typedef struct {
  Span *at;
  Span *end;
} Words;

/* Returns the words after any wrappers, and takes the folder off the first of them. There are none
   if a wrapper runs nothing, or runs its command outside the job. */
Words wrappers_skip(Words command);

/* Returns false unless the command runs a script that it gets as arguments. Otherwise the script is
   the words in `script`, joined by spaces. */
bool wrappers_find_script(Words command, Words *script);

#endif
