/* Finds the points in the text of plan.json, without decoding them. Points are of one kind if they
   differ only in `id`, `params` and `digest`. */
#ifndef TIDEMARK_SAMPLES_PLAN_POINTS_H
#define TIDEMARK_SAMPLES_PLAN_POINTS_H

#include "samples/columns.h"

/* The places are in the plan's text. */
typedef struct {
  TableText id, params;
  uint32_t kind;
} PlanPoint;

typedef struct {
  Buffer points;
  Buffer outline; /* the plan, with only the first point of each kind */
  Texts kinds, ids;
  Buffer scratch;
} PlanPoints;

/* Returns false if the plan is damaged or unusual. A NUL must follow the text. */
bool plan_points_read(lua_State *L, PlanPoints *plan, Span text);

void plan_points_free(PlanPoints *plan);

#endif
