/* The tokens and the outline of Lua source, by which messages find the line of a field. */
#include "base/binding.h"

#include "core.h"
#include "source/lexer.h"
#include "source/outline.h"

#define OUTLINE_TYPE "tidemark.outline"

static int source_tokens(lua_State *L) {
  SourceLexer lexer = source_lexer(binding_check_span(L, 1));
  lua_newtable(L);
  lua_newtable(L);
  for (lua_Integer index = 1; source_next_token(&lexer); index++) {
    binding_push_span(L, lexer.token);
    lua_rawseti(L, -3, index);
    lua_pushinteger(L, lexer.line);
    lua_rawseti(L, -2, index);
  }
  return 2;
}

static int source_outline(lua_State *L) {
  Span source = binding_check_span(L, 1);
  Outline *outline = binding_new_object(L, OUTLINE_TYPE, sizeof *outline);
  /* The outline points into the source, so it must keep that alive. */
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  outline_read(outline, source);
  binding_check_memory(L, &outline->fields);
  binding_check_memory(L, &outline->constructors);
  return 1;
}

static int method_find(lua_State *L) {
  const Outline *outline = luaL_checkudata(L, 1, OUTLINE_TYPE);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_Integer call_line = luaL_optinteger(L, 3, OUTLINE_NO_CALL);
  size_t length = lua_rawlen(L, 2);
  SourceKey *path = lua_newuserdatauv(L, length * sizeof *path, 0);
  for (size_t i = 0; i < length; i++) {
    path[i] = (SourceKey){0};
    if (lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING)
      path[i].name = binding_check_span(L, -1);
    else
      path[i].position = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  const SourceField *field = outline_find(outline, path, length, call_line);
  if (field == NULL)
    return 0;
  lua_pushinteger(L, field->line);
  lua_pushinteger(L, field->last_line);
  return 2;
}

static int method_repeated_key(lua_State *L) {
  const Outline *outline = luaL_checkudata(L, 1, OUTLINE_TYPE);
  const SourceField *field = outline_repeated_key(outline, luaL_optinteger(L, 2, OUTLINE_NO_CALL));
  if (field == NULL)
    return 0;
  binding_push_span(L, field->key.name);
  lua_pushinteger(L, field->line);
  lua_pushinteger(L, field->earlier_line);
  return 3;
}

static int release_outline(lua_State *L) {
  outline_free(luaL_checkudata(L, 1, OUTLINE_TYPE));
  return 0;
}

int open_source(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"find", method_find}, {"repeated_key", method_repeated_key}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"tokens", source_tokens}, {"outline", source_outline}, {NULL, NULL}};
  binding_define_type(L, OUTLINE_TYPE, methods, release_outline);
  luaL_newlib(L, functions);
  return 1;
}
