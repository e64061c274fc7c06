#include "formats/yaml_tree_binding.h"

#include "formats/yaml_scalar_binding.h"

/* There is a limit because, by aliases of aliases, a few lines can stand for billions of values. */
enum { MOST_REPEATED_VALUES = 1000000 };

/* The bottom of the stack. ANCHORS maps each name to its finished node. */
enum { EVENTS = 1, REFUSE, ANCHORS, ROOT };

typedef struct {
  lua_Integer next;     /* the index in EVENTS */
  lua_Integer repeated; /* how many values the aliases so far stand for */
} Builder;

/* The table keeps the text alive. A field that is not set is empty. */
static Span text_of(lua_State *L, int table, const char *key) {
  Span text = lua_getfield(L, table, key) == LUA_TNIL ? span_of("") : binding_check_span(L, -1);
  lua_pop(L, 1);
  return text;
}

static lua_Integer integer_of(lua_State *L, int table, const char *key) {
  return (lua_Integer)binding_get_number(L, table, key, 0);
}

static bool has_kind(lua_State *L, int node, const char *kind) {
  return span_is(text_of(L, node, "kind"), kind);
}

/* Raises through REFUSE, with the line of `place` and that many values from the top of the
   stack. */
static void refuse(lua_State *L, int place, const char *cause, int details) {
  lua_pushvalue(L, REFUSE);
  lua_getfield(L, place, "line");
  lua_pushstring(L, cause);
  lua_rotate(L, -(details + 3), 3);
  lua_call(L, details + 2, 0);
  luaL_error(L, "refuse must raise");
}

static void check_tag(lua_State *L, int node, Span tag, const char *kind) {
  static const struct {
    const char *tag, *kind;
  } known[] = {{"str", "string"},    {"int", "number"}, {"float", "number"}, {"bool", "boolean"},
               {"null", "userdata"}, {"seq", "list"},   {"map", "map"}};
  const char *cause = "unknown_tag";
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
    if (span_is(tag, known[i].tag) && strcmp(kind, known[i].kind) == 0)
      return;
    if (span_is(tag, known[i].tag))
      cause = "wrong_tag";
  }
  binding_push_span(L, tag);
  refuse(L, node, cause, 1);
}

/* Gives a scalar its value, and checks that any tag fits the node. */
static void resolve(lua_State *L, int node) {
  Span tag = text_of(L, node, "tag");
  bool has_tag = binding_get_boolean(L, node, "tag");
  span_take(&tag, "tag:yaml.org,2002:");
  const char *kind = text_of(L, node, "kind").at;
  if (has_kind(L, node, "scalar")) {
    if (has_tag ? span_is(tag, "str") : !binding_get_boolean(L, node, "plain"))
      lua_getfield(L, node, "text");
    else
      yaml_push_scalar(L, text_of(L, node, "text"));
    kind = luaL_typename(L, -1);
    lua_setfield(L, node, "value");
  }
  if (has_tag)
    check_tag(L, node, tag, kind);
}

/* Replaces the alias on top of the stack with its node. */
static void follow_alias(lua_State *L, Builder *builder) {
  int alias = lua_gettop(L);
  if (lua_getfield(L, ANCHORS, text_of(L, alias, "anchor").at) == LUA_TNIL) {
    lua_getfield(L, alias, "anchor");
    lua_pushvalue(L, ANCHORS);
    refuse(L, alias, "unknown_anchor", 2);
  }
  builder->repeated += integer_of(L, -1, "size");
  if (builder->repeated > MOST_REPEATED_VALUES) {
    lua_pushinteger(L, MOST_REPEATED_VALUES);
    refuse(L, alias, "too_many_values", 1);
  }
  lua_replace(L, alias);
}

/* Adds the entries of the map on top of the stack whose keys are not in `by_key` yet. */
static void merge_map(lua_State *L, int merge, int entries, int by_key) {
  if (lua_getfield(L, -1, "entries") == LUA_TNIL)
    refuse(L, merge, "bad_merge", 0);
  int source = lua_gettop(L), entry = source + 1;
  for (lua_Integer i = 1; lua_rawgeti(L, source, i) != LUA_TNIL; i++) {
    lua_getfield(L, entry, "key");
    if (lua_rawget(L, by_key) == LUA_TNIL) {
      lua_getfield(L, entry, "key");
      lua_pushvalue(L, entry);
      lua_rawset(L, by_key);
      lua_pushvalue(L, entry);
      binding_append(L, entries);
    }
    lua_settop(L, source);
  }
  lua_settop(L, source - 2);
}

