/* The fields of a job: how squeue and sacct spell each, and how its text becomes a Lua value. */
#ifndef TIDEMARK_SLURM_JOB_ROW_H
#define TIDEMARK_SLURM_JOB_ROW_H

#include "base/binding.h"

typedef enum { SQUEUE, SACCT, JOB_PROGRAMS } JobProgram;

typedef enum {
  TEXT_OF_SLURM,   /* Slurm wrote it, so it never starts with a newline */
  TEXT_OF_COMMENT, /* it may hold anything but the delimiter */
  TEXT_OF_NAME,    /* it may hold the delimiter too, so it is the last column */
} TextKind;

/* Pushes the value of a field from its cells, or returns false if the job has no such value.
   `scratch` is empty, and is the decoder's to use. */
typedef bool (*Decoder)(lua_State *L, const Span *cells, Buffer *scratch);

enum { MOST_COLUMNS_PER_FIELD = 2, MOST_JOB_FIELDS = 32 };

typedef struct {
  const char *columns[MOST_COLUMNS_PER_FIELD]; /* none if the program lacks the field */
  Decoder decode;
} Spelling;

typedef struct {
  const char *key;
  TextKind kind;
  Spelling in[JOB_PROGRAMS];
} JobField;

/* The table ends with a field that has no key. The first two fields are the id and the state,
   which every row has. The id has no decoder, since one cell of it can stand for many rows. */
extern const JobField job_fields[];

enum { FIELDS_OF_EVERY_ROW = 2 };

#endif
