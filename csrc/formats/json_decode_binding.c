/* Builds Lua values from JSON. If `build` is false, a function only checks the text, and pushes
   nothing. */
#include <string.h>

#include "base/binding.h"
#include "base/utf8.h"
#include "formats/json_binding.h"
#include "formats/json_text.h"

/* Items wait on the stack, so that a small table is made once, at its final size. */
enum { BATCH = 32, SKIP = 2, SHARED = 3, REPEATED = 2 };

typedef struct {
  lua_State *L;
  JsonReader reader;
  int depth;
  bool skipping;
  bool sharing;
  bool is_output; /* it may have NaN, and names that an object repeats are noted in REPEATED */
} Decoder;

/* A table under construction. */
typedef struct {
  bool is_object;
  int slot; /* its place on the stack, below the waiting items */
  int waiting;
  lua_Integer stored;
} Container;

static bool decode_value(Decoder *decoder, bool build);

static void push_string(lua_State *L, const JsonString *string) {
  if (!string->escaped) {
    lua_pushlstring(L, string->text, string->length);
    return;
  }
  luaL_Buffer bytes;
  char *out = luaL_buffinitsize(L, &bytes, string->length);
  luaL_pushresultsize(&bytes, json_unescape(string, out));
}

/* Sets REPEATED[object][name] if the object already has another value under that name. The member's
   value is above its name on the stack. */
static void note_if_repeated(lua_State *L, int object, int name) {
  int top = lua_gettop(L);
  lua_pushvalue(L, name);
  if (lua_rawget(L, object) != LUA_TNIL && !lua_rawequal(L, -1, name + 1)) {
    lua_pushvalue(L, object);
    if (lua_rawget(L, REPEATED) == LUA_TNIL) {
      lua_newtable(L);
      lua_pushvalue(L, object);
      lua_pushvalue(L, -2);
      lua_rawset(L, REPEATED);
    }
    lua_pushvalue(L, name);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
  }
  lua_settop(L, top);
}

static void store_waiting(const Decoder *decoder, Container *container) {
  lua_State *L = decoder->L;
  int count = container->waiting;
  if (container->stored == 0) {
    lua_createtable(L, container->is_object ? 0 : count, container->is_object ? count : 0);
    lua_replace(L, container->slot);
  }
  if (container->is_object) {
    /* Members are stored in the order of the text, so that the last of two equal names wins. */
    for (int i = 0; i < count; i++) {
      if (decoder->is_output)
        note_if_repeated(L, container->slot, container->slot + 2 * i + 1);
      lua_pushvalue(L, container->slot + 2 * i + 1);
      lua_pushvalue(L, container->slot + 2 * i + 2);
      lua_rawset(L, container->slot);
    }
    lua_settop(L, container->slot);
  } else {
    for (int i = count; i > 0; i--)
      lua_rawseti(L, container->slot, container->stored + i);
  }
  container->stored += count;
  container->waiting = 0;
}

/* Clears `build` if this is the member to skip. */
static bool decode_name(Decoder *decoder, bool *build) {
  JsonReader *reader = &decoder->reader;
  JsonString name;
  if (json_peek(reader) != '"')
    return json_fail(reader, "expected a name in double quotes");
  if (!json_read_string(reader, &name))
    return false;
  if (*build) {
    push_string(decoder->L, &name);
    if (decoder->skipping && decoder->depth == 1 && lua_rawequal(decoder->L, -1, SKIP)) {
      lua_pop(decoder->L, 1);
      *build = false;
    }
  }
  return json_take(reader, ':') || json_fail(reader, "expected ':'");
}

/* The table on top of the stack caches values by their text. This replaces it with the next value,
   which is built only if it is not in the cache. */
static bool decode_shared(Decoder *decoder) {
  lua_State *L = decoder->L;
  int known = lua_gettop(L);
  const char *start = decoder->reader.at;
  if (!decode_value(decoder, false))
    return false;
  lua_pushlstring(L, start, (size_t)(decoder->reader.at - start));
  lua_pushvalue(L, -1);
  if (lua_rawget(L, known) == LUA_TNIL) {
    lua_pop(L, 1);
    /* Sharing is off inside the value, since it would read the text again at each level. */
    Decoder again = {
        .L = L, .reader = {.at = start, .end = decoder->reader.end}, .depth = decoder->depth};
    decode_value(&again, true);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, known);
  }
  lua_replace(L, known);
  lua_settop(L, known);
  return true;
}

/* Builds the value of the member whose name is on top of the stack. */
static bool decode_member(Decoder *decoder) {
  char first = json_peek(&decoder->reader);
  if (decoder->sharing && (first == '{' || first == '[')) {
    lua_pushvalue(decoder->L, -1);
    if (lua_rawget(decoder->L, SHARED) == LUA_TTABLE)
      return decode_shared(decoder);
    lua_pop(decoder->L, 1);
  }
  return decode_value(decoder, true);
}

static bool decode_items(Decoder *decoder, Container *container, bool build) {
  JsonReader *reader = &decoder->reader;
  char closer = container->is_object ? '}' : ']';
  if (json_take(reader, closer))
    return true;
  do {
    bool wanted = build;
    if (container->is_object && !decode_name(decoder, &wanted))
      return false;
    if (!(wanted && container->is_object ? decode_member(decoder) : decode_value(decoder, wanted)))
      return false;
    if (wanted && ++container->waiting == BATCH)
      store_waiting(decoder, container);
  } while (json_take(reader, ','));
  if (json_take(reader, closer))
    return true;
  return json_fail(reader, container->is_object ? "expected ',' or '}'" : "expected ',' or ']'");
}