/* The map's own keys win over merged ones, and an earlier source wins over a later one. */
static void merge_maps(lua_State *L, int merge, int entries, int by_key) {
  lua_getfield(L, merge, "value");
  if (!has_kind(L, -1, "list")) {
    merge_map(L, merge, entries, by_key);
    return;
  }
  lua_getfield(L, -1, "items");
  for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++)
    merge_map(L, merge, entries, by_key);
}

/* Pushes the entry for a key and its value, and records it in `by_key`. */
static void push_entry(lua_State *L, int key, int value, int by_key) {
  if (!has_kind(L, key, "scalar"))
    refuse(L, key, "bad_key", 0);
  lua_getfield(L, key, "text");
  if (lua_rawget(L, by_key) != LUA_TNIL) {
    lua_getfield(L, key, "text");
    lua_getfield(L, -2, "line");
    refuse(L, key, "repeated_key", 2);
  }
  lua_createtable(L, 0, 3);
  lua_replace(L, -2);
  binding_set_span(L, "key", text_of(L, key, "text"));
  binding_set_integer(L, "line", integer_of(L, key, "line"));
  lua_pushvalue(L, value);
  lua_setfield(L, -2, "value");
  lua_getfield(L, key, "text");
  lua_pushvalue(L, -2);
  lua_rawset(L, by_key);
}

/* Replaces the keys and values of a map, a list on top of the stack, with its entries. */
static void make_entries(lua_State *L) {
  int children = lua_gettop(L), entries = children + 1, by_key = children + 2;
  int merge = children + 3, key = children + 4, value = children + 5;
  lua_newtable(L);
  lua_newtable(L);
  lua_pushnil(L);
  for (lua_Integer i = 1; lua_rawgeti(L, children, i) != LUA_TNIL; i += 2) {
    lua_rawgeti(L, children, i + 1);
    push_entry(L, key, value, by_key);
    if (binding_get_boolean(L, key, "plain") && span_is(text_of(L, key, "text"), "<<"))
      lua_replace(L, merge);
    else
      binding_append(L, entries);
    lua_settop(L, merge);
  }
  if (!lua_isnil(L, merge))
    merge_maps(L, merge, entries, by_key);
  lua_copy(L, entries, children);
  lua_settop(L, children);
}

static void read_node(lua_State *L, Builder *builder);

/* Reads the children of the list or map on top of the stack, up to its end. */
static void read_children(lua_State *L, Builder *builder) {
  int node = lua_gettop(L), children = node + 1, event = node + 2;
  lua_Integer size = 1, depth = 0;
  lua_newtable(L);
  for (;;) {
    lua_rawgeti(L, EVENTS, builder->next++);
    if (has_kind(L, event, "end"))
      break;
    lua_pushvalue(L, event);
    read_node(L, builder);
    size += integer_of(L, -1, "size");
    if (integer_of(L, -1, "depth") >= depth)
      depth = integer_of(L, -1, "depth") + 1;
    if (depth > YAML_MAX_DEPTH)
      refuse(L, event, "too_deep", 0);
    binding_append(L, children);
    lua_settop(L, children);
  }
  lua_settop(L, children);
  bool is_map = has_kind(L, node, "map");
  if (is_map)
    make_entries(L);
  lua_setfield(L, node, is_map ? "entries" : "items");
  binding_set_integer(L, "size", size);
  binding_set_integer(L, "depth", depth);
}

/* Makes a node of the event on top of the stack. A node's `size` counts its values, and its `depth`
   their levels, both with aliases written out. */
static void read_node(lua_State *L, Builder *builder) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int node = lua_gettop(L);
  if (has_kind(L, node, "alias")) {
    follow_alias(L, builder);
    return;
  }
  resolve(L, node);
  Span anchor = text_of(L, node, "anchor");
  if (!span_is_empty(anchor)) {
    /* An alias inside the node must not reach an older anchor of the same name. */
    lua_pushnil(L);
    lua_setfield(L, ANCHORS, anchor.at);
  }
  if (has_kind(L, node, "scalar"))
    binding_set_integer(L, "size", 1);
  else
    read_children(L, builder);
  if (!span_is_empty(anchor)) {
    lua_pushvalue(L, node);
    lua_setfield(L, ANCHORS, anchor.at);
  }
}

int yaml_build_tree(lua_State *L) {
  Builder builder = {.next = 1};
  lua_newtable(L);
  lua_pushnil(L);
  while (lua_rawgeti(L, EVENTS, builder.next++) != LUA_TNIL) {
    int document = lua_gettop(L);
    read_node(L, &builder);
    bool is_null = lua_getfield(L, document, "value") == LUA_TLIGHTUSERDATA;
    if (!is_null && !lua_isnil(L, ROOT))
      refuse(L, document, "second_document", 0);
    if (!is_null)
      lua_copy(L, document, ROOT);
    lua_settop(L, ROOT);
  }
  lua_settop(L, ROOT);
  return 1;
}
