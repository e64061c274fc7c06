#include "text/grid_binding.h"

#include <limits.h>

#include "base/binding.h"
#include "columns/column.h"
#include "formats/number_text.h"
#include "text/escape.h"
#include "text/measure.h"

enum { COLUMNS = 1, ROWS, AS_MARKDOWN, WRITE, BY_WORD = AS_MARKDOWN };

enum { LONGEST_CELL = 60, SHORTEST_RULE = 3, PIECE_BYTES = 1 << 16 };

enum { RULE_ROW = -1, TITLE_ROW = 0 };

typedef struct {
  int title, cells; /* their indexes on the stack; for a stored column, that of its values */
  const StoredColumn *stored;
  bool is_numeric, is_whole;
  size_t width;
  size_t written; /* bytes of the current row's cell that earlier lines have shown */
} Column;

typedef struct {
  Column *columns;
  size_t count;
  bool as_markdown;
  Buffer *out, *printable, *cell;
} Grid;

static Span show_integer(const Grid *grid, const StoredColumn *stored, ColumnCell cell) {
  if (stored->hex_digits == 0) {
    number_write_integer(grid->cell, column_integer(cell));
  } else {
    char text[COLUMN_MOST_HEX_DIGITS];
    column_spell_hex(stored, cell, text);
    buffer_add(grid->cell, text, (size_t)stored->hex_digits);
  }
  return span_of_buffer(grid->cell);
}

