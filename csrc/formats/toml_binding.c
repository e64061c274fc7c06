/* Builds Lua values from TOML. All memory is Lua's or the token's, so raising leaks nothing. */
#include <string.h>

#include "base/binding.h"
#include "base/utf8.h"
#include "core.h"
#include "formats/toml_text.h"

#define DATE_TYPE "tidemark.date"

enum { MAX_DEPTH = 200 };

/* The stack slots. ORIGINS, LINES and KEYS are maps whose keys are the tables of the document. */
enum { TEXT = 1, TOKEN, ORIGINS, LINES, KEYS, ROOT, SECTION };

/* How a value was defined, which decides what may be added to it later. */
typedef enum {
  CLOSED,    /* anything after an '=' */
  IMPLIED,   /* the a of [a.b], which may still get a header of its own */
  BY_HEADER, /* [a] */
  DOTTED,    /* the a of a.b = 1 */
  REPEATED,  /* the array of [[a]] */
  MISSING,
} Origin;

typedef struct {
  lua_State *L;
  TomlReader reader;
  const char *key;     /* where the current key or header starts */
  const char *counted; /* `line` is the line of this character */
  lua_Integer line;
  int depth;
} Decoder;

static bool decode_value(Decoder *decoder);

/* Counting goes on from the previous call, so `at` must never move backwards. */
static lua_Integer line_of(Decoder *decoder, const char *at) {
  for (; decoder->counted < at; decoder->counted++)
    decoder->line += *decoder->counted == '\n';
  return decoder->line;
}

static bool descend(Decoder *decoder) {
  luaL_checkstack(decoder->L, LUA_MINSTACK, NULL);
  return ++decoder->depth <= MAX_DEPTH ||
         toml_fail(&decoder->reader, "nested more than 200 levels deep");
}

/* Records the origin of the value on top of the stack. */
static void set_origin(lua_State *L, Origin origin) {
  lua_pushvalue(L, -1);
  lua_pushinteger(L, origin);
  lua_rawset(L, ORIGINS);
}

static void attach_record(lua_State *L, int records) {
  lua_pushvalue(L, -1);
  lua_newtable(L);
  lua_rawset(L, records);
}

static void push_record(lua_State *L, int records, int table) {
  lua_pushvalue(L, table);
  lua_rawget(L, records);
}

static void push_table(lua_State *L, Origin origin) {
  lua_newtable(L);
  set_origin(L, origin);
  attach_record(L, LINES);
  attach_record(L, KEYS);
}

static void push_array(lua_State *L, Origin origin) {
  lua_newtable(L);
  luaL_setmetatable(L, "tidemark.array");
  set_origin(L, origin);
  attach_record(L, LINES);
}

