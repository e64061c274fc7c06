/* Measures causes and hosts against the groups that no cause affects. */
#ifndef TIDEMARK_DIAGNOSE_EFFECT_H
#define TIDEMARK_DIAGNOSE_EFFECT_H

#include "diagnose/causes.h"

typedef struct {
  size_t groups, slow, failed; /* `slow` does not include `failed` */
  bool is_intermittent;        /* `loss` is then that of the slow groups alone */
  bool spares_small_groups;
  double loss, margin; /* of score, and half of its 95% interval; NAN where not known */
} Effect;

Effect effect_of(Workspace *workspace, const Cause *cause);

/* Returns, for each host, how many of its groups did well. */
size_t *effect_count_fine(const Survey *survey);

/* Tells whether its groups of some size never did well, and no cause explains that. Several faults
   in large groups can leave so few good ones that none of them stands out. */
bool effect_is_always_slow(const Host *host, const Reference references[KIND_COUNT]);

#endif
