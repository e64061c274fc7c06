/* Sorts a table's trials into groups, and their values into samples. */
#ifndef TIDEMARK_SAMPLES_GROUPS_H
#define TIDEMARK_SAMPLES_GROUPS_H

#include "samples/columns.h"

#define GROUPS_TYPE "tidemark.groups"

typedef struct {
  Buffer groups, samples, trial_order, value_order;
  SampleTable table;
} Groups;

/* Pushes the groups, which keep the columns in that stack slot alive. `group_of` has a number from
   1 for each trial, or 0 for one that is left out. If it is NULL, the groups are the points. */
void groups_push_new(lua_State *L, int slot, const uint32_t *group_of);

#endif
