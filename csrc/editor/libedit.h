/* libedit's readline interface, found at run time so that building needs no header. */
#ifndef TIDEMARK_EDITOR_LIBEDIT_H
#define TIDEMARK_EDITOR_LIBEDIT_H

#include <stddef.h>

/* Returns a NULL-terminated array of the word's replacement and then the choices to list, or NULL
   if there is no completion. */
typedef char **Completer(const char *word, int start, int end);

typedef struct {
  char *(*readline)(const char *prompt);
  int (*add_history)(const char *entry);
  Completer **completer;
  int *completion_over;
  int *completion_suffix;
  const char **word_breaks;
  /* libedit has its own heap, so memory that passes to or from it must use these. */
  void *(*calloc)(size_t count, size_t size);
  char *(*strdup)(const char *text);
  void (*free)(void *memory);
} Libedit;

/* Loads the library on the first call. Returns NULL if it is not installed. */
const Libedit *libedit_load(void);

#endif
