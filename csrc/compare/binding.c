/* The rows of a comparison of two runs. Lua says which groups of trials belong together, which rows
   may be compared, and what their changes mean. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "compare/matches.h"
#include "core.h"
#include "stats/shifts.h"

#define ROWS_TYPE "tidemark.compared"

typedef struct {
  Shift shift; /* first, so that a pointer to it also points to the row */
  double medians[SIDES];
  lua_Integer family;
} Row;

typedef struct {
  Matches matched;
  Buffer rows;     /* one for each match */
  Buffer included; /* a pointer to each Shift that is to be estimated */
} Rows;

static int rows_close(lua_State *L) {
  Rows *rows = luaL_checkudata(L, 1, ROWS_TYPE);
  matches_free(&rows->matched);
  buffer_free(&rows->rows);
  buffer_free(&rows->included);
  return 0;
}

static Rows *check_row(lua_State *L, const Match **match, Row **row) {
  Rows *rows = luaL_checkudata(L, 1, ROWS_TYPE);
  lua_Integer number = luaL_checkinteger(L, 2);
  luaL_argcheck(L, number >= 1 && number <= ITEM_COUNT(rows->rows, Row), 2, "out of range");
  *match = &ITEMS(rows->matched.matches, Match)[number - 1];
  *row = &ITEMS(rows->rows, Row)[number - 1];
  return rows;
}

static void push_if(lua_State *L, bool is_there, lua_Integer number) {
  if (is_there)
    lua_pushinteger(L, number);
  else
    lua_pushnil(L);
}

static int rows_samples(lua_State *L) {
  const Match *match = NULL;
  Row *row = NULL;
  check_row(L, &match, &row);
  for (int side = BASE; side < SIDES; side++) {
    const MatchSide *sample = &match->sides[side];
    push_if(L, match->groups[side] != NO_GROUP, match->groups[side]);
    push_if(L, sample->count > 0, sample->series);
    lua_pushinteger(L, sample->count);
  }
  lua_pushinteger(L, match->sides[match->sides[NEW].count > 0 ? NEW : BASE].required);
  return 3 * SIDES + 1;
}

static int rows_convert(lua_State *L) {
  const Match *match = NULL;
  Row *row = NULL;
  check_row(L, &match, &row);
  double factor = luaL_checknumber(L, 3);
  luaL_argcheck(L, factor > 0 && match->sides[BASE].count > 0, 3, "nothing to convert");
  Sample before = row->shift.before;
  for (size_t i = 0; i < before.count; i++)
    before.values[i] = fmax(-DBL_MAX, fmin(DBL_MAX, before.values[i] * factor));
  row->medians[BASE] = sample_median(before);
  return 0;
}

static int rows_include(lua_State *L) {
  const Match *match = NULL;
  Row *row = NULL;
  Rows *rows = check_row(L, &match, &row);
  row->family = luaL_checkinteger(L, 3);
  row->shift.may_be_rounded = lua_toboolean(L, 4);
  row->shift.harmless_sign = (int)luaL_optinteger(L, 5, 0);
  if (row->shift.before.count >= INTERVAL_LEAST_VALUES &&
      row->shift.after.count >= INTERVAL_LEAST_VALUES)
    *(Shift **)columns_append(L, &rows->included, sizeof(Shift *)) = &row->shift;
  return 0;
}

static lua_Integer family_of(const Shift *shift) {
  return ((const Row *)shift)->family;
}

static int by_family(const void *left, const void *right) {
  const Shift *a = *(Shift *const *)left, *b = *(Shift *const *)right;
  if (family_of(a) == family_of(b))
    return (a > b) - (a < b);
  return family_of(a) > family_of(b) ? 1 : -1;
}

