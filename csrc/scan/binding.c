#include <string.h>

#include "base/binding.h"
#include "core.h"
#include "scan/log_binding.h"
#include "scan/scan.h"

#define SCAN_TYPE "tidemark.scan"

/* The stack slots of `numbers`. REGEXES keeps the patterns alive even if the probes change. */
enum { PATHS = 1, PROBES = 2, REGEXES = 3 };

static const char *const reduce_names[] = {
    [REDUCE_FIRST] = "first", [REDUCE_LAST] = "last",   [REDUCE_MIN] = "min",
    [REDUCE_MAX] = "max",     [REDUCE_MEAN] = "mean",   [REDUCE_MEDIAN] = "median",
    [REDUCE_SUM] = "sum",     [REDUCE_COUNT] = "count", [REDUCE_ALL] = "all",
};

static int scan_number(lua_State *L) {
  Number number;
  if (number_parse(binding_check_span(L, 1), &number))
    binding_push_number(L, number);
  else
    luaL_pushfail(L);
  return 1;
}

static int scan_compile(lua_State *L) {
  size_t length = 0;
  const char *pattern = luaL_checklstring(L, 1, &length);
  Regex *regex = binding_new_object(L, REGEX_TYPE, sizeof *regex);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  size_t column = 0;
  int error = regex_compile(regex, pattern, length, &column);
  if (error == 0)
    return 1;
  char message[REGEX_MESSAGE_SIZE];
  regex_describe(error, message);
  luaL_pushfail(L);
  lua_pushstring(L, message);
  lua_pushinteger(L, (lua_Integer)column);
  return 3;
}

static Reduce check_reduce(lua_State *L, int position) {
  if (lua_type(L, -1) == LUA_TSTRING) {
    for (size_t i = 0; i < sizeof reduce_names / sizeof *reduce_names; i++) {
      if (strcmp(lua_tostring(L, -1), reduce_names[i]) == 0)
        return (Reduce)i;
    }
  }
  return luaL_error(L, "probe %d: unknown reduce '%s'", position, luaL_tolstring(L, -1, NULL));
}

static void read_probe(lua_State *L, int position, Probe *probe) {
  if (lua_rawgeti(L, PROBES, position) != LUA_TTABLE)
    luaL_error(L, "probe %d is a %s, not a table", position, luaL_typename(L, -1));
  int table = lua_gettop(L);

  lua_getfield(L, table, "regex");
  probe->regex = luaL_testudata(L, -1, REGEX_TYPE);
  if (probe->regex == NULL || probe->regex->code == NULL)
    luaL_error(L, "probe %d: regex must be an open result of scan.compile", position);
  lua_rawseti(L, REGEXES, position);

  lua_getfield(L, table, "reduce");
  probe->reducer.reduce = check_reduce(L, position);

  if (lua_getfield(L, table, "skip") != LUA_TNIL) {
    int is_integer = 0;
    probe->reducer.skip = lua_tointegerx(L, -1, &is_integer);
    if (!is_integer || probe->reducer.skip < 0)
      luaL_error(L, "probe %d: skip must be a whole number, 0 or more", position);
  }
  lua_settop(L, table - 1);
}

/* The list keeps the string alive. */
static const char *check_path(lua_State *L, int position) {
  if (lua_rawgeti(L, PATHS, position) != LUA_TSTRING)
    luaL_error(L, "path %d is a %s, not a string", position, luaL_typename(L, -1));
  const char *path = binding_check_text(L, -1);
  lua_pop(L, 1);
  return path;
}

static int fail_to_match(lua_State *L, const char *path, ScanOutcome outcome) {
  char reason[REGEX_MESSAGE_SIZE];
  regex_describe(outcome.regex_error, reason);
  lua_rawgeti(L, REGEXES, (lua_Integer)outcome.probe + 1);
  lua_getiuservalue(L, -1, 1);
  const char *pattern = lua_tostring(L, -1);
  luaL_pushfail(L);
  lua_pushfstring(L, "%s:%I: cannot tell whether '%s' matches: %s", path, (lua_Integer)outcome.line,
                  pattern, reason);
  lua_pushliteral(L, "ELIMIT");
  lua_pushinteger(L, (lua_Integer)outcome.probe + 1);
  return 4;
}

static void push_bad(lua_State *L, const Reducer *reducer) {
  lua_createtable(L, 0, 3);
  binding_push_buffer(L, &reducer->bad_text);
  lua_setfield(L, -2, "text");
  lua_pushstring(L, reducer->bad_location.path);
  lua_setfield(L, -2, "path");
  binding_set_integer(L, "line", reducer->bad_location.line);
  if (reducer->bad_is_partial)
    binding_set_boolean(L, "is_fragment", true);
}

static void push_values(lua_State *L, const Buffer *kept) {
  const Number *numbers = (const Number *)kept->data;
  lua_newtable(L);
  for (size_t i = 0; i < kept->length / sizeof *numbers; i++) {
    binding_push_number(L, numbers[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_finding(lua_State *L, Reducer *reducer) {
  binding_check_memory(L, &reducer->kept);
  lua_createtable(L, 0, 2);
  binding_set_integer(L, "count", reducer->count);
  Number value;
  if (reducer->bad) {
    push_bad(L, reducer);
    lua_setfield(L, -2, "bad");
  } else if (reducer->reduce == REDUCE_ALL) {
    push_values(L, &reducer->kept);
    lua_setfield(L, -2, "values");
  } else if (reducer_value(reducer, &value)) {
    binding_push_number(L, value);
    lua_setfield(L, -2, "value");
  }
}

static int scan_numbers(lua_State *L) {
  luaL_checktype(L, PATHS, LUA_TTABLE);
  luaL_checktype(L, PROBES, LUA_TTABLE);
  lua_settop(L, PROBES);
  lua_newtable(L);
  int probes = (int)lua_rawlen(L, PROBES);
  Scan *scan = binding_new_object(L, SCAN_TYPE, sizeof *scan);
  lua_toclose(L, -1);
  if (!scan_open(scan, (size_t)probes))
    return luaL_error(L, "not enough memory");
  for (int i = 0; i < probes; i++)
    read_probe(L, i + 1, &scan->probes[i]);

  int paths = (int)lua_rawlen(L, PATHS);
  for (int i = 0; i < paths; i++) {
    const char *path = check_path(L, i + 1);
    ScanOutcome outcome = scan_file(scan, path);
    if (outcome.system_error != 0)
      return scan_fail_to_read(L, path, outcome.system_error);
    if (outcome.regex_error != 0)
      return fail_to_match(L, path, outcome);
  }

  lua_createtable(L, probes, 0);
  for (int i = 0; i < probes; i++) {
    push_finding(L, &scan->probes[i].reducer);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int regex_groups(lua_State *L) {
  const Regex *regex = luaL_checkudata(L, 1, REGEX_TYPE);
  lua_pushinteger(L, regex->groups);
  return 1;
}

static int release_regex(lua_State *L) {
  regex_free(luaL_checkudata(L, 1, REGEX_TYPE));
  return 0;
}

static int release_scan(lua_State *L) {
  scan_close(luaL_checkudata(L, 1, SCAN_TYPE));
  return 0;
}

int open_scan(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"groups", regex_groups},
      {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"compile", scan_compile},
      {"numbers", scan_numbers},
      {"number", scan_number},
      {NULL, NULL},
  };
  binding_define_type(L, REGEX_TYPE, methods, release_regex);
  binding_define_type(L, SCAN_TYPE, NULL, release_scan);
  luaL_newlib(L, functions);
  scan_add_log_functions(L);
  return 1;
}
