/* What may stand where quoting cannot be relied on. */
#ifndef TIDEMARK_TEMPLATE_HAZARD_H
#define TIDEMARK_TEMPLATE_HAZARD_H

#include "template/shell.h"

#define ASSIGN_FIRST "assign it first, as in v={{...}}, and use $v there"

/* Whether the value can stand unquoted between the script so far and what follows. */
bool hazard_admits(Hazard hazard, Span before, Span value, Span after);

/* Why a value was refused, and what to write instead. */
const char *hazard_message(Hazard hazard);

/* Whether a number that ends with this value would name the descriptor of a redirection. */
bool becomes_descriptor(Span value, Span after);

#endif
