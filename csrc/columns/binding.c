/* Keeps many records in little memory, as one column for each field. */
#include "base/binding.h"
#include "columns/column.h"
#include "core.h"

/* A column's user values. A mapped column keeps its source alive in place of the positions. */
enum { VALUES = COLUMN_VALUES, POSITIONS, SOURCE = POSITIONS };

/* The metatable is an upvalue of every function, since finding it by name would take longer than
   the rest of their work. */
#define METATABLE lua_upvalueindex(1)

static StoredColumn *push_column(lua_State *L) {
  StoredColumn *column = lua_newuserdatauv(L, sizeof *column, 2);
  *column = (StoredColumn){0};
  lua_pushvalue(L, METATABLE);
  lua_setmetatable(L, -2);
  return column;
}

static StoredColumn *check_column(lua_State *L, int index) {
  StoredColumn *column = lua_touserdata(L, index);
  bool is_column = column != NULL && lua_getmetatable(L, index) && lua_rawequal(L, -1, METATABLE);
  if (!is_column)
    return luaL_checkudata(L, index, COLUMN_TYPE);
  lua_pop(L, 1);
  return column;
}

static StoredColumn *check_unmapped(lua_State *L, int index) {
  StoredColumn *column = check_column(L, index);
  luaL_argcheck(L, column->source == NULL, index, "the column is a mapped one");
  return column;
}

static int column_release(lua_State *L) {
  buffer_free(&check_column(L, 1)->cells);
  return 0;
}

static void push_value(lua_State *L, int index, lua_Integer row) {
  const StoredColumn *column = check_column(L, index);
  ColumnCell cell = column_cell(column, row);
  if (!column_is_integer(cell)) {
    lua_getiuservalue(L, index, VALUES);
    lua_rawgeti(L, -1, column_position(cell));
    lua_replace(L, -2);
  } else if (column->hex_digits > 0) {
    char text[COLUMN_MOST_HEX_DIGITS];
    column_spell_hex(column, cell, text);
    lua_pushlstring(L, text, (size_t)column->hex_digits);
  } else {
    lua_pushinteger(L, column_integer(cell));
  }
}

static int column_index(lua_State *L) {
  push_value(L, 1, luaL_checkinteger(L, 2));
  return 1;
}

