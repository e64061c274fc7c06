/* The arithmetic of charts, and the canvas of those in text. What to draw is decided in Lua. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "plot/canvas.h"
#include "plot/groups_binding.h"
#include "plot/scale.h"

enum { LONGEST_SIDE = 10000 };

static Scale check_scale(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  return (Scale){.low = binding_get_number(L, index, "low", 0),
                 .high = binding_get_number(L, index, "high", 0),
                 .is_log = binding_get_boolean(L, index, "is_log")};
}

static int check_side(lua_State *L, int index) {
  lua_Integer cells = luaL_checkinteger(L, index);
  luaL_argcheck(L, cells >= 1 && cells <= LONGEST_SIDE, index, "not a number of cells");
  return (int)cells;
}

/* Widens `scale` to hold those numbers of a list that lie within `limits`. */
static void include(lua_State *L, int list, Scale limits, Scale *scale) {
  luaL_checktype(L, list, LUA_TTABLE);
  for (lua_Integer index = 1; lua_geti(L, list, index) != LUA_TNIL; index++) {
    double value = luaL_checknumber(L, -1);
    if (value >= limits.low && value <= limits.high) {
      scale->low = fmin(scale->low, value);
      scale->high = fmax(scale->high, value);
    }
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
}

static int plot_ticks(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  Scale scale = {.low = INFINITY, .high = -INFINITY, .is_log = binding_get_boolean(L, 1, "is_log")};
  include(L, 2, (Scale){.low = -INFINITY, .high = INFINITY}, &scale);
  luaL_argcheck(L, scale.low <= scale.high, 2, "no value");
  if (binding_get_boolean(L, 1, "from_zero") && !scale.is_log)
    scale = (Scale){.low = fmin(scale.low, 0), .high = fmax(scale.high, 0)};
  include(L, 3, scale_limits(scale), &scale);
  Ticks ticks = scale_ticks(scale);
  lua_createtable(L, (int)ticks.count, 0);
  for (size_t i = 0; i < ticks.count; i++) {
    lua_pushnumber(L, ticks.values[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int plot_share(lua_State *L) {
  Scale scale = check_scale(L, 1);
  double value = luaL_checknumber(L, 2);
  lua_pushnumber(L, scale_share(scale, value));
  lua_pushboolean(L, value < scale.low || value > scale.high);
  return 2;
}

static int plot_cell(lua_State *L) {
  lua_pushinteger(L, 1 + scale_cell(check_scale(L, 1), luaL_checknumber(L, 2), check_side(L, 3)));
  return 1;
}

/* Each layer is drawn for all series before the next, so that no line covers a marker. */
typedef enum { LINES, INTERVALS, MARKERS, LAYER_COUNT } Layer;

typedef struct {
  Canvas canvas;
  Scale x;
  Scale y;
} Plane;

/* Draws the interval, if there is one, of the mark on top of the stack. */
static void draw_interval(lua_State *L, Plane *plane, int column) {
  if (lua_getfield(L, -1, "ci") == LUA_TTABLE) {
    CanvasPoint ends[2];
    for (int i = 0; i < 2; i++) {
      lua_geti(L, -1, i + 1);
      int row = scale_cell(plane->y, luaL_checknumber(L, -1), plane->canvas.height);
      ends[i] = (CanvasPoint){column, row};
      lua_pop(L, 1);
    }
    canvas_draw_line(&plane->canvas, ends[0], ends[1], CANVAS_INTERVAL);
  }
  lua_pop(L, 1);
}

/* A guide may have a single mark, which has to show beside a marker in the same cell. */
static void draw_dash(Canvas *canvas, CanvasPoint point, char symbol) {
  CanvasPoint left = point, right = point;
  left.column -= point.column > 0;
  right.column += point.column < canvas->width - 1;
  canvas_draw_line(canvas, left, right, symbol);
}

/* Draws one layer of the series on top of the stack. */
static void draw_series(lua_State *L, Plane *plane, Layer layer, char symbol) {
  Canvas *canvas = &plane->canvas;
  bool is_guide = binding_get_boolean(L, -1, "is_guide");
  CanvasPoint previous = {0};
  lua_getfield(L, -1, "marks");
  for (lua_Integer index = 1; lua_geti(L, -1, index) != LUA_TNIL; index++) {
    CanvasPoint point = {scale_cell(plane->x, binding_get_number(L, -1, "x", 0), canvas->width),
                         scale_cell(plane->y, binding_get_number(L, -1, "y", 0), canvas->height)};
    bool is_joined = index > 1 && !binding_get_boolean(L, -1, "starts_line");
    if (layer == LINES && is_guide && !is_joined)
      draw_dash(canvas, point, symbol);
    else if (layer == LINES && is_joined)
      canvas_draw_line(canvas, previous, point, (char)(is_guide ? symbol : CANVAS_LINE));
    else if (layer == INTERVALS)
      draw_interval(L, plane, point.column);
    else if (layer == MARKERS && !is_guide)
      canvas_draw_marker(canvas, point,
                         (char)(binding_get_boolean(L, -1, "misses") ? '!' : symbol));
    previous = point;
    lua_pop(L, 1);
  }
  lua_pop(L, 2);
}

static int plot_canvas(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  Span symbols = binding_check_span(L, 2);
  Plane plane = {.x = check_scale(L, 3), .y = check_scale(L, 4)};
  Canvas *canvas = &plane.canvas;
  *canvas = (Canvas){.width = check_side(L, 5), .height = check_side(L, 6)};
  size_t count = (size_t)canvas->width * (size_t)canvas->height;
  canvas->cells = lua_newuserdatauv(L, count * sizeof *canvas->cells, 0);
  canvas_clear(canvas);
  for (Layer layer = LINES; layer < LAYER_COUNT; layer++) {
    for (size_t i = 0; i < span_length(symbols); i++) {
      lua_geti(L, 1, (lua_Integer)i + 1);
      draw_series(L, &plane, layer, symbols.at[i]);
      lua_pop(L, 1);
    }
  }

  Buffer *line = binding_new_buffer(L);
  lua_createtable(L, canvas->height, 0);
  for (int row = 0; row < canvas->height; row++) {
    line->length = 0;
    canvas_write_row(canvas, row, line);
    binding_push_buffer(L, line);
    lua_rawseti(L, -2, row + 1);
  }
  lua_pushboolean(L, canvas->has_overlap);
  return 2;
}

int open_plot(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"canvas", plot_canvas},
      {"cell", plot_cell},
      {"dimensions", plot_dimensions},
      {"group", plot_group},
      {"share", plot_share},
      {"ticks", plot_ticks},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