static bool decode_container(Decoder *decoder, bool build) {
  lua_State *L = decoder->L;
  if (++decoder->depth > JSON_MAX_DEPTH)
    return json_fail(&decoder->reader, "nested too deeply");
  Container container = {.is_object = *decoder->reader.at++ == '{'};
  if (build) {
    luaL_checkstack(L, 2 * BATCH + LUA_MINSTACK, NULL);
    lua_pushnil(L);
    container.slot = lua_gettop(L);
  }
  if (!decode_items(decoder, &container, build))
    return false;
  decoder->depth--;
  if (build)
    store_waiting(decoder, &container);
  if (build && !container.is_object) {
    lua_pushvalue(L, JSON_ARRAY_METATABLE);
    lua_setmetatable(L, container.slot);
  }
  return true;
}

static bool decode_string(Decoder *decoder, bool build) {
  JsonString string;
  if (!json_read_string(&decoder->reader, &string))
    return false;
  if (build)
    push_string(decoder->L, &string);
  return true;
}

static bool decode_number(Decoder *decoder, bool build) {
  Number number;
  if (!json_read_number(&decoder->reader, &number))
    return false;
  if (build)
    binding_push_number(decoder->L, number);
  return true;
}

static bool decode_non_finite(Decoder *decoder, bool build) {
  double value = 0;
  if (!json_take_non_finite(&decoder->reader, &value))
    return false;
  if (build)
    lua_pushnumber(decoder->L, value);
  return true;
}

static bool decode_value(Decoder *decoder, bool build) {
  char first = json_peek(&decoder->reader);
  if (first == '"')
    return decode_string(decoder, build);
  if (decoder->is_output && !is_digit(first) && decode_non_finite(decoder, build))
    return true;
  if (first == '-' || is_digit(first))
    return decode_number(decoder, build);
  if (first == '{' || first == '[')
    return decode_container(decoder, build);
  if (first == 't' || first == 'f') {
    if (build)
      lua_pushboolean(decoder->L, first == 't');
    return json_read_word(&decoder->reader, first == 't' ? "true" : "false");
  }
  if (build)
    lua_pushlightuserdata(decoder->L, NULL);
  return json_read_word(&decoder->reader, "null");
}

static int report(lua_State *L, const char *text, const JsonReader *reader) {
  Utf8Position place = utf8_advance(UTF8_START, (Span){text, reader->at});
  luaL_pushfail(L);
  lua_pushfstring(L, "line %I, column %I: %s%s", (lua_Integer)place.line, (lua_Integer)place.column,
                  reader->problem, reader->at == reader->end ? " at the end of the text" : "");
  return 2;
}

static Decoder new_decoder(lua_State *L) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, 1, &length);
  bool sharing = !lua_isnoneornil(L, SHARED);
  if (sharing)
    luaL_checktype(L, SHARED, LUA_TTABLE);
  return (Decoder){
      .L = L,
      .reader = {.at = text, .end = text + length},
      .skipping = luaL_optstring(L, SKIP, NULL) != NULL,
      .sharing = sharing,
  };
}

static void skip_byte_order_mark(JsonReader *reader) {
  if (*reader->at == UTF8_BYTE_ORDER_MARK[0] &&
      strncmp(reader->at, UTF8_BYTE_ORDER_MARK, strlen(UTF8_BYTE_ORDER_MARK)) == 0)
    reader->at += strlen(UTF8_BYTE_ORDER_MARK);
}

static int decode_document(Decoder decoder) {
  lua_State *L = decoder.L;
  skip_byte_order_mark(&decoder.reader);
  const char *text = decoder.reader.at;
  if (decode_value(&decoder, true)) {
    json_peek(&decoder.reader);
    if (decoder.reader.at == decoder.reader.end)
      return 1;
    decoder.reader.problem = "unexpected text after the value";
  }
  return report(L, text, &decoder.reader);
}

int json_decode(lua_State *L) {
  return decode_document(new_decoder(L));
}

int json_decode_output(lua_State *L) {
  Span text = binding_check_span(L, 1);
  if (lua_isnoneornil(L, REPEATED)) {
    lua_settop(L, REPEATED - 1);
    lua_newtable(L);
  }
  luaL_checktype(L, REPEATED, LUA_TTABLE);
  return decode_document((Decoder){.L = L, .reader = {text.at, text.end, NULL}, .is_output = true});
}

/* Returns false unless the next line ends in a newline and holds exactly one value. */
static bool decode_line(Decoder *decoder) {
  JsonReader *reader = &decoder->reader;
  const char *end = memchr(reader->at, '\n', (size_t)(reader->end - reader->at));
  skip_byte_order_mark(reader);
  if (end == NULL || !decode_value(decoder, true) || reader->at > end)
    return false;
  json_peek(reader);
  bool is_whole = reader->at > end;
  reader->at = end + 1;
  return is_whole;
}

int json_decode_lines(lua_State *L) {
  Decoder decoder = new_decoder(L);
  const char *text = decoder.reader.at;
  lua_newtable(L);
  int values = lua_gettop(L);
  lua_Integer used = 0;
  for (lua_Integer line = 1; decode_line(&decoder); line++) {
    lua_rawseti(L, values, line);
    used = decoder.reader.at - text;
  }
  lua_settop(L, values);
  lua_pushinteger(L, used);
  return 2;
}
