#ifndef TIDEMARK_HISTORY_SUMMARIZE_BINDING_H
#define TIDEMARK_HISTORY_SUMMARIZE_BINDING_H

#include <lua.h>

int history_summarize(lua_State *L);

#endif
