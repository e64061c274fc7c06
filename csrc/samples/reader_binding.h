#ifndef TIDEMARK_SAMPLES_READER_BINDING_H
#define TIDEMARK_SAMPLES_READER_BINDING_H

#include <lua.h>

int samples_reader(lua_State *L);

#endif
