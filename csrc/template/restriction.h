/* Decides which values are safe in the places where quoting does not protect them. */
#ifndef TIDEMARK_TEMPLATE_RESTRICTION_H
#define TIDEMARK_TEMPLATE_RESTRICTION_H

#include "template/shell.h"

#define ASSIGN_FIRST "assign it first, as in v={{...}}, and use $v there"

/* Returns true if the value is safe without quotes, between the script so far and what follows. */
bool restriction_allows(Restriction restriction, Span before, Span value, Span after);

/* Returns a message that says why a value was refused, and what to write instead. */
const char *restriction_message(Restriction restriction);

/* Returns true if bash would take the value for the descriptor of a redirection, as in `2>`. */
bool becomes_descriptor(Span value, Span after);

#endif
