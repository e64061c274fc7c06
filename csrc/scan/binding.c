#include <string.h>

#include "base/binding.h"
#include "core.h"
#include "scan/escapes.h"
#include "scan/log_binding.h"
#include "scan/scan.h"

#define SCAN_TYPE "tidemark.scan"

/* The stack slots of `numbers`. REGEXES keeps the patterns alive even if the probes change. */
enum { SOURCES = 1, PROBES = 2, REGEXES = 3 };

static const char *const reduce_names[] = {
    [REDUCE_FIRST] = "first", [REDUCE_LAST] = "last",
    [REDUCE_MIN] = "min",     [REDUCE_MAX] = "max",
    [REDUCE_MEAN] = "mean",   [REDUCE_MEDIAN] = "median",
    [REDUCE_SUM] = "sum",     [REDUCE_COUNT] = "count",
    [REDUCE_ALL] = "all",     NULL,
};

static const char *const notation_names[] = {
    [NOTATION_DEFAULT] = "default",
    [NOTATION_PLAIN] = "plain",
    [NOTATION_SI] = "si",
    [NOTATION_BINARY] = "binary",
    [NOTATION_DURATION] = "duration",
    [NOTATION_DECIMAL_POINT] = "decimal_point",
    [NOTATION_DECIMAL_COMMA] = "decimal_comma",
    NULL,
};

static int scan_number(lua_State *L) {
  Number number;
  Notation notation = (Notation)luaL_checkoption(L, 2, "plain", notation_names);
  if (notation_read(binding_check_span(L, 1), notation, &number) != READ_NOTHING)
    binding_push_number(L, number);
  else
    luaL_pushfail(L);
  return 1;
}

