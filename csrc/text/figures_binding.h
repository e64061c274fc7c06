/* Writes the measured numbers of a table, which may have 100,000 rows. */
#ifndef TIDEMARK_TEXT_FIGURES_BINDING_H
#define TIDEMARK_TEXT_FIGURES_BINDING_H

#include <lua.h>

int text_number(lua_State *L);
int text_pad_remarks(lua_State *L);

#endif
