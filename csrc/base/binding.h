/* Helpers for the functions that Lua calls. */
#ifndef TIDEMARK_BASE_BINDING_H
#define TIDEMARK_BASE_BINDING_H

#include <lauxlib.h>
#include <lua.h>

#include "base/number.h"
#include "base/span.h"

/* Returns `nil, "SUBJECT: reason", "ENAME"` for an errno value. */
int binding_fail(lua_State *L, const char *subject, int error);

/* Returns the string at an index. Raises if it holds a NUL byte, at which C would cut it short. */
const char *binding_check_text(lua_State *L, int index);

/* Registers a userdata type. `release` serves __gc and __close, so it must be idempotent. */
void binding_define_type(lua_State *L, const char *name, const luaL_Reg *methods,
                         lua_CFunction release);

/* Pushes a zeroed userdata of a defined type. Do this before acquiring what it will own. */
void *binding_new_object(lua_State *L, const char *name, size_t size);

/* Pushes a buffer that is freed when Lua collects it. */
Buffer *binding_new_lasting_buffer(lua_State *L);

/* Pushes a buffer that is freed when the calling function returns or raises. */
Buffer *binding_new_buffer(lua_State *L);

/* Pushes the buffer's content as a string; raises if the buffer ran out of memory. */
void binding_push_buffer(lua_State *L, const Buffer *buffer);

/* Raises what Lua itself does. luaL_error would add a position, and callers match the message. */
_Noreturn void binding_out_of_memory(lua_State *L);

/* Raises if the buffer ran out of memory. */
void binding_check_memory(lua_State *L, const Buffer *buffer);

/* The span is valid for as long as Lua keeps the string. */
static inline Span binding_check_span(lua_State *L, int index) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, index, &length);
  return span_sized(text, length);
}

static inline void binding_push_span(lua_State *L, Span span) {
  lua_pushlstring(L, span.at, span_length(span));
}

static inline void binding_push_number(lua_State *L, Number number) {
  if (number.is_integer)
    lua_pushinteger(L, number.integer);
  else
    lua_pushnumber(L, number.real);
}

/* Pushes a NULL-terminated array that points into the strings of a list. */
char *const *binding_push_strings(lua_State *L, int list);

/* Pushes the words as one string, with a space between each two. */
void binding_push_joined(lua_State *L, const Span *words, size_t count);

/* Pops a value, and adds it to the end of the list at an index of the stack. */
static inline void binding_append(lua_State *L, int list) {
  lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
}

size_t binding_count_keys(lua_State *L, int table);

/* These read a field of the table at an index of the stack. */
bool binding_get_boolean(lua_State *L, int table, const char *key);
double binding_get_number(lua_State *L, int table, const char *key, double otherwise);

/* These set a field of the table on top of the stack. */
void binding_set_integer(lua_State *L, const char *key, lua_Integer value);
void binding_set_number(lua_State *L, const char *key, double value);
void binding_set_finite(lua_State *L, const char *key, double value); /* unless it is not finite */
void binding_set_boolean(lua_State *L, const char *key, bool value);
void binding_set_span(lua_State *L, const char *key, Span value);

#endif
