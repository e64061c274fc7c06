/* Reads times, sizes and counts as Slurm writes them. */
#ifndef TIDEMARK_SLURM_QUANTITY_H
#define TIDEMARK_SLURM_QUANTITY_H

#include "base/span.h"

/* The two parts are kept separate so that a large whole number stays exact. */
typedef struct {
  int64_t whole;
  double fraction;
} Quantity;

/* The seconds are INFINITY for a word that means no limit. */
Fault quantity_duration(Span text, double *seconds);

/* A number without a unit is MiB. The result has no fraction. */
Fault quantity_size(Span text, Quantity *bytes);

/* A number without a unit is not scaled. K, M and so on are powers of 1024, as in a size. */
Fault quantity_count(Span text, Quantity *count);

#endif
