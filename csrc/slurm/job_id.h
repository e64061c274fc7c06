/* Reads job ids such as `7`, `7_[2-9%2]`, `7+1` and `7_3.batch`. */
#ifndef TIDEMARK_SLURM_JOB_ID_H
#define TIDEMARK_SLURM_JOB_ID_H

#include "base/buffer.h"
#include "base/span.h"

/* This is the highest MaxArraySize that Slurm allows. */
enum { JOB_ID_MOST_ELEMENTS = 4000001 };

typedef struct {
  Span job;
  int64_t component; /* -1 if the job is not heterogeneous */
  Span step;         /* empty for the job itself */
} JobId;

/* Adds an int64_t to `elements` for each element of an array.
   `id->job` holds the leading digits even after a fault. */
Fault job_id_parse(Span text, JobId *id, Buffer *elements);

#endif
