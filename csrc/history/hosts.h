/* Finds the hosts on which a series is off while it is not on others. */
#ifndef TIDEMARK_HISTORY_HOSTS_H
#define TIDEMARK_HISTORY_HOSTS_H

#include "history/finding.h"

/* Appends a change for each such host, and takes its observations out. Their values are levels.
   Returns how many are left. `scratch` has room for two numbers for each observation, and `jumps`
   for a count for each host. */
size_t hosts_take_out(Judging judging, const History *history, Observation *observations,
                      size_t count, double *scratch, uint8_t *jumps);

#endif
