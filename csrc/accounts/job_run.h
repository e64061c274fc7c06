/* Decodes a row of sacct into one run of a job. A job that was requeued has several runs. */
#ifndef TIDEMARK_ACCOUNTS_JOB_RUN_H
#define TIDEMARK_ACCOUNTS_JOB_RUN_H

#include "accounts/dump.h"
#include "formats/timestamp.h"

typedef struct {
  bool has_run;            /* false for a step or a job that never started; ignore the rest then */
  Span component;          /* the id as it is written */
  Span job;                /* the id without a heterogeneous job's component */
  bool is_later_component; /* a component other than the first */
  bool may_run_again;      /* it ended in a state after which Slurm may run it again */
  bool is_running;
  int64_t start; /* 0 if the dump has no such column */
  int64_t end;
  int64_t seconds; /* without the time for which it was suspended */
} JobRun;

Fault job_run_read(const Row *row, const Layout *layout, ZoneCache *zone, JobRun *run);

#endif
