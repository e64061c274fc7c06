#include "slurm/values.h"

#include <math.h>

#include "base/utf8.h"

enum { LONGEST_QUOTE = 200 };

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
