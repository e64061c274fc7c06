/* A byte buffer that grows. Once memory has run out, `failed` stays set and nothing more is added,
   so a caller needs to check only once, at the end. */
#ifndef TIDEMARK_BASE_BUFFER_H
#define TIDEMARK_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

/* All zeros is an empty buffer. The data is not NUL-terminated. */
typedef struct {
  char *data;
  size_t length;
  size_t capacity;
  bool failed;
} Buffer;

/* Makes room for `extra` more bytes. Returns where they go, or NULL if memory ran out. */
char *buffer_reserve(Buffer *buffer, size_t extra);
void buffer_add(Buffer *buffer, const void *bytes, size_t length);
void buffer_add_text(Buffer *buffer, const char *text);
void buffer_add_char(Buffer *buffer, char c);
void buffer_free(Buffer *buffer);

#endif
