/* Detects a capture that is only a part of a number. A pattern that takes "5" out of "1.5e3" would
   otherwise give a wrong value, and nobody would notice. */
#ifndef TIDEMARK_SCAN_PARTIAL_NUMBER_H
#define TIDEMARK_SCAN_PARTIAL_NUMBER_H

#include "base/span.h"

/* Returns true if `capture` is only a part of a number in `line`, and widens it to the whole
   number. A sign or a comma that the pattern itself matched is a separator, and ends the number. */
bool partial_number_widen(Span line, Span match, Span *capture);

#endif
