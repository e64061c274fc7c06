/* Finds the fewest parts whose faults explain the slow and the failed groups. */
#ifndef TIDEMARK_DIAGNOSE_CAUSES_H
#define TIDEMARK_DIAGNOSE_CAUSES_H

#include "diagnose/evidence.h"

typedef enum {
  STANDING_SOUND,
  STANDING_SUSPECT,      /* it is to be measured again */
  STANDING_UNREPRODUCED, /* it stood out beyond chance, but not when it was measured again */
  STANDING_CONFIRMED,
} Standing;

typedef struct {
  Evidence evidence;
  Standing standing;
  double odds; /* the logarithm, with all parts of its kind together as likely as another kind */
} Cause;

typedef struct {
  Cause *items; /* the likeliest first */
  size_t count;
} Causes;

/* Afterwards the rankings hold only the groups that none of the causes affects. */
Causes causes_find(Workspace *workspace);

#endif
