/* Loads embedded files on demand, so that a command pays only for what it uses. */
#ifndef TIDEMARK_HOST_LOADER_H
#define TIDEMARK_HOST_LOADER_H

#include <lua.h>
#include <stdbool.h>

/* Pushes the file as a function. Returns false, and pushes nothing, if it is not embedded. */
bool loader_push_chunk(lua_State *L, const char *path);

/* A Lua function that returns the bytes of the embedded file at a path, or nil. */
int loader_read(lua_State *L);

/* Makes `require` prefer the embedded modules to any on disk. */
void loader_install(lua_State *L);

#endif
