/* Lays samples out as the rows of a table: one for each group, and for each key in that group. */
#ifndef TIDEMARK_SAMPLES_ROWS_H
#define TIDEMARK_SAMPLES_ROWS_H

#include <lua.h>

int table_rows(lua_State *L);

#endif
