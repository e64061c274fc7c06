#include "plot/groups_binding.h"

#include <math.h>

#include "base/binding.h"
#include "formats/number_text.h"

enum { ITEMS = 1, NAMES = 2 };

/* Pushes the item and then its coordinates. Returns false, and pushes nothing, after the last. */
static bool push_item(lua_State *L, lua_Integer index) {
  if (lua_rawgeti(L, ITEMS, index) == LUA_TNIL) {
    lua_pop(L, 1);
    return false;
  }
  luaL_argexpected(L, lua_getfield(L, -1, "at") == LUA_TTABLE, ITEMS, "list of located items");
  return true;
}

int plot_dimensions(lua_State *L) {
  enum { AGREEING = 2, FIRST_ITEM, FIRST, ITEM, PLACE, NAME, VALUE };
  luaL_checktype(L, ITEMS, LUA_TTABLE);
  lua_settop(L, ITEMS);
  lua_newtable(L);
  if (!push_item(L, 1))
    return 1;
  for (lua_Integer index = 1; push_item(L, index); index++) {
    for (lua_pushnil(L); lua_next(L, PLACE); lua_settop(L, NAME)) {
      lua_pushvalue(L, NAME);
      lua_pushvalue(L, NAME);
      lua_rawget(L, AGREEING);
      lua_Integer count = lua_tointeger(L, -1);
      lua_pushvalue(L, NAME);
      lua_rawget(L, FIRST);
      count += lua_rawequal(L, -1, VALUE);
      lua_pop(L, 2);
      lua_pushinteger(L, count);
      lua_rawset(L, AGREEING);
    }
    lua_settop(L, FIRST);
  }
  lua_settop(L, AGREEING);
  return 1;
}

/* Adds the value on top of the stack. 16 and "16" are added alike, since they are shown alike. */
static void add_coordinate(lua_State *L, Buffer *key) {
  size_t start = key->length;
  if (lua_isinteger(L, -1))
    number_write_integer(key, lua_tointeger(L, -1));
  else if (lua_type(L, -1) == LUA_TNUMBER && isfinite(lua_tonumber(L, -1)))
    number_write_float(key, lua_tonumber(L, -1));
  else if (lua_isstring(L, -1))
    buffer_add_span(key, binding_check_span(L, -1));
  uint32_t length = lua_isnil(L, -1) ? UINT32_MAX : (uint32_t)(key->length - start);
  buffer_add(key, &length, sizeof length);
}

int plot_group(lua_State *L) {
  enum { KEY_BUFFER = 3, BY_KEY, GROUPS, ITEM, PLACE, KEY };
  luaL_checktype(L, ITEMS, LUA_TTABLE);
  luaL_checktype(L, NAMES, LUA_TTABLE);
  lua_settop(L, NAMES);
  Buffer *key = binding_new_buffer(L);
  lua_newtable(L);
  lua_newtable(L);
  for (lua_Integer index = 1; push_item(L, index); index++) {
    key->length = 0;
    for (lua_Integer name = 1; lua_rawgeti(L, NAMES, name) != LUA_TNIL; name++) {
      lua_rawget(L, PLACE);
      add_coordinate(L, key);
      lua_pop(L, 1);
    }
    lua_pop(L, 1);
    binding_push_buffer(L, key);
    lua_pushvalue(L, KEY);
    if (lua_rawget(L, BY_KEY) == LUA_TNIL) {
      lua_newtable(L);
      lua_pushvalue(L, KEY);
      lua_pushvalue(L, -2);
      lua_rawset(L, BY_KEY);
      lua_pushvalue(L, -1);
      binding_append(L, GROUPS);
    }
    lua_pushvalue(L, ITEM);
    binding_append(L, lua_gettop(L) - 1);
    lua_settop(L, GROUPS);
  }
  return 1;
}
