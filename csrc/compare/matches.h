/* Matches the samples of two runs, and keeps a copy of their values. */
#ifndef TIDEMARK_COMPARE_MATCHES_H
#define TIDEMARK_COMPARE_MATCHES_H

#include "samples/columns.h"

enum { BASE, NEW, SIDES };

/* Series and groups count from 1 here, as in Lua. */
enum { WALL_TIME = 0, NO_GROUP = 0 };

typedef struct {
  uint32_t series, required; /* as in a TableSample, or WALL_TIME */
  uint32_t first_value;
  uint32_t count : 31; /* 0 if this run has no such sample */
  uint32_t is_integer : 1;
} MatchSide;

typedef struct {
  uint32_t groups[SIDES];
  MatchSide sides[SIDES];
} Match;

typedef struct {
  Buffer matches;
  Buffer values;  /* doubles, sorted within each sample */
  Texts names;    /* each with its key */
  Buffer waiting; /* by name, one more than the match that has only the base's sample of it */
  Buffer scratch;
} Matches;

/* Adds a match for each metric and key of two groups: those of the base, then what is new. A group
   without metrics has its trials' time as its one sample. Raises if memory runs out. */
void matches_add(lua_State *L, Matches *out, const SampleTable tables[SIDES],
                 const uint32_t groups[SIDES]);

void matches_free(Matches *matches);

#endif
