/* Writes Lua values as JSON. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/binding.h"
#include "formats/json_binding.h"
#include "formats/json_text.h"
#include "formats/number_text.h"

enum { VALUE = 1, OPTIONS = 2, WRITE = 3 };

enum { WIDEST_INDENT = 16, FEW_NAMES = 32, PIECE_BYTES = 1 << 16 };

/* A table that is being written, and its current item, so that an error can name the path. */
typedef struct {
  const void *table;
  const char *name; /* NULL in an array */
  lua_Integer index;
} Level;

typedef struct {
  lua_State *L;
  Buffer *out;
  int indent;
  int depth;
  bool has_writer;
  Level levels[JSON_MAX_DEPTH];
} Encoder;

static void encode_value(Encoder *encoder);

static void refuse(const Encoder *encoder, const char *what) {
  lua_State *L = encoder->L;
  lua_pushstring(L, encoder->depth > 0 ? " at " : "");
  for (int i = 0; i < encoder->depth; i++) {
    const Level *level = &encoder->levels[i];
    if (level->name != NULL)
      lua_pushfstring(L, "%s%s", i > 0 ? "." : "", level->name);
    else
      lua_pushfstring(L, "[%I]", level->index);
    lua_concat(L, 2);
  }
  luaL_error(L, "JSON cannot hold %s%s", what, lua_tostring(L, -1));
}

static void break_line(const Encoder *encoder, int depth) {
  if (encoder->indent == 0)
    return;
  size_t spaces = (size_t)depth * (size_t)encoder->indent;
  char *end = buffer_reserve(encoder->out, 1 + spaces);
  if (end == NULL)
    return;
  end[0] = '\n';
  memset(end + 1, ' ', spaces);
  encoder->out->length += 1 + spaces;
}

static void begin_item(const Encoder *encoder, bool first) {
  if (!first)
    buffer_add_char(encoder->out, ',');
  break_line(encoder, encoder->depth);
}

