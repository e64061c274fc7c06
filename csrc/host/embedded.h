/* The files inside the executable; Lua files are bytecode. tools/embed.c writes the definitions. */
#ifndef TIDEMARK_HOST_EMBEDDED_H
#define TIDEMARK_HOST_EMBEDDED_H

#include <stddef.h>

typedef struct {
  const char *path; /* as in the repository */
  const unsigned char *code;
  size_t length;
} EmbeddedFile;

/* The files are sorted by their paths. */
extern const EmbeddedFile embedded_files[];
extern const size_t embedded_file_count;

#endif
