#include "template/commands_binding.h"

#include "base/binding.h"
#include "template/commands.h"
#include "template/wrappers.h"

enum { FEW_WORDS = 4 };

/* This is how often a script may be passed on to `eval`, `trap` or `bash -c` and still be read. */
enum { MOST_SCRIPT_LEVELS = 8 };

/* The stack of `programs`. PENDING lists the commands to look at, and BODIES maps the name of a
   function to those of its commands that are not in PENDING yet. */
enum { SCRIPT = 1, PENDING, BODIES, PROGRAMS, COMMAND };

/* Adds an entry to the list of commands on top of the stack. */
static void store_entry(lua_State *L, const CommandEntry *entry, Span text) {
  if (entry->kind == ENTRY_COMMAND) {
    lua_createtable(L, FEW_WORDS, 0);
    if (!span_is_empty(text))
      binding_set_span(L, "in_function", text);
    lua_rawseti(L, -2, (lua_Integer)entry->command);
    return;
  }
  lua_rawgeti(L, -1, (lua_Integer)entry->command);
  binding_push_span(L, text);
  binding_append(L, -2);
  lua_pop(L, 1);
}

int templates_commands(lua_State *L) {
  Span script = binding_check_span(L, 1);
  CommandList list = {.texts = binding_new_buffer(L), .entries = binding_new_buffer(L)};
  bool is_complete = commands_list(&list, script);
  binding_check_memory(L, list.entries);
  binding_check_memory(L, list.texts);
  const CommandEntry *entries = (const CommandEntry *)list.entries->data;
  const char *texts = span_of_buffer(list.texts).at;
  lua_newtable(L);
  for (size_t i = 0; i < list.entries->length / sizeof *entries; i++)
    store_entry(L, &entries[i], (Span){texts + entries[i].start, texts + entries[i].end});
  lua_pushboolean(L, is_complete);
  return 2;
}

/* Pops a script, and adds each of its commands to PENDING or to the body of its function. */
static void add_script(lua_State *L, lua_Integer level) {
  lua_pushcfunction(L, templates_commands);
  lua_insert(L, -2);
  lua_call(L, 1, 1);
  int commands = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, commands, i) != LUA_TNIL; i++) {
    binding_set_integer(L, "level", level);
    int list = PENDING;
    if (lua_getfield(L, -1, "in_function") != LUA_TNIL) {
      luaL_getsubtable(L, BODIES, lua_tostring(L, -1));
      list = lua_gettop(L);
    }
    lua_pushvalue(L, commands + 1);
    binding_append(L, list);
    lua_settop(L, commands);
  }
  lua_settop(L, commands - 1);
}

/* Returns false unless COMMAND calls a function. A body is added only once, which ends a
   recursion. */
static bool add_called_body(lua_State *L) {
  lua_rawgeti(L, COMMAND, 1);
  if (lua_rawget(L, BODIES) == LUA_TNIL)
    return false;
  int body = lua_gettop(L);
  for (lua_Integer i = 1; lua_rawgeti(L, body, i) != LUA_TNIL; i++)
    binding_append(L, PENDING);
  lua_rawgeti(L, COMMAND, 1);
  lua_newtable(L);
  lua_rawset(L, BODIES);
  return true;
}

/* Pushes a userdata that holds the words of COMMAND. */
static Words push_words(lua_State *L) {
  size_t count = lua_rawlen(L, COMMAND);
  Span *words = lua_newuserdatauv(L, count * sizeof *words, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, COMMAND, (lua_Integer)i + 1);
    words[i] = binding_check_span(L, -1);
    lua_pop(L, 1);
  }
  return (Words){words, words + count};
}

static void add_program(lua_State *L) {
  Words words = wrappers_skip(push_words(L)), script;
  if (words.at == words.end)
    return;
  lua_Integer level = (lua_Integer)binding_get_number(L, COMMAND, "level", 0);
  if (level < MOST_SCRIPT_LEVELS && wrappers_find_script(words, &script)) {
    binding_push_joined(L, script.at, (size_t)(script.end - script.at));
    add_script(L, level + 1);
    return;
  }
  lua_createtable(L, FEW_WORDS, 0);
  for (; words.at < words.end; words.at++) {
    binding_push_span(L, *words.at);
    binding_append(L, -2);
  }
  binding_append(L, PROGRAMS);
}

int templates_programs(lua_State *L) {
  luaL_checkstring(L, SCRIPT);
  lua_settop(L, SCRIPT);
  for (int table = PENDING; table <= PROGRAMS; table++)
    lua_newtable(L);
  lua_pushvalue(L, SCRIPT);
  add_script(L, 0);
  for (lua_Integer i = 1; lua_rawgeti(L, PENDING, i) != LUA_TNIL; i++) {
    if (!add_called_body(L))
      add_program(L);
    lua_settop(L, PROGRAMS);
  }
  lua_settop(L, PROGRAMS);
  return 1;
}