/* Returns what is shown of a cell, which is valid until the next call. */
static Span show_cell(lua_State *L, const Grid *grid, const Column *column, lua_Integer row) {
  grid->cell->length = 0;
  if (row == TITLE_ROW) {
    lua_pushvalue(L, column->title);
  } else if (column->stored == NULL) {
    lua_geti(L, column->cells, row);
  } else {
    ColumnCell cell = column_cell(column->stored, row);
    if (column_is_integer(cell))
      return show_integer(grid, column->stored, cell);
    lua_geti(L, column->cells, column_position(cell));
  }
  Span text = lua_toboolean(L, -1) ? binding_check_span(L, -1) : span_of("-");
  text = escape_unprintable(text, grid->printable);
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

/* Reads the column on top of the stack, and pushes its title and its cells. */
static Column read_column(lua_State *L) {
  int table = lua_gettop(L);
  luaL_checktype(L, table, LUA_TTABLE);
  lua_getfield(L, table, "title");
  lua_getfield(L, table, "cells");
  const StoredColumn *stored = luaL_testudata(L, -1, COLUMN_TYPE);
  if (stored != NULL)
    lua_getiuservalue(L, -1, COLUMN_VALUES);
  return (Column){
      .stored = stored,
      .title = table + 1,
      .cells = lua_gettop(L),
      .is_numeric = binding_get_boolean(L, table, "is_numeric"),
      .is_whole = binding_get_boolean(L, table, "is_whole"),
  };
}

static size_t most(size_t a, size_t b) {
  return a > b ? a : b;
}

static bool repeats_cell(const Column *column, lua_Integer row) {
  return column->stored != NULL && row > 1 &&
         column_cell(column->stored, row) == column_cell(column->stored, row - 1);
}

static size_t widest_cell(lua_State *L, const Grid *grid, const Column *column, lua_Integer rows) {
  size_t widest = grid->as_markdown ? SHORTEST_RULE : 0;
  for (lua_Integer row = TITLE_ROW; row <= rows; row++) {
    if (!repeats_cell(column, row))
      widest = most(widest, measure_width(show_cell(L, grid, column, row)));
  }
  return widest;
}

static size_t widest_word(lua_State *L, const Grid *grid, const Column *column, lua_Integer rows) {
  size_t widest = 0;
  for (lua_Integer row = TITLE_ROW; row <= rows; row++) {
    Span cell = show_cell(L, grid, column, row);
    do
      widest = most(widest, measure_width(span_take_until(&cell, " ")));
    while (span_take(&cell, " "));
  }
  return widest;
}

static void add_repeated(Buffer *out, char c, size_t count) {
  while (count-- > 0)
    buffer_add_char(out, c);
}

/* Adds the next line of a cell, and returns true if the cell has more. */
static bool add_cell(lua_State *L, const Grid *grid, Column *column, lua_Integer row) {
  if (row == RULE_ROW) {
    add_repeated(grid->out, '-', column->width - 1);
    buffer_add_char(grid->out, column->is_numeric ? ':' : '-');
    return false;
  }
  Span whole = show_cell(L, grid, column, row), rest = {whole.end, whole.end}, cell = rest;
  if (column->written < span_length(whole))
    cell.at = whole.at + column->written;
  size_t width = measure_width(cell);
  if (width > column->width) {
    rest = cell;
    cell = measure_take_line(&rest, column->width);
    width = measure_width(cell);
  }
  column->written = span_length(whole) - span_length(rest);
  size_t padding = most(column->width, width) - width;
  add_repeated(grid->out, ' ', column->is_numeric ? padding : 0);
  buffer_add_span(grid->out, cell);
  add_repeated(grid->out, ' ', column->is_numeric ? 0 : padding);
  return !span_is_empty(rest);
}

static void add_row(lua_State *L, const Grid *grid, lua_Integer row) {
  Buffer *out = grid->out;
  for (size_t i = 0; i < grid->count; i++)
    grid->columns[i].written = 0;
  for (bool has_more = true, is_first = row == TITLE_ROW; has_more; is_first = false) {
    has_more = false;
    buffer_add_text(out, is_first ? "" : "\n");
    buffer_add_text(out, grid->as_markdown ? "| " : "");
    for (size_t i = 0; i < grid->count; i++) {
      has_more = add_cell(L, grid, &grid->columns[i], row) || has_more;
      buffer_add_text(out, grid->as_markdown ? " | " : "  ");
    }
    out->length = span_length(span_strip_end(span_of_buffer(out), is_blank));
  }
}

static void write_piece(lua_State *L, const Grid *grid) {
  binding_check_memory(L, grid->printable);
  binding_check_memory(L, grid->cell);
  lua_pushvalue(L, WRITE);
  binding_push_buffer(L, grid->out);
  grid->out->length = 0;
  lua_call(L, 1, 0);
}

int text_grid(lua_State *L) {
  lua_settop(L, WRITE);
  luaL_checktype(L, COLUMNS, LUA_TTABLE);
  lua_Integer rows = luaL_checkinteger(L, ROWS);
  Grid grid = {.count = lua_rawlen(L, COLUMNS), .as_markdown = lua_toboolean(L, AS_MARKDOWN)};
  grid.columns = lua_newuserdatauv(L, grid.count * sizeof *grid.columns, 0);
  grid.out = binding_new_buffer(L);
  grid.printable = binding_new_buffer(L);
  grid.cell = binding_new_buffer(L);
  for (size_t i = 0; i < grid.count; i++) {
    luaL_checkstack(L, LUA_MINSTACK, "too many columns");
    lua_geti(L, COLUMNS, (lua_Integer)i + 1);
    double given = binding_get_number(L, lua_gettop(L), "width", 0);
    Column column = read_column(L);
    column.width =
        given >= 1 && given <= INT_MAX ? (size_t)given : widest_cell(L, &grid, &column, rows);
    grid.columns[i] = column;
  }
  add_row(L, &grid, TITLE_ROW);
  if (grid.as_markdown)
    add_row(L, &grid, RULE_ROW);
  for (lua_Integer row = 1; row <= rows; row++) {
    if (grid.out->length >= PIECE_BYTES && !lua_isnil(L, WRITE))
      write_piece(L, &grid);
    add_row(L, &grid, row);
  }
  binding_check_memory(L, grid.printable);
  binding_check_memory(L, grid.cell);
  binding_push_buffer(L, grid.out);
  return 1;
}

int text_column_width(lua_State *L) {
  lua_Integer rows = luaL_checkinteger(L, ROWS);
  bool by_word = lua_toboolean(L, BY_WORD);
  Grid grid = {0};
  grid.printable = binding_new_buffer(L);
  grid.cell = binding_new_buffer(L);
  lua_pushvalue(L, COLUMNS);
  Column column = read_column(L);
  size_t width = (by_word ? widest_word : widest_cell)(L, &grid, &column, rows);
  binding_check_memory(L, grid.printable);
  binding_check_memory(L, grid.cell);
  lua_pushinteger(L, (lua_Integer)width);
  return 1;
}
