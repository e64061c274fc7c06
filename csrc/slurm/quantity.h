/* Times, sizes and counts. */
#ifndef TIDEMARK_SLURM_QUANTITY_H
#define TIDEMARK_SLURM_QUANTITY_H

#include "base/span.h"

/* The parts are apart so that a large whole number stays exact. */
typedef struct {
  int64_t whole;
  double fraction;
} Quantity;

/* INFINITY for no limit. */
Fault quantity_duration(Span text, double *seconds);

/* A bare number is MiB. The result is whole. */
Fault quantity_size(Span text, Quantity *bytes);

/* A bare number is itself; K, M and so on are powers of 1024 here too. */
Fault quantity_count(Span text, Quantity *count);

#endif