/* The chance of a miss is divided among the rows (Bonferroni). */
static int rows_estimate(lua_State *L) {
  Rows *rows = luaL_checkudata(L, 1, ROWS_TYPE);
  Shift **shifts = ITEMS(rows->included, Shift *);
  size_t count = ITEM_COUNT(rows->included, Shift *);
  ShiftRules rules = {.joint_tail = luaL_checknumber(L, 2), .threshold = luaL_checknumber(L, 3)};
  rules.tail = luaL_checknumber(L, 4);
  luaL_argcheck(L, rules.joint_tail > 0 && rules.joint_tail <= rules.tail, 2, "out of range");
  luaL_argcheck(L, rules.tail < 0.5, 4, "not below 0.5");
  if (count > 0) {
    rules.joint_tail /= (double)count;
    qsort(shifts, count, sizeof(Shift *), by_family);
  }
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && family_of(shifts[end]) == family_of(shifts[first]))
      end++;
    if (!shifts_estimate(shifts + first, end - first, rules))
      binding_out_of_memory(L);
  }
  rows->included.length = 0;
  lua_pushinteger(L, (lua_Integer)count);
  return 1;
}

/* The median of counts stays an integer where it is one. */
static void push_median(lua_State *L, const MatchSide *sample, double median) {
  lua_Integer whole = 0;
  if (sample->is_integer && floor(median) == median && lua_numbertointeger(median, &whole))
    lua_pushinteger(L, whole);
  else if (sample->count > 0)
    lua_pushnumber(L, median);
  else
    lua_pushnil(L);
}

static int rows_change(lua_State *L) {
  const Match *match = NULL;
  Row *row = NULL;
  check_row(L, &match, &row);
  Interval interval = row->shift.interval;
  for (int side = BASE; side < SIDES; side++)
    push_median(L, &match->sides[side], row->medians[side]);
  lua_pushstring(L, interval_method_name(interval.method));
  push_if(L, row->shift.sign != 0, row->shift.sign);
  lua_pushboolean(L, row->shift.is_accepted);
  lua_pushboolean(L, row->shift.is_coarse);
  if (interval.method == INTERVAL_TOO_FEW || !isfinite(interval.low) || !isfinite(interval.high))
    return 6;
  lua_pushnumber(L, interval.low);
  lua_pushnumber(L, interval.high);
  return 8;
}

static void add_row(lua_State *L, Rows *rows, const Match *match) {
  Row *row = columns_append(L, &rows->rows, sizeof *row);
  Sample *samples[SIDES] = {&row->shift.before, &row->shift.after};
  for (int side = BASE; side < SIDES; side++) {
    const MatchSide *own = &match->sides[side];
    *samples[side] = (Sample){ITEMS(rows->matched.values, double) + own->first_value, own->count};
    row->medians[side] = own->count > 0 ? sample_median(*samples[side]) : 0;
  }
}

static int compare_rows(lua_State *L) {
  enum { GROUP_LISTS = 1 + SIDES };
  SampleTable tables[SIDES] = {table_check(L, 1 + BASE), table_check(L, 1 + NEW)};
  luaL_checktype(L, GROUP_LISTS + BASE, LUA_TTABLE);
  luaL_checktype(L, GROUP_LISTS + NEW, LUA_TTABLE);
  Rows *rows = binding_new_object(L, ROWS_TYPE, sizeof *rows);
  for (lua_Integer i = 1, count = luaL_len(L, GROUP_LISTS); i <= count; i++) {
    uint32_t groups[SIDES];
    for (int side = BASE; side < SIDES; side++) {
      lua_geti(L, GROUP_LISTS + side, i);
      lua_Unsigned group = (lua_Unsigned)lua_tointeger(L, -1);
      luaL_argcheck(L, group <= tables[side].group_count, GROUP_LISTS + side, "no such group");
      groups[side] = (uint32_t)group;
      lua_pop(L, 1);
    }
    matches_add(L, &rows->matched, tables, groups);
  }
  uint32_t count = ITEM_COUNT(rows->matched.matches, Match);
  for (uint32_t i = 0; i < count; i++)
    add_row(L, rows, &ITEMS(rows->matched.matches, Match)[i]);
  lua_pushinteger(L, count);
  return 2;
}

int open_compare(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"samples", rows_samples},   {"convert", rows_convert}, {"include", rows_include},
      {"estimate", rows_estimate}, {"change", rows_change},   {NULL, NULL},
  };
  static const luaL_Reg functions[] = {{"rows", compare_rows}, {NULL, NULL}};
  binding_define_type(L, ROWS_TYPE, methods, rows_close);
  luaL_newlib(L, functions);
  return 1;
}
