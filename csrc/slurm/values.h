/* Lua values that both the single parsers and the job rows give. */
#ifndef TIDEMARK_SLURM_VALUES_H
#define TIDEMARK_SLURM_VALUES_H

#include "base/binding.h"

/* Pushes an integer if the seconds are whole. */
void values_push_seconds(lua_State *L, double seconds);

/* Pushes the list of the names that `hostlist_expand` has added. */
void values_push_hosts(lua_State *L, const Buffer *names);

/* Pushes a text in quotes for a message. A long one is cut between two UTF-8 characters. */
const char *values_push_quote(lua_State *L, Span text);

/* Returns `nil, "row NUMBER FAULT: 'ROW'"`. */
int values_reject_row(lua_State *L, lua_Integer number, Span row, Fault fault);

#endif
