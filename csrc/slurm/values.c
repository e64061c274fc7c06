#include "slurm/values.h"

#include <math.h>

#include "base/utf8.h"
#include "slurm/records.h"

enum { LONGEST_QUOTE = 200 };

void values_set_unless_empty(lua_State *L, const char *key, Span text) {
  if (!span_is_empty(text))
    binding_set_span(L, key, text);
}

void values_push_between(lua_State *L, const char *before, Span text, const char *after) {
  lua_pushstring(L, before);
  binding_push_span(L, text);
  lua_pushstring(L, after);
  lua_concat(L, 3);
}

Span values_push_lower(lua_State *L, Span text) {
  luaL_Buffer lower;
  luaL_buffinit(L, &lower);
  for (const char *at = text.at; at < text.end; at++)
    luaL_addchar(&lower, to_lower(*at));
  luaL_pushresult(&lower);
  return binding_check_span(L, -1);
}

bool values_push_number(lua_State *L, Span text) {
  binding_push_span(L, text);
  bool is_number = !span_has(text, '\0') && lua_stringtonumber(L, lua_tostring(L, -1)) > 0;
  if (!is_number)
    lua_pushnil(L);
  lua_remove(L, -2);
  return is_number;
}

void values_push_seconds(lua_State *L, double seconds) {
  if (isfinite(seconds) && seconds == floor(seconds))
    lua_pushinteger(L, (lua_Integer)seconds);
  else
    lua_pushnumber(L, seconds);
}

void values_push_hosts(lua_State *L, const Buffer *names) {
  binding_check_memory(L, names);
  lua_newtable(L);
  Span rest = span_of_buffer(names);
  for (lua_Integer count = 1; !span_is_empty(rest); count++) {
    binding_push_span(L, span_take_until(&rest, ","));
    lua_rawseti(L, -2, count);
    span_take(&rest, ",");
  }
}

const char *values_push_quote(lua_State *L, Span text) {
  bool shortened = span_length(text) > LONGEST_QUOTE;
  if (shortened) {
    text.end = text.at + LONGEST_QUOTE;
    while (text.end > text.at && utf8_is_continuation(*text.end))
      text.end--;
  }
  binding_push_span(L, text);
  return lua_pushfstring(L, shortened ? "'%s' (shortened)" : "'%s'", lua_tostring(L, -1));
}

int values_reject_row(lua_State *L, lua_Integer number, Span row, Fault fault) {
  const char *quote = values_push_quote(L, span_trim(row));
  luaL_pushfail(L);
  lua_pushfstring(L, "row %I %s: %s", number, fault, quote);
  return 2;
}

int values_push_records(lua_State *L, Span text, const char *name_key, RecordDecoder fill) {
  Buffer *record = binding_new_buffer(L);
  lua_newtable(L);
  for (lua_Integer count = 0; records_take(&text, record);) {
    binding_check_memory(L, record);
    Span name = records_value(record, name_key);
    if (span_is_empty(name))
      continue;
    lua_newtable(L);
    binding_set_span(L, "name", name);
    const char *key = fill(L, record);
    if (key != NULL) {
      luaL_pushfail(L);
      lua_pushfstring(L, "cannot read %s=", key);
      binding_push_span(L, records_value(record, key));
      values_push_between(L, " of ", name, "");
      lua_concat(L, 3);
      return 2;
    }
    lua_rawseti(L, -2, ++count);
  }
  return 1;
}
