/* A pattern that takes "5" out of "1.5e3" would give a wrong value, and nobody would notice. */
#ifndef TIDEMARK_SCAN_FRAGMENT_H
#define TIDEMARK_SCAN_FRAGMENT_H

#include "base/span.h"

/* True if `capture` is only a part of a number in `line`; it is then widened to all of it.
   A sign or a comma that is within `match` was meant as a separator, and ends the number. */
bool fragment_widen(Span line, Span match, Span *capture);

#endif
