/* The bytes of the formats that results are exported in. What goes into them is decided in Lua. */
#include "base/binding.h"

#include <float.h>
#include <math.h>

#include "core.h"
#include "export/events.h"
#include "export/sheet.h"

#define ROW_BUFFER lua_upvalueindex(1)
#define ENCODE_JSON lua_upvalueindex(2)

static int export_csv_row(lua_State *L) {
  int count = lua_gettop(L);
  /* Tables are encoded first, because the encoder may call Lua, and the buffer is shared. */
  for (int index = 1; index <= count; index++) {
    if (lua_istable(L, index)) {
      lua_pushvalue(L, ENCODE_JSON);
      lua_pushvalue(L, index);
      lua_call(L, 1, 1);
      lua_replace(L, index);
    }
  }
  Buffer *out = lua_touserdata(L, ROW_BUFFER);
  out->length = 0;
  out->failed = false;
  for (int index = 1; index <= count; index++) {
    if (index > 1)
      buffer_add_char(out, ',');
    sheet_write_scalar(L, out, index);
  }
  binding_push_buffer(L, out);
  return 1;
}

static int export_sheet(lua_State *L) {
  sheet_push_new(L, ENCODE_JSON);
  return 1;
}

static int export_events(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  double time = luaL_checknumber(L, 2);
  bool has_text = !lua_isnoneornil(L, 3);
  Buffer *out = binding_new_buffer(L);
  events_write_header(out, time);
  for (lua_Integer index = 1; lua_geti(L, 1, index) != LUA_TNIL; index++) {
    lua_getfield(L, -1, "tag");
    lua_getfield(L, -2, "step");
    lua_getfield(L, -3, "value");
    double value = luaL_checknumber(L, -1);
    luaL_argcheck(L, fabs(value) <= FLT_MAX, 1, "a value is too large");
    Scalar scalar = {.tag = binding_check_span(L, -3),
                     .step = (uint64_t)luaL_checkinteger(L, -2),
                     .value = (float)value};
    events_write_scalar(out, time, scalar);
    lua_pop(L, 4);
  }
  if (has_text)
    events_write_text(out, time, span_of("report"), binding_check_span(L, 3));
  binding_push_buffer(L, out);
  return 1;
}

int open_export(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"csv_row", export_csv_row},
      {"events", export_events},
      {"sheet", export_sheet},
      {NULL, NULL},
  };
  luaL_newlibtable(L, functions);
  binding_new_lasting_buffer(L);
  open_json(L);
  lua_getfield(L, -1, "encode");
  lua_remove(L, -2);
  luaL_setfuncs(L, functions, 2);
  return 1;
}