/* Stack: table, key, value -> value */
static void store(lua_State *L, lua_Integer line) {
  int table = lua_absindex(L, -3);
  int key = table + 1;
  push_record(L, LINES, table);
  lua_pushvalue(L, key);
  lua_pushinteger(L, line);
  lua_rawset(L, -3);
  push_record(L, KEYS, table);
  if (lua_istable(L, -1)) {
    lua_pushvalue(L, key);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  lua_pop(L, 2);
  lua_pushvalue(L, -1);
  lua_insert(L, table);
  lua_rawset(L, table + 1);
  lua_pop(L, 1);
}

/* Stack: table, key -> table, key, value or nil */
static Origin look_up(lua_State *L) {
  lua_pushvalue(L, -1);
  if (lua_rawget(L, -3) == LUA_TNIL)
    return MISSING;
  push_record(L, ORIGINS, -1);
  Origin origin = lua_isnil(L, -1) ? CLOSED : (Origin)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return origin;
}

/* Stack: table, key, value -> value */
static void keep_value(lua_State *L) {
  lua_replace(L, -3);
  lua_pop(L, 1);
}

/* Stack: table, key, nil -> the new table or array */
static void create(Decoder *decoder, Origin origin) {
  lua_pop(decoder->L, 1);
  if (origin == REPEATED)
    push_array(decoder->L, origin);
  else
    push_table(decoder->L, origin);
  store(decoder->L, line_of(decoder, decoder->key));
}

/* Expects table, key, value on the stack, and leaves the message there until it is reported. */
static bool fail_as_defined(Decoder *decoder) {
  lua_State *L = decoder->L;
  push_record(L, LINES, -3);
  lua_pushvalue(L, -3);
  lua_rawget(L, -2);
  const char *problem = lua_pushfstring(L, "'%s' is already defined, on line %I",
                                        lua_tostring(L, -4), lua_tointeger(L, -1));
  return toml_fail_at(&decoder->reader, decoder->key, problem);
}

/* Enters the table that a key before a dot names, and creates it with the origin `making` if it is
   missing. Stack: table, key -> that table */
static bool enter(Decoder *decoder, Origin making) {
  lua_State *L = decoder->L;
  Origin origin = look_up(L);
  if (origin == MISSING) {
    create(decoder, making);
    return descend(decoder);
  }
  if (origin == CLOSED || (making == DOTTED && (origin == BY_HEADER || origin == REPEATED)))
    return fail_as_defined(decoder);
  keep_value(L);
  if (making == DOTTED)
    set_origin(L, DOTTED);
  if (origin == REPEATED) {
    lua_rawgeti(L, -1, (lua_Integer)lua_rawlen(L, -1));
    lua_remove(L, -2);
    decoder->depth++;
  }
  return descend(decoder);
}

/* Reads a dotted key. Stack: table -> the table that holds the key's last part, that part */
static bool decode_key(Decoder *decoder, Origin making) {
  TomlReader *reader = &decoder->reader;
  for (;;) {
    toml_skip_blanks(reader);
    if (!toml_read_key(reader))
      return false;
    binding_push_buffer(decoder->L, reader->token);
    toml_skip_blanks(reader);
    if (!toml_take(reader, '.'))
      return true;
    if (!enter(decoder, making))
      return false;
  }
}

/* Adds `key = value` to the table on top. */
static bool decode_pair(Decoder *decoder) {
  lua_State *L = decoder->L;
  TomlReader *reader = &decoder->reader;
  int depth = decoder->depth;
  lua_Integer line = line_of(decoder, reader->at);
  decoder->key = reader->at;
  lua_pushvalue(L, -1);
  if (!decode_key(decoder, DOTTED))
    return false;
  if (!toml_take(reader, '='))
    return toml_fail(reader, "expected '=' after the key");
  if (look_up(L) != MISSING)
    return fail_as_defined(decoder);
  lua_pop(L, 1);
  toml_skip_blanks(reader);
  if (!decode_value(decoder))
    return false;
  store(L, line);
  lua_pop(L, 1);
  decoder->depth = depth;
  return true;
}

static bool decode_inline_table(Decoder *decoder) {
  TomlReader *reader = &decoder->reader;
  push_table(decoder->L, CLOSED);
  toml_skip_blanks(reader);
  if (toml_take(reader, '}'))
    return true;
  do {
    if (toml_at_line_end(reader))
      return toml_fail(reader, "a table in braces must be on one line");
    if (!decode_pair(decoder))
      return false;
    toml_skip_blanks(reader);
  } while (toml_take(reader, ','));
  return toml_take(reader, '}') || toml_fail(reader, "expected ',' or '}'");
}

static bool decode_array(Decoder *decoder) {
  lua_State *L = decoder->L;
  TomlReader *reader = &decoder->reader;
  push_array(L, CLOSED);
  lua_Integer count = 0;
  do {
    toml_skip_space(reader);
    if (*reader->at == ']')
      break;
    lua_Integer line = line_of(decoder, reader->at);
    lua_pushvalue(L, -1);
    lua_pushinteger(L, ++count);
    if (!decode_value(decoder))
      return false;
    store(L, line);
    lua_pop(L, 1);
    toml_skip_space(reader);
  } while (toml_take(reader, ','));
  return toml_take(reader, ']') || toml_fail(reader, "expected ',' or ']'");
}

static void push_scalar(lua_State *L, const TomlScalar *scalar, const Buffer *token) {
  switch (scalar->kind) {
  case TOML_BOOLEAN:
    lua_pushboolean(L, scalar->boolean);
    break;
  case TOML_INTEGER:
    lua_pushinteger(L, scalar->integer);
    break;
  case TOML_FLOAT:
    lua_pushnumber(L, scalar->real);
    break;
  case TOML_DATE:
    lua_createtable(L, 0, 2);
    luaL_setmetatable(L, DATE_TYPE);
    lua_pushstring(L, scalar->date_type);
    lua_setfield(L, -2, "type");
    binding_push_buffer(L, token);
    lua_setfield(L, -2, "text");
    break;
  }
}

static bool decode_value(Decoder *decoder) {
  TomlReader *reader = &decoder->reader;
  char first = *reader->at;
  if (first == '[' || first == '{') {
    if (!descend(decoder))
      return false;
    reader->at++;
    bool ok = first == '[' ? decode_array(decoder) : decode_inline_table(decoder);
    decoder->depth--;
    return ok;
  }
  if (first == '"' || first == '\'') {
    if (!toml_read_string(reader))
      return false;
    binding_push_buffer(decoder->L, reader->token);
    return true;
  }
  TomlScalar scalar = {0};
  if (!toml_read_scalar(reader, &scalar))
    return false;
  push_scalar(decoder->L, &scalar, reader->token);
  return true;
}

/* Stack: table, key -> the table that the header names */
static bool open_section(Decoder *decoder, bool repeated) {
  lua_State *L = decoder->L;
  Origin origin = look_up(L);
  if (origin == MISSING)
    create(decoder, repeated ? REPEATED : BY_HEADER);
  else if (origin == (repeated ? REPEATED : IMPLIED))
    keep_value(L);
  else
    return fail_as_defined(decoder);
  if (repeated) {
    lua_pushinteger(L, (lua_Integer)lua_rawlen(L, -1) + 1);
    push_table(L, BY_HEADER);
    store(L, line_of(decoder, decoder->key));
    decoder->depth++;
  } else {
    set_origin(L, BY_HEADER);
  }
  return descend(decoder);
}

static bool decode_header(Decoder *decoder) {
  TomlReader *reader = &decoder->reader;
  decoder->key = reader->at++;
  decoder->depth = 0;
  bool repeated = toml_take(reader, '[');
  lua_copy(decoder->L, ROOT, SECTION);
  if (!decode_key(decoder, IMPLIED))
    return false;
  if (!toml_take(reader, ']') || (repeated && !toml_take(reader, ']')))
    return toml_fail(reader, repeated ? "expected ']]'" : "expected ']'");
  return open_section(decoder, repeated);
}

static bool decode_document(Decoder *decoder) {
  TomlReader *reader = &decoder->reader;
  if (!toml_check_characters(reader))
    return false;
  for (toml_skip_space(reader); reader->at < reader->end; toml_skip_space(reader)) {
    if (!(*reader->at == '[' ? decode_header(decoder) : decode_pair(decoder)))
      return false;
    if (!toml_at_line_end(reader))
      return toml_fail(reader, "expected the end of the line");
  }
  return true;
}

static int toml_decode(lua_State *L) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, TEXT, &length);
  const char *end = text + length;
  if (strncmp(text, UTF8_BYTE_ORDER_MARK, strlen(UTF8_BYTE_ORDER_MARK)) == 0)
    text += strlen(UTF8_BYTE_ORDER_MARK);
  lua_settop(L, TEXT);
  Decoder decoder = {
      .L = L,
      .reader = {.at = text, .end = end, .token = binding_new_buffer(L)},
      .counted = text,
      .line = 1,
  };
  for (int slot = ORIGINS; slot <= KEYS; slot++)
    lua_newtable(L);
  push_table(L, BY_HEADER);
  lua_pushvalue(L, ROOT);
  bool ok = decode_document(&decoder);
  binding_check_memory(L, decoder.reader.token);
  if (!ok) {
    Utf8Position place = utf8_advance(UTF8_START, (Span){text, decoder.reader.at});
    luaL_pushfail(L);
    lua_pushfstring(L, "line %I, column %I: %s", (lua_Integer)place.line, (lua_Integer)place.column,
                    decoder.reader.problem);
    return 2;
  }
  lua_pushvalue(L, ROOT);
  lua_pushvalue(L, LINES);
  lua_pushvalue(L, KEYS);
  return 3;
}

static int date_text(lua_State *L) {
  lua_getfield(L, 1, "text");
  return 1;
}

int open_toml(lua_State *L) {
  /* Arrays get the same metatable as JSON's, so that an empty one stays an array. */
  luaL_newmetatable(L, "tidemark.array");
  luaL_newmetatable(L, DATE_TYPE);
  lua_pushcfunction(L, date_text);
  lua_setfield(L, -2, "__tostring");
  lua_newtable(L);
  lua_pushcfunction(L, toml_decode);
  lua_setfield(L, -2, "decode");
  return 1;
}
