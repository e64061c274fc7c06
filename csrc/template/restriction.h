/* What may stand where quoting cannot be relied on. */
#ifndef TIDEMARK_TEMPLATE_RESTRICTION_H
#define TIDEMARK_TEMPLATE_RESTRICTION_H

#include "template/shell.h"

#define ASSIGN_FIRST "assign it first, as in v={{...}}, and use $v there"

/* Whether the value can stand unquoted between the script so far and what follows. */
bool restriction_allows(Restriction restriction, Span before, Span value, Span after);

/* Why a value was refused, and what to write instead. */
const char *restriction_message(Restriction restriction);

/* Whether a number that ends with this value would name the descriptor of a redirection. */
bool becomes_descriptor(Span value, Span after);

#endif
