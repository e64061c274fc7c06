#include "text/grid_binding.h"

#include "base/binding.h"
#include "text/escape.h"
#include "text/measure.h"

enum { COLUMNS = 1, ROWS, AS_MARKDOWN };

enum { LONGEST_CELL = 60, SHORTEST_RULE = 3 };

enum { RULE_ROW = -1, TITLE_ROW = 0 };

typedef struct {
  int title, cells; /* their indexes on the stack */
  bool is_numeric, is_whole;
  size_t width;
} Column;

typedef struct {
  Column *columns;
  size_t count;
  bool as_markdown;
  Buffer *out, *printable, *cell;
} Grid;

/* Returns what is shown of a cell, which is valid until the next call. */
static Span show_cell(lua_State *L, const Grid *grid, const Column *column, lua_Integer row) {
  if (row == TITLE_ROW)
    lua_pushvalue(L, column->title);
  else
    lua_geti(L, column->cells, row);
  Span text = lua_toboolean(L, -1) ? binding_check_span(L, -1) : span_of("-");
  text = escape_unprintable(text, grid->printable);
  grid->cell->length = 0;
  if (grid->as_markdown) {
    escape_markdown(grid->cell, text);
  } else {
    bool is_clipped = !column->is_whole && measure_clip(&text, LONGEST_CELL);
    buffer_add_span(grid->cell, text);
    if (is_clipped)
      buffer_add_text(grid->cell, MEASURE_ELLIPSIS);
  }
  lua_pop(L, 1);
  return span_of_buffer(grid->cell);
}

/* Leaves the column, its title and its cells on the stack. */
static Column read_column(lua_State *L, const Grid *grid, size_t index, lua_Integer rows) {
  luaL_checkstack(L, LUA_MINSTACK, "too many columns");
  lua_geti(L, COLUMNS, (lua_Integer)index + 1);
  int table = lua_gettop(L);
  lua_getfield(L, table, "title");
  lua_getfield(L, table, "cells");
  Column column = {
      .title = table + 1,
      .cells = table + 2,
      .is_numeric = binding_get_boolean(L, table, "is_numeric"),
      .is_whole = binding_get_boolean(L, table, "is_whole"),
      .width = grid->as_markdown ? SHORTEST_RULE : 0,
  };
  for (lua_Integer row = TITLE_ROW; row <= rows; row++) {
    size_t width = measure_width(show_cell(L, grid, &column, row));
    column.width = width > column.width ? width : column.width;
  }
  return column;
}

static void add_repeated(Buffer *out, char c, size_t count) {
  while (count-- > 0)
    buffer_add_char(out, c);
}

static void add_cell(lua_State *L, const Grid *grid, const Column *column, lua_Integer row) {
  if (row == RULE_ROW) {
    add_repeated(grid->out, '-', column->width - 1);
    buffer_add_char(grid->out, column->is_numeric ? ':' : '-');
    return;
  }
  Span cell = show_cell(L, grid, column, row);
  size_t width = measure_width(cell), padding = column->width > width ? column->width - width : 0;
  add_repeated(grid->out, ' ', column->is_numeric ? padding : 0);
  buffer_add_span(grid->out, cell);
  add_repeated(grid->out, ' ', column->is_numeric ? 0 : padding);
}

static void add_line(lua_State *L, const Grid *grid, lua_Integer row) {
  Buffer *out = grid->out;
  buffer_add_text(out, row == TITLE_ROW ? "" : "\n");
  buffer_add_text(out, grid->as_markdown ? "| " : "");
  for (size_t i = 0; i < grid->count; i++) {
    add_cell(L, grid, &grid->columns[i], row);
    buffer_add_text(out, grid->as_markdown ? " | " : "  ");
  }
  out->length = span_length(span_strip_end(span_of_buffer(out), is_blank));
}

int text_grid(lua_State *L) {
  luaL_checktype(L, COLUMNS, LUA_TTABLE);
  lua_Integer rows = luaL_checkinteger(L, ROWS);
  Grid grid = {.count = lua_rawlen(L, COLUMNS), .as_markdown = lua_toboolean(L, AS_MARKDOWN)};
  grid.columns = lua_newuserdatauv(L, grid.count * sizeof *grid.columns, 0);
  grid.out = binding_new_buffer(L);
  grid.printable = binding_new_buffer(L);
  grid.cell = binding_new_buffer(L);
  for (size_t i = 0; i < grid.count; i++)
    grid.columns[i] = read_column(L, &grid, i, rows);
  add_line(L, &grid, TITLE_ROW);
  if (grid.as_markdown)
    add_line(L, &grid, RULE_ROW);
  for (lua_Integer row = 1; row <= rows; row++)
    add_line(L, &grid, row);
  binding_check_memory(L, grid.printable);
  binding_check_memory(L, grid.cell);
  binding_push_buffer(L, grid.out);
  return 1;
}