static int scan_without_escapes(lua_State *L) {
  Span text = binding_check_span(L, 1);
  lua_settop(L, 1);
  if (span_has(text, ESCAPE)) {
    luaL_Buffer plain;
    char *out = luaL_buffinitsize(L, &plain, span_length(text));
    luaL_pushresultsize(&plain, escapes_drop(text, out));
  }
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

/* Returns the index in `names` of the value on top of the stack. */
static int check_choice(lua_State *L, int position, const char *key, const char *const names[]) {
  for (int i = 0; names[i] != NULL && lua_type(L, -1) == LUA_TSTRING; i++) {
    if (strcmp(lua_tostring(L, -1), names[i]) == 0)
      return i;
  }
  return luaL_error(L, "probe %d: unknown %s '%s'", position, key, luaL_tolstring(L, -1, NULL));
}

/* Reads a field of the table on top of the stack, which is a probe or a source. */
static int64_t check_count(lua_State *L, const char *what, int position, const char *key,
                           int64_t otherwise) {
  int is_integer = 1;
  int64_t count =
      lua_getfield(L, -1, key) == LUA_TNIL ? otherwise : lua_tointegerx(L, -1, &is_integer);
  if (!is_integer || count < 0)
    luaL_error(L, "%s %d: %s must be a whole number, 0 or more", what, position, key);
  lua_pop(L, 1);
  return count;
}

static void read_probe(lua_State *L, int position, Probe *probe) {
  if (lua_rawgeti(L, PROBES, position) != LUA_TTABLE)
    luaL_error(L, "probe %d is a %s, not a table", position, luaL_typename(L, -1));
  int table = lua_gettop(L);

  lua_getfield(L, table, "regex");
  probe->regex = luaL_testudata(L, -1, REGEX_TYPE);
  if (probe->regex == NULL || probe->regex->code == NULL) {
    luaL_error(L, "probe %d: regex must be an open result of scan.compile", position);
    return;
  }
  lua_rawseti(L, REGEXES, position);

  int64_t group = check_count(L, "probe", position, "group", probe->regex->groups > 0);
  if (group > probe->regex->groups)
    luaL_error(L, "probe %d: the pattern has no group %I", position, (lua_Integer)group);
  probe->group = (uint32_t)group;
  probe->reducer.skip = check_count(L, "probe", position, "skip", 0);
  probe->reducer.skip_each = check_count(L, "probe", position, "skip_each", 0);
  lua_getfield(L, table, "reduce");
  probe->reducer.reduce = (Reduce)check_choice(L, position, "reduce", reduce_names);
  if (lua_getfield(L, table, "notation") != LUA_TNIL)
    probe->reducer.notation = (Notation)check_choice(L, position, "notation", notation_names);
  lua_settop(L, table - 1);
}

/* Pops the string on top of the stack, which the list of sources keeps alive. */
static const char *check_path(lua_State *L, int position) {
  if (lua_type(L, -1) != LUA_TSTRING)
    luaL_error(L, "path %d is a %s, not a string", position, luaL_typename(L, -1));
  const char *path = binding_check_text(L, -1);
  lua_pop(L, 1);
  return path;
}

static Source check_source(lua_State *L, int position) {
  Source source = {.size = SIZE_MAX};
  if (lua_rawgeti(L, SOURCES, position) != LUA_TTABLE) {
    source.path = source.name = check_path(L, position);
    return source;
  }
  source.offset = check_count(L, "source", position, "offset", 0);
  source.size = (size_t)check_count(L, "source", position, "size", INT64_MAX);
  lua_pushliteral(L, "path");
  lua_rawget(L, -2);
  source.path = check_path(L, position);
  lua_pushliteral(L, "name");
  lua_rawget(L, -2);
  source.name = check_path(L, position);
  lua_pop(L, 1);
  return source;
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

static void push_located(lua_State *L, Span text, Location location) {
  lua_createtable(L, 0, 4);
  binding_set_span(L, "text", text);
  binding_set_span(L, "path", span_of(location.path));
  binding_set_integer(L, "line", location.line);
}

/* Sets a field of the finding. `flag` names a field of the quote that is true, or is NULL. */
static void set_quote(lua_State *L, const char *key, const Quote *quote, const char *flag) {
  binding_check_memory(L, &quote->text);
  if (!quote->is_set)
    return;
  push_located(L, span_of_buffer(&quote->text), quote->location);
  if (flag != NULL)
    binding_set_boolean(L, flag, true);
  lua_setfield(L, -2, key);
}

static void set_suffixes(lua_State *L, const Probe *probe) {
  bool has_word = false;
  lua_newtable(L);
  int list = lua_gettop(L);
  for (size_t i = 0; i < probe->suffix_count; i++) {
    const Suffix *suffix = &probe->suffixes[i];
    if (probe->used_suffixes >> i & 1) {
      push_located(L, span_sized(suffix->text, suffix->length), suffix->location);
      binding_set_boolean(L, "is_spelled", suffix->is_spelled);
      binding_append(L, list);
      has_word = has_word || suffix->length > 0;
    }
  }
  if (has_word)
    lua_setfield(L, -2, "suffixes");
  else
    lua_pop(L, 1);
}

static void push_values(lua_State *L, const Buffer *kept) {
  const Number *numbers = (const Number *)kept->data;
  lua_newtable(L);
  for (size_t i = 0; i < kept->length / sizeof *numbers; i++) {
    binding_push_number(L, numbers[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_finding(lua_State *L, Probe *probe) {
  Reducer *reducer = &probe->reducer;
  binding_check_memory(L, &reducer->kept);
  lua_createtable(L, 0, 2);
  binding_set_integer(L, "count", reducer->count);
  binding_set_integer(L, "sources", (lua_Integer)probe->sources);
  if (reducer->bad.is_set) {
    set_quote(L, "bad", &reducer->bad, reducer->bad_is_partial ? "is_fragment" : NULL);
    return;
  }
  set_quote(L, "doubtful", &probe->doubtful, NULL);
  set_quote(L, "converted", &reducer->converted,
            reducer->conversion == READ_DURATION ? "is_duration" : NULL);
  set_suffixes(L, probe);
  Number value;
  if (reducer->reduce == REDUCE_ALL) {
    push_values(L, &reducer->kept);
    lua_setfield(L, -2, "values");
  } else if (reducer_value(reducer, &value)) {
    binding_push_number(L, value);
    lua_setfield(L, -2, "value");
  }
}

static int scan_numbers(lua_State *L) {
  luaL_checktype(L, SOURCES, LUA_TTABLE);
  luaL_checktype(L, PROBES, LUA_TTABLE);
  lua_settop(L, PROBES);
  lua_newtable(L);
  int probes = (int)lua_rawlen(L, PROBES);
  Scan *scan = binding_new_object(L, SCAN_TYPE, sizeof *scan);
  lua_toclose(L, -1);
  if (!scan_open(scan, (size_t)probes))
    binding_out_of_memory(L);
  for (int i = 0; i < probes; i++)
    read_probe(L, i + 1, &scan->probes[i]);
  if (!scan_prepare(scan))
    binding_out_of_memory(L);

  int sources = (int)lua_rawlen(L, SOURCES);
  for (int i = 0; i < sources; i++) {
    Source source = check_source(L, i + 1);
    ScanOutcome outcome = scan_source(scan, source);
    if (outcome.system_error != 0)
      return scan_fail_to_read(L, source.path, outcome.system_error);
    if (outcome.regex_error != 0)
      return fail_to_match(L, source.name, outcome);
  }

  lua_createtable(L, probes, 0);
  for (int i = 0; i < probes; i++) {
    push_finding(L, &scan->probes[i]);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int regex_groups(lua_State *L) {
  const Regex *regex = luaL_checkudata(L, 1, REGEX_TYPE);
  lua_pushinteger(L, regex->groups);
  return 1;
}

/* An entry of PCRE2's table is the group's number in two bytes, and then its name. */
static int regex_names(lua_State *L) {
  const Regex *regex = luaL_checkudata(L, 1, REGEX_TYPE);
  uint32_t count = 0, size = 0;
  PCRE2_SPTR entry = NULL;
  pcre2_pattern_info(regex->code, PCRE2_INFO_NAMECOUNT, &count);
  pcre2_pattern_info(regex->code, PCRE2_INFO_NAMEENTRYSIZE, &size);
  pcre2_pattern_info(regex->code, PCRE2_INFO_NAMETABLE, &entry);
  lua_newtable(L);
  for (; count > 0; count--, entry += size) {
    lua_pushstring(L, (const char *)entry + 2);
    lua_rawseti(L, -2, entry[0] << 8 | entry[1]);
  }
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
      {"names", regex_names},
      {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"compile", scan_compile},
      {"numbers", scan_numbers},
      {"number", scan_number},
      {"without_escapes", scan_without_escapes},
      {NULL, NULL},
  };
  binding_define_type(L, REGEX_TYPE, methods, release_regex);
  binding_define_type(L, SCAN_TYPE, NULL, release_scan);
  luaL_newlib(L, functions);
  scan_add_log_functions(L);
  return 1;
}
