/* The functions of core.json. Their upvalues are the metatables of arrays and of `mapped` lists. */
#ifndef TIDEMARK_FORMATS_JSON_BINDING_H
#define TIDEMARK_FORMATS_JSON_BINDING_H

#include <lua.h>

#define JSON_ARRAY_METATABLE lua_upvalueindex(1)
#define JSON_MAPPED_METATABLE lua_upvalueindex(2)

enum { JSON_MAX_DEPTH = 200 };

/* The indexes in the table that `mapped` returns. */
enum { JSON_MAPPED_LIST = 1, JSON_MAPPED_FUNCTION = 2 };

int json_decode(lua_State *L);
int json_decode_output(lua_State *L);
int json_decode_lines(lua_State *L);
int json_documents(lua_State *L);
int json_encode(lua_State *L);

#endif
