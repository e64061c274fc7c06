/* What a plan does for each point of its matrix: combining the axes, and working out the id. */
#include "base/binding.h"
#include "core.h"
#include "formats/number_text.h"
#include "system/sha256.h"

enum { ID_LENGTH = 12 };

enum { NAMES = 1, CHOICES, POSITIONS };

/* The positions count like the digits of a number. One more digit, in front, marks the end. */
static int next_combination(lua_State *L) {
  lua_Integer *positions = lua_touserdata(L, lua_upvalueindex(POSITIONS));
  int count = (int)(lua_rawlen(L, lua_upvalueindex(POSITIONS)) / sizeof *positions) - 1;
  if (positions[0] > 0)
    return 0;
  lua_settop(L, 0);
  lua_createtable(L, 0, count);
  bool carries = true;
  for (int axis = count; axis >= 1; axis--) {
    lua_rawgeti(L, lua_upvalueindex(CHOICES), axis);
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_rawgeti(L, lua_upvalueindex(NAMES), axis);
    if (lua_rawgeti(L, 2, positions[axis] + 1) == LUA_TNIL)
      return 0;
    lua_rawset(L, 1);
    if (carries) {
      carries = lua_rawgeti(L, 2, positions[axis] + 2) == LUA_TNIL;
      positions[axis] = carries ? 0 : positions[axis] + 1;
    }
    lua_settop(L, 1);
  }
  positions[0] = carries;
  return 1;
}

static int matrix_combinations(lua_State *L) {
  luaL_checktype(L, NAMES, LUA_TTABLE);
  luaL_checktype(L, CHOICES, LUA_TTABLE);
  lua_settop(L, CHOICES);
  size_t size = (lua_rawlen(L, NAMES) + 1) * sizeof(lua_Integer);
  memset(lua_newuserdatauv(L, size, 0), 0, size);
  lua_pushcclosure(L, next_combination, POSITIONS);
  return 1;
}

static void add_counted(Buffer *out, Span text) {
  number_write_integer(out, (int64_t)span_length(text));
  buffer_add_char(out, ':');
  buffer_add_span(out, text);
}

static void add_integer(Buffer *out, lua_Integer integer) {
  int64_t length = integer <= 0;
  for (lua_Integer rest = integer; rest != 0; rest /= 10)
    length++;
  number_write_integer(out, length);
  buffer_add_char(out, ':');
  number_write_integer(out, integer);
}

/* This spells strings and integers as `text.canonical` does, and leaves the rest to that. The
   buffer is reused, which is safe because spelling a value works out no id. */
static int matrix_id(lua_State *L) {
  enum { GIVEN = 1, ORDER, SPELLED, NODES };
  luaL_checktype(L, GIVEN, LUA_TTABLE);
  luaL_checktype(L, ORDER, LUA_TTABLE);
  Span nodes = binding_check_span(L, NODES);
  Buffer *out = lua_touserdata(L, lua_upvalueindex(1));
  out->length = 0;
  out->failed = false;
  buffer_add_char(out, '{');
  for (lua_Integer i = 1; lua_rawgeti(L, ORDER, i) == LUA_TSTRING; i++, lua_settop(L, NODES)) {
    add_counted(out, binding_check_span(L, -1));
    if (lua_rawget(L, GIVEN) == LUA_TSTRING) {
      add_counted(out, binding_check_span(L, -1));
    } else if (lua_isinteger(L, -1)) {
      add_integer(out, lua_tointeger(L, -1));
    } else {
      lua_gettable(L, SPELLED);
      buffer_add_span(out, binding_check_span(L, -1));
    }
  }
  luaL_argcheck(L, lua_isnil(L, -1), ORDER, "a name is not a string");
  buffer_add_char(out, '}');
  buffer_add_span(out, nodes);
  binding_check_memory(L, out);
  char hex[SHA256_HEX_LENGTH];
  sha256_hex(out->data, out->length, hex);
  lua_pushlstring(L, hex, ID_LENGTH);
  return 1;
}

int open_matrix(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"combinations", matrix_combinations},
      {"id", matrix_id},
      {NULL, NULL},
  };
  luaL_newlibtable(L, functions);
  binding_new_lasting_buffer(L);
  luaL_setfuncs(L, functions, 1);
  binding_set_integer(L, "ID_LENGTH", ID_LENGTH);
  return 1;
}
