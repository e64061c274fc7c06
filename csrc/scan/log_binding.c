#include "scan/log_binding.h"

#include <errno.h>

#include "base/binding.h"
#include "scan/cells.h"
#include "scan/log.h"
#include "scan/regex.h"

#define READER_TYPE "tidemark.log"

/* The reader's user value is a list that keeps these alive. */
enum { PATH = 1, FILTER = 2 };
enum { SIZE = 3 };

typedef struct {
  Log log;
  Matcher matcher;
  const char *path;
  const Regex *filter;
  bool open;
} Reader;

static int release_reader(lua_State *L) {
  Reader *reader = luaL_checkudata(L, 1, READER_TYPE);
  if (reader->open)
    log_close(&reader->log);
  reader->open = false;
  matcher_close(&reader->matcher);
  return 0;
}

int scan_fail_to_read(lua_State *L, const char *path, int error) {
  if (error != LINES_TOO_LONG)
    return binding_fail(L, path, error);
  luaL_pushfail(L);
  lua_pushfstring(L, "%s: a line is longer than %d MiB; is it text?", path, LINES_LONGEST_MIB);
  lua_pushliteral(L, "ELIMIT");
  return 3;
}

static int scan_log(lua_State *L) {
  const char *path = binding_check_text(L, PATH);
  const Regex *filter = lua_isnoneornil(L, FILTER) ? NULL : luaL_checkudata(L, FILTER, REGEX_TYPE);
  size_t size = (size_t)luaL_optinteger(L, SIZE, LUA_MAXINTEGER);
  lua_settop(L, FILTER);
  Reader *reader = binding_new_object(L, READER_TYPE, sizeof *reader);
  lua_createtable(L, FILTER, 0);
  for (int argument = PATH; argument <= FILTER; argument++) {
    lua_pushvalue(L, argument);
    lua_rawseti(L, -2, argument);
  }
  lua_setiuservalue(L, -2, 1);
  reader->path = path;
  reader->filter = filter;
  if (!matcher_open(&reader->matcher, 0))
    return binding_fail(L, path, ENOMEM);
  log_open(&reader->log, path);
  lines_restrict(&reader->log.lines, 0, size);
  reader->open = true;
  if (reader->log.lines.error != 0)
    return scan_fail_to_read(L, path, reader->log.lines.error);
  return 1;
}

static int push_line(lua_State *L, const LogLine *line) {
  lua_createtable(L, 0, 4);
  binding_set_span(L, "text", span_sized(line->text, line->length));
  binding_set_integer(L, "number", line->number);
  binding_set_boolean(L, "is_cut", line->cut);
  if (line->rank != LOG_NO_RANK)
    binding_set_integer(L, "rank", line->rank);
  return 1;
}

static int fail_to_filter(lua_State *L, const char *path, const LogLine *line, int error) {
  char reason[REGEX_MESSAGE_SIZE];
  regex_describe(error, reason);
  luaL_pushfail(L);
  lua_pushfstring(L, "%s:%I: cannot tell whether the line matters: %s", path,
                  (lua_Integer)line->number, reason);
  lua_pushliteral(L, "ELIMIT");
  return 3;
}

static int reader_read(lua_State *L) {
  Reader *reader = luaL_checkudata(L, 1, READER_TYPE);
  const Regex *filter = reader->filter;
  luaL_argcheck(L, reader->open, 1, "the log is closed");
  luaL_argcheck(L, filter == NULL || filter->code != NULL, 1, "its filter is closed");
  LogLine line;
  while (log_next(&reader->log, &line)) {
    if (filter == NULL)
      return push_line(L, &line);
    int found = matcher_search(&reader->matcher, filter, line.text, line.length);
    if (found < 0)
      return fail_to_filter(L, reader->path, &line, found);
    if (found > 0)
      return push_line(L, &line);
  }
  if (reader->log.lines.error != 0)
    return scan_fail_to_read(L, reader->path, reader->log.lines.error);
  luaL_pushfail(L);
  return 1;
}

static void push_value(lua_State *L, Span cell) {
  Number number;
  if (number_parse(cell, &number))
    binding_push_number(L, number);
  else
    binding_push_span(L, cell);
}

static int scan_titles(lua_State *L) {
  Span rest = binding_check_span(L, 1);
  Span title;
  lua_newtable(L);
  for (lua_Integer column = 1; cells_next_title(&rest, &title); column++) {
    binding_push_span(L, title);
    lua_rawseti(L, -2, column);
  }
  return 1;
}

static int scan_row(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  Span rest = binding_check_span(L, 2);
  Span word;
  lua_Integer columns = (lua_Integer)lua_rawlen(L, 1);
  lua_Integer filled = 0;
  lua_newtable(L);
  while (filled < columns && cells_next_word(&rest, &word)) {
    lua_rawgeti(L, 1, ++filled);
    push_value(L, word);
    lua_rawset(L, -3);
  }
  if (filled < columns || cells_next_word(&rest, &word))
    luaL_pushfail(L);
  return 1;
}

static int scan_pair(lua_State *L) {
  Span line = binding_check_span(L, 1);
  Span separator = binding_check_span(L, 2);
  luaL_argcheck(L, span_length(separator) == 1, 2, "must be one character");
  Span key;
  Span value;
  if (!cells_split_pair(line, *separator.at, &key, &value)) {
    luaL_pushfail(L);
    return 1;
  }
  binding_push_span(L, key);
  push_value(L, value);
  return 2;
}

void scan_add_log_functions(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"read", reader_read},
      {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"log", scan_log}, {"titles", scan_titles}, {"row", scan_row}, {"pair", scan_pair},
      {NULL, NULL},
  };
  binding_define_type(L, READER_TYPE, methods, release_reader);
  luaL_setfuncs(L, functions, 0);
}
