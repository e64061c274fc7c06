#include "base/binding.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define BUFFER_TYPE "tidemark.buffer"
#define NAMED(error)                                                                               \
  { error, #error }

static const struct {
  int error;
  const char *name;
} error_names[] = {
    NAMED(E2BIG),   NAMED(EACCES), NAMED(EAGAIN), NAMED(EDQUOT),  NAMED(EEXIST), NAMED(EFBIG),
    NAMED(EISDIR),  NAMED(EMFILE), NAMED(ENOENT), NAMED(ENOEXEC), NAMED(ENOMEM), NAMED(ENOSPC),
    NAMED(ENOTDIR), NAMED(EPERM),  NAMED(EROFS),  NAMED(ESRCH),   NAMED(ESTALE), NAMED(ENOTEMPTY),
};

static const char *error_name(int error) {
  for (size_t i = 0; i < sizeof error_names / sizeof *error_names; i++) {
    if (error_names[i].error == error)
      return error_names[i].name;
  }
  return "EIO";
}

int binding_fail(lua_State *L, const char *subject, int error) {
  luaL_pushfail(L);
  lua_pushfstring(L, "%s: %s", subject, strerror(error));
  lua_pushstring(L, error_name(error));
  return 3;
}

const char *binding_check_text(lua_State *L, int index) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, index, &length);
  if (strlen(text) != length)
    luaL_error(L, "'%s...' holds a NUL byte", text);
  return text;
}

void binding_define_type(lua_State *L, const char *name, const luaL_Reg *methods,
                         lua_CFunction release) {
  bool defined = luaL_getmetatable(L, name) != LUA_TNIL;
  lua_pop(L, 1);
  if (defined)
    return;
  lua_newtable(L);
  lua_pushstring(L, name);
  lua_setfield(L, -2, "__name");
  if (methods != NULL) {
    lua_newtable(L);
    luaL_setfuncs(L, methods, 0);
    lua_setfield(L, -2, "__index");
  }
  lua_pushcfunction(L, release);
  lua_setfield(L, -2, "__gc");
  lua_pushcfunction(L, release);
  lua_setfield(L, -2, "__close");
  /* The type is registered last, so that running out of memory cannot leave it half made, as it can
     with luaL_newmetatable. */
  lua_setfield(L, LUA_REGISTRYINDEX, name);
}

void *binding_new_object(lua_State *L, const char *name, size_t size) {
  void *object = memset(lua_newuserdatauv(L, size, 1), 0, size);
  luaL_setmetatable(L, name);
  return object;
}

static int release_buffer(lua_State *L) {
  buffer_free(luaL_checkudata(L, 1, BUFFER_TYPE));
  return 0;
}

Buffer *binding_new_lasting_buffer(lua_State *L) {
  binding_define_type(L, BUFFER_TYPE, NULL, release_buffer);
  return binding_new_object(L, BUFFER_TYPE, sizeof(Buffer));
}

Buffer *binding_new_buffer(lua_State *L) {
  Buffer *buffer = binding_new_lasting_buffer(L);
  lua_toclose(L, -1);
  return buffer;
}

void binding_out_of_memory(lua_State *L) {
  lua_pushliteral(L, "not enough memory");
  lua_error(L);
  __builtin_unreachable();
}

void binding_check_memory(lua_State *L, const Buffer *buffer) {
  if (buffer->failed)
    binding_out_of_memory(L);
}

void binding_push_buffer(lua_State *L, const Buffer *buffer) {
  binding_check_memory(L, buffer);
  binding_push_span(L, span_of_buffer(buffer));
}

void binding_push_joined(lua_State *L, const Span *words, size_t count) {
  luaL_Buffer joined;
  luaL_buffinit(L, &joined);
  for (size_t i = 0; i < count; i++) {
    luaL_addstring(&joined, i > 0 ? " " : "");
    luaL_addlstring(&joined, words[i].at, span_length(words[i]));
  }
  luaL_pushresult(&joined);
}

size_t binding_count_keys(lua_State *L, int table) {
  size_t count = 0;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1))
    count++;
  return count;
}

bool binding_get_boolean(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

double binding_get_number(lua_State *L, int table, const char *key, double otherwise) {
  lua_getfield(L, table, key);
  double value = luaL_optnumber(L, -1, otherwise);
  lua_pop(L, 1);
  return value;
}

void binding_set_integer(lua_State *L, const char *key, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, key);
}

void binding_set_number(lua_State *L, const char *key, double value) {
  lua_pushnumber(L, value);
  lua_setfield(L, -2, key);
}

void binding_set_finite(lua_State *L, const char *key, double value) {
  if (isfinite(value))
    binding_set_number(L, key, value);
}

void binding_set_boolean(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

void binding_set_span(lua_State *L, const char *key, Span value) {
  binding_push_span(L, value);
  lua_setfield(L, -2, key);
}

char *const *binding_push_strings(lua_State *L, int list) {
  size_t count = lua_rawlen(L, list);
  const char **strings = lua_newuserdatauv(L, (count + 1) * sizeof *strings, 0);
  for (size_t i = 0; i < count; i++) {
    if (lua_rawgeti(L, list, (lua_Integer)i + 1) != LUA_TSTRING)
      luaL_error(L, "item %d is a %s, not a string", (int)i + 1, luaL_typename(L, -1));
    strings[i] = binding_check_text(L, -1);
    lua_pop(L, 1);
  }
  strings[count] = NULL;
  return (char *const *)strings;
}