static uint64_t bits_of(lua_Number number) {
  uint64_t bits = 0;
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

/* A float is known by its bits, since as a table's key -0.0 would be 0.0. An integer that is too
   large for a cell gets a new key each time, since it could be the bits of a float. */
static lua_Integer position_of(lua_State *L, int column, int value) {
  int top = lua_gettop(L);
  lua_getiuservalue(L, column, POSITIONS);
  if (lua_isinteger(L, value))
    lua_newtable(L);
  else if (lua_type(L, value) == LUA_TNUMBER)
    lua_pushinteger(L, (lua_Integer)bits_of(lua_tonumber(L, value)));
  else
    lua_pushvalue(L, value);
  lua_pushvalue(L, -1);
  lua_rawget(L, top + 1);
  lua_Integer position = lua_tointeger(L, -1);
  if (position == 0) {
    lua_getiuservalue(L, column, VALUES);
    position = (lua_Integer)lua_rawlen(L, -1) + 1;
    lua_pushvalue(L, value);
    lua_rawseti(L, -2, position);
    lua_settop(L, top + 2);
    lua_pushinteger(L, position);
    lua_rawset(L, top + 1);
  }
  lua_settop(L, top);
  return position;
}

static int64_t check_hex(lua_State *L, int index, int digits) {
  Span text = binding_check_span(L, index);
  bool is_hex = span_length(text) == (size_t)digits;
  int64_t number = 0;
  for (const char *at = text.at; is_hex && at < text.end; at++) {
    is_hex = is_digit(*at) || (*at >= 'a' && *at <= 'f');
    number = number * 16 + (is_digit(*at) ? *at - '0' : *at - 'a' + 10);
  }
  if (!is_hex)
    luaL_error(L, "'%s' is not %d hexadecimal digits", text.at, digits);
  return number;
}

static ColumnCell cell_of(lua_State *L, int column, int value) {
  if (lua_isinteger(L, value)) {
    lua_Integer integer = lua_tointeger(L, value);
    if (integer >= INT64_MIN / 2 && integer <= INT64_MAX / 2)
      return 2 * integer + 1;
  }
  return lua_isnil(L, value) ? 0 : 2 * position_of(L, column, value);
}

static void append(lua_State *L, int index, lua_Integer row, int value) {
  StoredColumn *column = check_unmapped(L, index);
  if (row < 1 || (lua_Unsigned)row <= column_rows(column))
    luaL_error(L, "row %I does not come after the column's last", row);
  ColumnCell gap = 0, cell = column->hex_digits > 0
                                 ? 2 * check_hex(L, value, column->hex_digits) + 1
                                 : cell_of(L, index, value);
  while (column_rows(column) + 1 < (lua_Unsigned)row && !column->cells.failed)
    buffer_add(&column->cells, &gap, sizeof gap);
  buffer_add(&column->cells, &cell, sizeof cell);
  binding_check_memory(L, &column->cells);
}

static int column_new_index(lua_State *L) {
  append(L, 1, luaL_checkinteger(L, 2), 3);
  return 0;
}

static void push_empty(lua_State *L, int hex_digits) {
  push_column(L)->hex_digits = hex_digits;
  for (int which = VALUES; which <= POSITIONS; which++) {
    lua_newtable(L);
    lua_setiuservalue(L, -2, which);
  }
}

static int columns_new(lua_State *L) {
  lua_Integer digits = luaL_optinteger(L, 1, 0);
  luaL_argcheck(L, digits >= 0 && digits <= COLUMN_MOST_HEX_DIGITS, 1, "too many digits");
  push_empty(L, (int)digits);
  return 1;
}

static int columns_put(lua_State *L) {
  enum { COLUMNS = 1, ROW, RECORD, NAME, VALUE, COLUMN };
  luaL_checktype(L, COLUMNS, LUA_TTABLE);
  lua_Integer row = luaL_checkinteger(L, ROW);
  luaL_checktype(L, RECORD, LUA_TTABLE);
  lua_settop(L, RECORD);
  for (lua_pushnil(L); lua_next(L, RECORD); lua_settop(L, NAME)) {
    lua_pushvalue(L, NAME);
    if (lua_rawget(L, COLUMNS) == LUA_TNIL) {
      lua_pop(L, 1);
      push_empty(L, 0);
      lua_pushvalue(L, NAME);
      lua_pushvalue(L, COLUMN);
      lua_rawset(L, COLUMNS);
    }
    append(L, COLUMN, row, VALUE);
  }
  return 0;
}

static int columns_get(lua_State *L) {
  enum { COLUMNS = 1, ROW, RECORD, NAME, COLUMN };
  luaL_checktype(L, COLUMNS, LUA_TTABLE);
  lua_Integer row = luaL_checkinteger(L, ROW);
  lua_settop(L, ROW);
  lua_createtable(L, 0, (int)binding_count_keys(L, COLUMNS));
  for (lua_pushnil(L); lua_next(L, COLUMNS); lua_settop(L, NAME)) {
    lua_pushvalue(L, NAME);
    push_value(L, COLUMN, row);
    lua_rawset(L, RECORD);
  }
  return 1;
}

static int columns_values(lua_State *L) {
  const StoredColumn *column = check_unmapped(L, 1);
  bool has_integers = false;
  for (size_t row = 1; row <= column_rows(column) && !has_integers; row++)
    has_integers = column_is_integer(column_cell(column, (lua_Integer)row));
  lua_getiuservalue(L, 1, VALUES);
  lua_pushboolean(L, has_integers);
  return 2;
}

static int columns_mapped(lua_State *L) {
  const StoredColumn *source = check_unmapped(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  bool hides_integers = lua_toboolean(L, 3);
  *push_column(L) = (StoredColumn){.source = source, .hides_integers = hides_integers};
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, VALUES);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, SOURCE);
  return 1;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
  return hash ^ hash >> 32;
}

