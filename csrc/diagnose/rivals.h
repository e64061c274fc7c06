/* Tells apart the parts that could explain the same slow groups. Each function looks at the groups
   of the part that was weighed last. */
#ifndef TIDEMARK_DIAGNOSE_RIVALS_H
#define TIDEMARK_DIAGNOSE_RIVALS_H

#include "diagnose/evidence.h"

typedef struct {
  size_t host, groups, slow;
} Tally;

/* `tallies` has room for twice the hosts. Its first half is zero before and after each call. */

/* Lists the hosts that are in nearly all of a node's slow groups, including the node itself. */
size_t rivals_companions(const Workspace *workspace, Tally *tallies, size_t *hosts);

/* Returns the logarithm of the odds that some of its nodes are at fault, and not the switch. */
double rivals_odds_of_nodes(Workspace *workspace, Tally *tallies, Range range);

/* Tells whether each end of a link has done well so often without the others that it is unlikely to
   have a fault of its own that comes and goes. */
bool rivals_are_ends_sound(const Survey *survey, const Evidence *link);

#endif
