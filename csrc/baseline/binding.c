#include "base/binding.h"
#include "baseline/prediction.h"
#include "core.h"
#include "samples/table.h"

enum { TABLE = 1, GROUP, TAIL };

/* Reads the samples of the series on top of the stack, each of which is one run. Without a place
   for their values, it only counts them. */
static size_t read_values(lua_State *L, const SampleTable *table, Observation *out) {
  size_t count = 0;
  int series = lua_gettop(L);
  luaL_argcheck(L, lua_getfield(L, series, "samples") == LUA_TTABLE, GROUP, "no samples");
  luaL_argcheck(L, lua_getfield(L, series, "factors") == LUA_TTABLE, GROUP, "no factors");
  for (lua_Integer run = 1; lua_rawgeti(L, series + 1, run) != LUA_TNIL; run++) {
    lua_Integer row = lua_tointeger(L, -1);
    luaL_argcheck(L, row >= 1 && (size_t)row <= table->sample_count, GROUP, "no such sample");
    const TableSample *sample = &table->samples[row - 1];
    lua_rawgeti(L, series + 2, run);
    for (size_t i = 0; out != NULL && i < sample->count; i++) {
      double value = table_real(table_value(table, sample, i)) * lua_tonumber(L, -1);
      out[count + i] = (Observation){.value = value, .run = (size_t)run};
    }
    count += sample->count;
    lua_pop(L, 2);
  }
  luaL_argcheck(L, count > 0, GROUP, "a series has no samples");
  lua_settop(L, series);
  return count;
}

/* Sets the results in the series on top of the stack. */
static void write_limits(lua_State *L, const Series *series) {
  binding_set_number(L, "median", series->median);
  binding_set_number(L, "low", series->low);
  binding_set_number(L, "high", series->high);
  binding_set_boolean(L, "is_positive", series->is_positive);
  lua_newtable(L);
  for (size_t i = 0; i < series->count; i++) {
    const Observation *seen = &series->values[i];
    if (seen->value < series->low || seen->value > series->high) {
      lua_createtable(L, 0, 2);
      binding_set_number(L, "value", seen->value);
      binding_set_integer(L, "run", (lua_Integer)seen->run);
      binding_append(L, lua_gettop(L) - 1);
    }
  }
  lua_setfield(L, -2, "outliers");
}

static int predict(lua_State *L) {
  SampleTable table = table_check(L, TABLE);
  luaL_checktype(L, GROUP, LUA_TTABLE);
  double tail = luaL_checknumber(L, TAIL);
  luaL_argcheck(L, tail > 0 && tail < 0.5, TAIL, "must be between 0 and 0.5");
  size_t count = lua_rawlen(L, GROUP), total = 0;
  for (size_t i = 1; i <= count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, GROUP, (lua_Integer)i) == LUA_TTABLE, GROUP, "no series");
    total += read_values(L, &table, NULL);
    lua_pop(L, 1);
  }
  Series *group = lua_newuserdatauv(L, count * sizeof *group, 0);
  Observation *values = lua_newuserdatauv(L, total * sizeof *values, 0);
  double *scratch = lua_newuserdatauv(L, total * sizeof *scratch, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, GROUP, (lua_Integer)i + 1);
    group[i] = (Series){.values = values, .count = read_values(L, &table, values)};
    group[i].has_low = binding_get_boolean(L, lua_gettop(L), "has_low");
    group[i].has_high = binding_get_boolean(L, lua_gettop(L), "has_high");
    values += group[i].count;
    lua_pop(L, 1);
  }
  prediction_set_limits(group, count, tail, scratch);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, GROUP, (lua_Integer)i + 1);
    write_limits(L, &group[i]);
    lua_pop(L, 1);
  }
  return 0;
}

int open_baseline(lua_State *L) {
  static const luaL_Reg functions[] = {{"predict", predict}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
