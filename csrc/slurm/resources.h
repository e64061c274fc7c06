/* Reads lists of trackable resources (TRES) and generic ones (GRES). */
#ifndef TIDEMARK_SLURM_RESOURCES_H
#define TIDEMARK_SLURM_RESOURCES_H

#include "slurm/quantity.h"

typedef struct {
  Span name;
  Span type; /* of a GRES; empty if it has none */
  Quantity count;
} Resource;

/* Each function consumes one item of a list, and the comma after it. */
Fault resources_take_tres(Span *list, Resource *tres);
Fault resources_take_gres(Span *list, Resource *gres);

#endif