static uint64_t hash_value(lua_State *L, int index, uint64_t hash) {
  switch (lua_type(L, index)) {
  case LUA_TSTRING:
    for (Span text = binding_check_span(L, index); text.at < text.end; text.at++)
      hash = mix(hash, (unsigned char)*text.at);
    return mix(hash, 0);
  case LUA_TNUMBER:
    return mix(hash, bits_of(lua_tonumber(L, index)) + (uint64_t)lua_isinteger(L, index));
  default:
    return mix(hash, (uintptr_t)lua_topointer(L, index) + (uint64_t)lua_toboolean(L, index));
  }
}

enum { SEEN = 1, RECORD, IGNORED, FIRST };

/* Most records equal the one before, so its copy is kept under this key and is tried first. */
enum { LATEST = 1 };

/* Works like lua_next on the record, and passes over the ignored fields. */
static bool next_field(lua_State *L) {
  for (; lua_next(L, RECORD); lua_pop(L, 2)) {
    lua_pushvalue(L, -2);
    if (lua_isnil(L, IGNORED) || lua_rawget(L, IGNORED) == LUA_TNIL) {
      lua_pop(L, 1);
      return true;
    }
  }
  return false;
}

/* Pushes the copy that has this key, if it has the record's fields and no others. */
static bool push_if_equal(lua_State *L, lua_Integer key) {
  bool is_equal = lua_rawgeti(L, SEEN, key) == LUA_TTABLE;
  size_t fields = 0;
  for (lua_pushnil(L); is_equal && next_field(L); lua_pop(L, 2), fields++) {
    lua_pushvalue(L, -2);
    int type = lua_rawget(L, FIRST);
    is_equal = lua_rawequal(L, -1, -2) &&
               (type != LUA_TNUMBER || lua_isinteger(L, -1) == lua_isinteger(L, -2));
  }
  is_equal = is_equal && binding_count_keys(L, FIRST) == fields;
  lua_settop(L, is_equal ? FIRST : IGNORED);
  return is_equal;
}

static void push_copy(lua_State *L, size_t fields) {
  lua_createtable(L, 0, (int)fields);
  for (lua_pushnil(L); next_field(L); lua_rawset(L, FIRST)) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
  }
}

/* Of two unequal records with one hash, the later replaces the earlier, which only costs memory. */
static int columns_intern(lua_State *L) {
  lua_settop(L, IGNORED);
  luaL_checktype(L, SEEN, LUA_TTABLE);
  luaL_checktype(L, RECORD, LUA_TTABLE);
  luaL_argexpected(L, lua_isnil(L, IGNORED) || lua_istable(L, IGNORED), IGNORED, "table");
  if (push_if_equal(L, LATEST))
    return 1;
  uint64_t hash = 0;
  size_t fields = 0;
  for (lua_pushnil(L); next_field(L); lua_pop(L, 1), fields++)
    hash += hash_value(L, -1, hash_value(L, -2, 1));
  if (!push_if_equal(L, (lua_Integer)hash)) {
    push_copy(L, fields);
    lua_pushvalue(L, FIRST);
    lua_rawseti(L, SEEN, (lua_Integer)hash);
  }
  lua_pushvalue(L, FIRST);
  lua_rawseti(L, SEEN, LATEST);
  return 1;
}

int open_columns(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__gc", column_release},
      {"__index", column_index},
      {"__newindex", column_new_index},
      {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"get", columns_get}, {"intern", columns_intern}, {"mapped", columns_mapped},
      {"new", columns_new}, {"put", columns_put},       {"values", columns_values},
      {NULL, NULL},
  };
  luaL_newmetatable(L, COLUMN_TYPE);
  lua_pushvalue(L, -1);
  luaL_setfuncs(L, metamethods, 1);
  luaL_newlibtable(L, functions);
  lua_insert(L, -2);
  luaL_setfuncs(L, functions, 1);
  return 1;
}
