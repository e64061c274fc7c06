/* What several estimates of variance say about each other. Their true variances are taken to come
   from one scaled inverse chi-squared distribution, whose parameters are fitted. */
#ifndef TIDEMARK_STATS_PRIOR_H
#define TIDEMARK_STATS_PRIOR_H

#include <stddef.h>

typedef struct {
  double value;
  double degrees; /* of freedom */
} Variance;

/* Returns the usual variance, with as many degrees as the estimates' likeness proves, which may be
   none. The estimates must be positive and finite, and are reordered. */
Variance prior_fit(Variance *estimates, size_t count);

/* Returns the mean of both, weighted by their degrees. An estimate that is 0, or too large to be
   like the others, is returned as it is. */
Variance prior_moderate(Variance prior, Variance estimate);

#endif
