/* Lua values that several of the decoders give. */
#ifndef TIDEMARK_SLURM_VALUES_H
#define TIDEMARK_SLURM_VALUES_H

#include "base/binding.h"

/* Sets a field of the table on top of the stack. */
void values_set_unless_empty(lua_State *L, const char *key, Span text);

/* Pushes one string of the three parts. The text may hold NUL bytes. */
void values_push_between(lua_State *L, const char *before, Span text, const char *after);

/* Pushes the text in lower case. The result is valid while that stays on the stack. */
Span values_push_lower(lua_State *L, Span text);

/* Pushes what `tonumber` gives for the text, and returns false if that is nil. */
bool values_push_number(lua_State *L, Span text);

/* Pushes an integer if the seconds are whole. */
void values_push_seconds(lua_State *L, double seconds);

/* Pushes the list of the names that `hostlist_expand` has added. */
void values_push_hosts(lua_State *L, const Buffer *names);

/* Pushes a text in quotes for a message. A long one is cut between two UTF-8 characters. */
const char *values_push_quote(lua_State *L, Span text);

/* Returns `nil, "row NUMBER FAULT: 'ROW'"`. */
int values_reject_row(lua_State *L, lua_Integer number, Span row, Fault fault);

/* Fills the table on top of the stack from the fields of one of scontrol's records. Returns the key
   that cannot be read, if there is one. */
typedef const char *(*RecordDecoder)(lua_State *L, const Buffer *record);

/* Returns a list with a table for each record that has `name_key`, or `nil, message`. */
int values_push_records(lua_State *L, Span text, const char *name_key, RecordDecoder fill);

#endif
