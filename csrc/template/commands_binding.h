/* The functions of core.template that say what a bash script runs. */
#ifndef TIDEMARK_TEMPLATE_COMMANDS_BINDING_H
#define TIDEMARK_TEMPLATE_COMMANDS_BINDING_H

#include <lua.h>

int templates_commands(lua_State *L);
int templates_programs(lua_State *L);

#endif
