/* Splits CSV into records. Lua chooses the separator and the header. */
#include "base/binding.h"
#include "core.h"
#include "text/measure.h"

typedef struct {
  Span rest;
  char ends[3]; /* the separator and a newline */
  Buffer *cell;
  Fault fault; /* the first of this record */
} Splitter;

static void note_fault(Splitter *splitter, Fault fault) {
  if (splitter->fault == NULL)
    splitter->fault = fault;
}

/* The form ="007" is how a spreadsheet is told to keep the zeros. */
static bool take_opening_quote(Span *text) {
  while (span_take(text, " "))
    continue;
  return span_take(text, "\"") || span_take(text, "=\"");
}

/* Consumes what comes before the closing quote, and returns false if there is none. */
static bool take_quoted(Span *text, Buffer *cell) {
  cell->length = 0;
  for (;;) {
    buffer_add_span(cell, span_take_until(text, "\""));
    if (!span_take(text, "\"\""))
      return !span_is_empty(*text);
    buffer_add_char(cell, '"');
  }
}

/* The cell is valid until the next call. */
static Span take_cell(Splitter *splitter) {
  Span quoted = splitter->rest;
  if (!take_opening_quote(&quoted))
    return measure_visible(span_take_until(&splitter->rest, splitter->ends));
  if (!take_quoted(&quoted, splitter->cell)) {
    span_take_until(&splitter->rest, splitter->ends);
    note_fault(splitter, "a quote opens and never closes");
    return span_of("");
  }
  splitter->rest = quoted;
  Span after = span_take_until(&splitter->rest, splitter->ends);
  span_take(&after, "\"");
  if (!span_is_empty(measure_visible(after)))
    note_fault(splitter, "text follows a closing quote; inside quotes, write a quote as \"\"");
  return span_of_buffer(splitter->cell);
}

/* Pushes the next record, and returns false if it has neither a filled cell nor a fault. */
static bool push_record(lua_State *L, Splitter *splitter) {
  lua_Integer width = 0, filled = 0;
  splitter->fault = NULL;
  lua_createtable(L, 0, 4);
  lua_newtable(L);
  do {
    Span cell = take_cell(splitter);
    binding_push_span(L, cell);
    lua_rawseti(L, -2, ++width);
    if (!span_is_empty(measure_visible(cell)))
      filled = width;
  } while (span_take(&splitter->rest, (char[]){splitter->ends[0], '\0'}));
  span_take(&splitter->rest, "\n");
  for (lua_Integer blank = width; blank > filled; blank--) {
    lua_pushnil(L);
    lua_rawseti(L, -2, blank);
  }
  lua_setfield(L, -2, "cells");
  binding_set_integer(L, "width", width);
  lua_pushstring(L, splitter->fault);
  lua_setfield(L, -2, "fault");
  return filled > 0 || splitter->fault != NULL;
}

static int csv_split(lua_State *L) {
  Span text = binding_check_span(L, 1);
  const char *separator = luaL_checkstring(L, 2);
  luaL_argcheck(L, strlen(separator) == 1, 2, "not one byte");
  Splitter splitter = {.rest = text, .ends = {*separator, '\n'}, .cell = binding_new_buffer(L)};
  lua_newtable(L);
  for (lua_Integer line = 1; !span_is_empty(splitter.rest);) {
    bool holds_anything = push_record(L, &splitter);
    binding_set_integer(L, "line", line);
    if (holds_anything)
      binding_append(L, -2);
    else
      lua_pop(L, 1);
    for (; text.at < splitter.rest.at; text.at++)
      line += *text.at == '\n';
  }
  binding_check_memory(L, splitter.cell);
  return 1;
}

int open_csv(lua_State *L) {
  static const luaL_Reg functions[] = {{"split", csv_split}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
