/* The file operations that neither Lua nor LuaFileSystem has. */
#ifndef TIDEMARK_SYSTEM_FILES_H
#define TIDEMARK_SYSTEM_FILES_H

#include <lauxlib.h>

extern const luaL_Reg file_functions[];

#endif