static int compare_names(const void *left, const void *right) {
  const Span *a = left;
  const Span *b = right;
  if (*a->at != *b->at)
    return (unsigned char)*a->at - (unsigned char)*b->at;
  size_t a_length = span_length(*a), b_length = span_length(*b);
  int order = memcmp(a->at, b->at, a_length < b_length ? a_length : b_length);
  return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

/* Most objects are so small that qsort's own overhead would be most of its work. */
static void sort_names(Span *names, size_t count) {
  if (count > FEW_NAMES) {
    qsort(names, count, sizeof *names, compare_names);
    return;
  }
  for (size_t sorted = 1; sorted < count; sorted++) {
    Span name = names[sorted];
    size_t place = sorted;
    for (; place > 0 && compare_names(&name, &names[place - 1]) < 0; place--)
      names[place] = names[place - 1];
    names[place] = name;
  }
}

static void encode_members(Encoder *encoder, size_t count) {
  lua_State *L = encoder->L;
  int table = lua_gettop(L);
  Span few[FEW_NAMES];
  Span *names = count <= FEW_NAMES ? few : lua_newuserdatauv(L, count * sizeof *names, 0);
  size_t found = 0;
  lua_pushnil(L);
  for (; found < count && lua_next(L, table); found++) {
    size_t length = 0;
    const char *name = lua_tolstring(L, -2, &length);
    names[found] = span_sized(name, length);
    lua_pop(L, 1);
  }
  sort_names(names, found);
  for (size_t i = 0; i < found; i++) {
    encoder->levels[encoder->depth - 1].name = names[i].at;
    begin_item(encoder, i == 0);
    json_write_string(encoder->out, names[i].at, span_length(names[i]));
    buffer_add_text(encoder->out, encoder->indent > 0 ? ": " : ":");
    binding_push_span(L, names[i]);
    lua_rawget(L, table);
    encode_value(encoder);
  }
  lua_settop(L, table);
}

static void flush_to_writer(const Encoder *encoder) {
  lua_pushvalue(encoder->L, WRITE);
  binding_push_buffer(encoder->L, encoder->out);
  encoder->out->length = 0;
  lua_call(encoder->L, 1, 0);
}

static void push_mapped(lua_State *L, lua_Integer index) {
  lua_rawgeti(L, -1, JSON_MAPPED_FUNCTION);
  if (lua_rawgeti(L, -2, JSON_MAPPED_LIST) != LUA_TTABLE)
    luaL_error(L, "a mapped list has lost its items");
  lua_geti(L, -1, index);
  lua_remove(L, -2);
  lua_call(L, 1, 1);
}

static void encode_elements(Encoder *encoder, size_t count, bool is_mapped) {
  for (lua_Integer i = 1; i <= (lua_Integer)count; i++) {
    encoder->levels[encoder->depth - 1].index = i;
    begin_item(encoder, i == 1);
    if (is_mapped)
      push_mapped(encoder->L, i);
    else
      lua_rawgeti(encoder->L, -1, i);
    encode_value(encoder);
    if (encoder->has_writer && encoder->out->length >= PIECE_BYTES)
      flush_to_writer(encoder);
  }
}

static size_t count_mapped(lua_State *L) {
  lua_rawgeti(L, -1, JSON_MAPPED_LIST);
  size_t count = (size_t)luaL_len(L, -1);
  lua_pop(L, 1);
  return count;
}

static bool has_metatable(lua_State *L, int metatable) {
  if (!lua_getmetatable(L, -1))
    return false;
  bool is_same = lua_rawequal(L, -1, metatable);
  lua_pop(L, 1);
  return is_same;
}

/* Counts the keys, and raises unless they are all strings or exactly 1..n. */
static size_t count_items(const Encoder *encoder, bool *is_array) {
  lua_State *L = encoder->L;
  size_t names = 0;
  size_t indexes = 0;
  lua_Integer highest = 0;
  lua_pushnil(L);
  while (lua_next(L, -2)) {
    lua_pop(L, 1);
    lua_Integer index = lua_isinteger(L, -1) ? lua_tointeger(L, -1) : 0;
    if (index > highest)
      highest = index;
    if (index > 0)
      indexes++;
    else if (lua_type(L, -1) == LUA_TSTRING)
      names++;
    else
      refuse(encoder, lua_pushfstring(L, "the key %s", luaL_tolstring(L, -1, NULL)));
  }
  *is_array = indexes > 0 || has_metatable(L, JSON_ARRAY_METATABLE);
  if (*is_array && names > 0)
    refuse(encoder, "a list with named keys");
  if ((size_t)highest != indexes)
    refuse(encoder, "a list with gaps");
  return names + indexes;
}

static void encode_table(Encoder *encoder) {
  luaL_checkstack(encoder->L, LUA_MINSTACK, NULL);
  const void *table = lua_topointer(encoder->L, -1);
  for (int i = 0; i < encoder->depth; i++) {
    if (encoder->levels[i].table == table)
      refuse(encoder, "a cycle");
  }
  if (encoder->depth == JSON_MAX_DEPTH) {
    luaL_error(encoder->L, "the value is nested too deeply for JSON");
    return;
  }
  /* A table that makes some of its fields on demand makes them now. */
  if (luaL_callmeta(encoder->L, -1, "__complete"))
    lua_pop(encoder->L, 1);
  bool is_mapped = has_metatable(encoder->L, JSON_MAPPED_METATABLE);
  bool is_array = is_mapped;
  size_t count = is_mapped ? count_mapped(encoder->L) : count_items(encoder, &is_array);
  buffer_add_char(encoder->out, is_array ? '[' : '{');
  if (count > 0) {
    encoder->levels[encoder->depth++] = (Level){.table = table};
    if (is_array)
      encode_elements(encoder, count, is_mapped);
    else
      encode_members(encoder, count);
    break_line(encoder, --encoder->depth);
  }
  buffer_add_char(encoder->out, is_array ? ']' : '}');
}

static void encode_number(const Encoder *encoder) {
  if (lua_isinteger(encoder->L, -1)) {
    number_write_integer(encoder->out, lua_tointeger(encoder->L, -1));
    return;
  }
  double value = lua_tonumber(encoder->L, -1);
  if (isfinite(value))
    number_write_float(encoder->out, value);
  else
    refuse(encoder, isnan(value) ? "NaN" : "infinity");
}

/* Writes the value on top of the stack and pops it. */
static void encode_value(Encoder *encoder) {
  lua_State *L = encoder->L;
  int type = lua_type(L, -1);
  if (type == LUA_TSTRING) {
    size_t length = 0;
    const char *text = lua_tolstring(L, -1, &length);
    json_write_string(encoder->out, text, length);
  } else if (type == LUA_TNUMBER) {
    encode_number(encoder);
  } else if (type == LUA_TTABLE) {
    encode_table(encoder);
  } else if (type == LUA_TBOOLEAN) {
    buffer_add_text(encoder->out, lua_toboolean(L, -1) ? "true" : "false");
  } else if (type == LUA_TNIL || (type == LUA_TLIGHTUSERDATA && lua_touserdata(L, -1) == NULL)) {
    buffer_add_text(encoder->out, "null");
  } else {
    refuse(encoder, lua_pushfstring(L, "a %s", lua_typename(L, type)));
  }
  lua_pop(L, 1);
}

static int indent_option(lua_State *L) {
  if (lua_isnoneornil(L, OPTIONS))
    return 0;
  luaL_checktype(L, OPTIONS, LUA_TTABLE);
  if (lua_getfield(L, OPTIONS, "indent") == LUA_TNIL)
    return 0;
  int whole = 0;
  lua_Integer indent = lua_tointegerx(L, -1, &whole);
  luaL_argcheck(L, whole && indent >= 0 && indent <= WIDEST_INDENT, OPTIONS,
                "indent must be a whole number from 0 to 16");
  return (int)indent;
}

/* Leaves the option in the stack slot WRITE. */
static bool write_option(lua_State *L) {
  lua_settop(L, OPTIONS);
  return !lua_isnil(L, OPTIONS) && lua_getfield(L, OPTIONS, "write") != LUA_TNIL;
}

int json_encode(lua_State *L) {
  luaL_checkany(L, VALUE);
  Encoder encoder = {.L = L, .indent = indent_option(L)};
  encoder.has_writer = write_option(L);
  encoder.out = binding_new_buffer(L);
  lua_pushvalue(L, VALUE);
  encode_value(&encoder);
  if (encoder.has_writer) {
    flush_to_writer(&encoder);
    return 0;
  }
  binding_push_buffer(L, encoder.out);
  return 1;
}
