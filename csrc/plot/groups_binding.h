/* Tells plotted values apart by their coordinates, which each has in its field `at`. */
#ifndef TIDEMARK_PLOT_GROUPS_BINDING_H
#define TIDEMARK_PLOT_GROUPS_BINDING_H

#include <lua.h>

int plot_dimensions(lua_State *L);
int plot_group(lua_State *L);

#endif
