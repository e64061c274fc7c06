/* Finds what stands beside a captured number and may belong to it: the "1m" of "1m23.45s", a minus,
   more groups of digits. partial_number.h has the cases in which there is no doubt. */
#ifndef TIDEMARK_SCAN_NEIGHBOURS_H
#define TIDEMARK_SCAN_NEIGHBOURS_H

#include "base/span.h"

typedef struct {
  Span joint;     /* what joins it to the capture, such as "m" or "-"; empty if there is none */
  bool is_likely; /* as in "1m23s", whereas "1:23" or "1_000" may well be two numbers */
} Neighbour;

enum { BEFORE, AFTER, SIDES };

typedef struct {
  Neighbour sides[SIDES];
  Span whole; /* the capture with its neighbours */
} Neighbours;

/* Returns true if a quick look shows that nothing beside the capture can belong to its number, here
   or in partial_number.h. That is so for most numbers, such as the one in "rate: 1.5 GB/s". */
bool neighbours_are_absent(Span line, Span capture);

/* Returns false if there are none. Zeros that change no value, as in "0m23s", are none. */
bool neighbours_find(Span line, Span capture, Neighbours *found);

#endif
