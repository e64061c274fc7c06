/* Critical values. `tail` is the chance of exceeding the value on one side, between 0 and 0.5. */
#ifndef TIDEMARK_STATS_CRITICAL_H
#define TIDEMARK_STATS_CRITICAL_H

#include <stddef.h>

double critical_normal(double tail);

double critical_student(double tail, double degrees);

/* Returns the largest k for which the k-th smallest of `count` values lies above the true median
   with a chance of at most `tail`, or 0 if there is no such k. */
size_t critical_sign_rank(double tail, size_t count);

/* Does the same for the differences of all pairs from two samples, compared with the true shift. It
   uses the distribution of Mann and Whitney's U. */
size_t critical_pair_rank(double tail, size_t first_count, size_t second_count);

#endif
