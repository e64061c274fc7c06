/* Tests a node's features against the expression of sbatch's --constraint. */
#ifndef TIDEMARK_SLURM_CONSTRAINT_H
#define TIDEMARK_SLURM_CONSTRAINT_H

#include "base/span.h"

/* No node satisfies a constraint that is nested deeper than this. */
enum { CONSTRAINT_MOST_LEVELS = 100 };

bool constraint_holds(Span constraint, const Span *features, size_t count);

#endif
