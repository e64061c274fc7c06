#include "formats/json_binding.h"

#include "base/binding.h"
#include "core.h"

static int json_array(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  if (lua_getmetatable(L, 1))
    luaL_argcheck(L, lua_rawequal(L, -1, JSON_ARRAY_METATABLE), 1,
                  "the list has its own metatable");
  lua_settop(L, 1);
  lua_pushvalue(L, JSON_ARRAY_METATABLE);
  lua_setmetatable(L, 1);
  return 1;
}

static int json_mapped(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, 2, LUA_TFUNCTION);
  lua_createtable(L, 2, 0);
  lua_pushvalue(L, 1);
  lua_rawseti(L, -2, JSON_MAPPED_LIST);
  lua_pushvalue(L, 2);
  lua_rawseti(L, -2, JSON_MAPPED_FUNCTION);
  lua_pushvalue(L, JSON_MAPPED_METATABLE);
  lua_setmetatable(L, -2);
  return 1;
}

/* Copies all members into the table on top of the stack. */
static void copy_members(lua_State *L, int table) {
  for (lua_pushnil(L); lua_next(L, table);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -4);
  }
}

/* This is in C because Lua cannot create a table at its final size, and would rehash the copy each
   time that it doubles. */
static int json_filled(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_createtable(L, 0, (int)(binding_count_keys(L, 1) + binding_count_keys(L, 2)));
  copy_members(L, 2);
  copy_members(L, 1);
  return 1;
}

int open_json(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"array", json_array},
      {"decode", json_decode},
      {"decode_lines", json_decode_lines},
      {"decode_output", json_decode_output},
      {"documents", json_documents},
      {"encode", json_encode},
      {"filled", json_filled},
      {"mapped", json_mapped},
      {NULL, NULL},
  };
  lua_newtable(L);
  luaL_newmetatable(L, "tidemark.array");
  luaL_newmetatable(L, "tidemark.mapped");
  luaL_setfuncs(L, functions, 2);
  lua_pushlightuserdata(L, NULL);
  lua_setfield(L, -2, "null");
  return 1;
}
