#include "text/figures_binding.h"

#include <stdio.h>
#include <string.h>

#include "base/binding.h"
#include "text/measure.h"

enum { DIGITS = 4, LONGEST_NUMBER = 32 };

int text_number(lua_State *L) {
  double value = luaL_checknumber(L, 1), size = fabs(value);
  char text[LONGEST_NUMBER];
  if (floor(value) == value && size < 1e15)
    (void)snprintf(text, sizeof text, "%lld", (long long)value);
  else if (size >= 1e-4 && size < 1e15)
    (void)snprintf(text, sizeof text, "%.*f", (int)fmax(0, DIGITS - 1 - floor(log10(size))), value);
  else
    (void)snprintf(text, sizeof text, "%.*e", DIGITS - 1, value);
  lua_pushstring(L, text);
  return 1;
}

/* Takes the cell on top of the stack. */
static size_t remark_width(lua_State *L) {
  Span cell = binding_check_span(L, -1);
  const char *blank = memchr(cell.at, ' ', span_length(cell));
  return blank != NULL ? measure_width((Span){blank, cell.end}) : 0;
}

int text_pad_remarks(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  Buffer *padded = binding_new_buffer(L);
  size_t widest = 0;
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    size_t width = remark_width(L);
    widest = width > widest ? width : widest;
  }
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
    size_t width = remark_width(L);
    if (width < widest) {
      padded->length = 0;
      buffer_add_span(padded, binding_check_span(L, -1));
      for (; width < widest; width++)
        buffer_add_char(padded, ' ');
      lua_pushvalue(L, -2);
      binding_push_buffer(L, padded);
      lua_rawset(L, 1);
    }
  }
  return 0;
}
