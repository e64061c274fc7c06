/* libyaml's events as a Lua list, and as a tree. */
#include <yaml.h>

#include "base/binding.h"
#include "base/utf8.h"
#include "core.h"
#include "formats/yaml_tree_binding.h"

#define READER_TYPE "tidemark.yaml_reader"

typedef struct {
  yaml_parser_t parser;
  yaml_event_t event;
} Reader;

/* This can run twice, since both calls accept a zeroed struct and leave one behind. */
static int release_reader(lua_State *L) {
  Reader *reader = luaL_checkudata(L, 1, READER_TYPE);
  yaml_event_delete(&reader->event);
  yaml_parser_delete(&reader->parser);
  return 0;
}

static void set_text(lua_State *L, const char *key, const void *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

static void push_place(lua_State *L, yaml_mark_t mark) {
  lua_newtable(L);
  binding_set_integer(L, "line", (lua_Integer)mark.line + 1);
  binding_set_integer(L, "column", (lua_Integer)mark.column + 1);
}

static void push_node(lua_State *L, const yaml_event_t *event, const char *kind,
                      const yaml_char_t *anchor, const yaml_char_t *tag) {
  push_place(L, event->start_mark);
  set_text(L, "kind", kind);
  set_text(L, "anchor", anchor);
  set_text(L, "tag", tag);
}

static void push_scalar(lua_State *L, const yaml_event_t *event) {
  push_node(L, event, "scalar", event->data.scalar.anchor, event->data.scalar.tag);
  binding_set_boolean(L, "plain", event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE);
  lua_pushlstring(L, (const char *)event->data.scalar.value, event->data.scalar.length);
  lua_setfield(L, -2, "text");
}

/* Returns false, and pushes nothing, for the ends of documents and of the stream. */
static bool push_event(lua_State *L, const yaml_event_t *event, int *depth) {
  switch (event->type) {
  case YAML_SCALAR_EVENT:
    push_scalar(L, event);
    return true;
  case YAML_ALIAS_EVENT:
    push_node(L, event, "alias", event->data.alias.anchor, NULL);
    return true;
  case YAML_SEQUENCE_START_EVENT:
    ++*depth;
    push_node(L, event, "list", event->data.sequence_start.anchor, event->data.sequence_start.tag);
    return true;
  case YAML_MAPPING_START_EVENT:
    ++*depth;
    push_node(L, event, "map", event->data.mapping_start.anchor, event->data.mapping_start.tag);
    return true;
  case YAML_SEQUENCE_END_EVENT:
  case YAML_MAPPING_END_EVENT:
    --*depth;
    push_node(L, event, "end", NULL, NULL);
    return true;
  default:
    return false;
  }
}

static int fail_at(lua_State *L, yaml_mark_t mark, const char *problem) {
  luaL_pushfail(L);
  push_place(L, mark);
  set_text(L, "problem", problem);
  return 2;
}

/* libyaml reports an encoding error by its offset, without a line. */
static yaml_mark_t mark_of_offset(const char *text, size_t offset) {
  Utf8Position position = utf8_advance(UTF8_START, span_sized(text, offset));
  return (yaml_mark_t){.line = position.line - 1, .column = position.column - 1};
}

static int report(lua_State *L, const yaml_parser_t *parser, const char *text) {
  if (parser->error == YAML_MEMORY_ERROR)
    binding_out_of_memory(L);
  if (parser->error == YAML_READER_ERROR)
    return fail_at(L, mark_of_offset(text, parser->problem_offset), parser->problem);
  int results = fail_at(L, parser->problem_mark, parser->problem);
  if (parser->context != NULL) {
    set_text(L, "context", parser->context);
    binding_set_integer(L, "context_line", (lua_Integer)parser->context_mark.line + 1);
  }
  return results;
}

static int read_events(lua_State *L) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, 1, &length);
  Reader *reader = binding_new_object(L, READER_TYPE, sizeof *reader);
  lua_toclose(L, -1);
  if (!yaml_parser_initialize(&reader->parser))
    binding_out_of_memory(L);
  yaml_parser_set_encoding(&reader->parser, YAML_UTF8_ENCODING);
  yaml_parser_set_input_string(&reader->parser, (const unsigned char *)text, length);

  lua_newtable(L);
  lua_Integer count = 0;
  int depth = 0;
  while (reader->event.type != YAML_STREAM_END_EVENT) {
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
      return report(L, &reader->parser, text);
    if (push_event(L, &reader->event, &depth))
      lua_rawseti(L, -2, ++count);
    if (depth > YAML_MAX_DEPTH)
      return fail_at(L, reader->event.start_mark, "nested too deeply");
  }
  return 1;
}

static int read_tree(lua_State *L) {
  luaL_checktype(L, 2, LUA_TFUNCTION);
  lua_pushcfunction(L, read_events);
  lua_pushvalue(L, 1);
  lua_call(L, 1, 2);
  if (lua_isnil(L, -2))
    return 2;
  lua_copy(L, -2, 1);
  lua_settop(L, 2);
  return yaml_build_tree(L);
}

int open_yaml(lua_State *L) {
  static const luaL_Reg functions[] = {{"events", read_events}, {"tree", read_tree}, {NULL, NULL}};
  binding_define_type(L, READER_TYPE, NULL, release_reader);
  luaL_newlib(L, functions);
  binding_set_integer(L, "max_depth", YAML_MAX_DEPTH);
  return 1;
}
