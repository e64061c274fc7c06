#include "samples/summary.h"

#include "base/binding.h"
#include "stats/interval.h"

enum { FEW_VALUES = 256, LEAST_FOR_OUTLIERS = 5 };

/* The median absolute deviation times this is the standard deviation of a normal distribution. */
static const double NORMAL_SPREAD = 1.4826;

/* An outlier lies this many standard deviations from the median, and also this share of it. Without
   the share, any difference among nearly equal values would make an outlier. */
static const double OUTLIER_SPREADS = 3.5, OUTLIER_SHARE = 0.05;

static void set_number(lua_State *L, const char *name, Number number) {
  binding_push_number(L, number);
  lua_setfield(L, -2, name);
}

static void set_extremes(lua_State *L, const SampleTable *table, const TableSample *sample) {
  Number least = table_number(table_value(table, sample, 0)), most = least;
  for (size_t i = 1; i < sample->count; i++) {
    Number number = table_number(table_value(table, sample, i));
    if (number_value(&number) < number_value(&least))
      least = number;
    if (number_value(&number) > number_value(&most))
      most = number;
  }
  set_number(L, "min", least);
  set_number(L, "max", most);
}

/* The median of counts stays an integer where it is one. */
static void set_median(lua_State *L, double median, bool is_of_integers) {
  lua_Integer whole = 0;
  if (is_of_integers && floor(median) == median && lua_numbertointeger(median, &whole))
    lua_pushinteger(L, whole);
  else
    lua_pushnumber(L, median);
  lua_setfield(L, -2, "median");
}

static void set_interval(lua_State *L, Interval interval) {
  lua_pushstring(L, interval_method_name(interval.method));
  lua_setfield(L, -2, "ci_method");
  if (interval.method == INTERVAL_TOO_FEW) {
    lua_pushnil(L);
  } else {
    lua_createtable(L, 2, 0);
    lua_pushnumber(L, interval.low);
    lua_rawseti(L, -2, 1);
    lua_pushnumber(L, interval.high);
    lua_rawseti(L, -2, 2);
  }
  lua_setfield(L, -2, "ci");
}

/* Overwrites the sorted values. */
static void set_outliers(lua_State *L, const SampleTable *table, const TableSample *sample,
                         Sample sorted) {
  lua_getfield(L, -1, "outliers");
  int list = lua_gettop(L);
  luaL_checktype(L, list, LUA_TTABLE);
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, list); i > 0; i--) {
    lua_pushnil(L);
    lua_rawseti(L, list, i);
  }
  if (sorted.count >= LEAST_FOR_OUTLIERS) {
    double median = sample_median(sorted), spread = NORMAL_SPREAD * sample_median_deviation(sorted);
    double limit = fmax(OUTLIER_SPREADS * spread, OUTLIER_SHARE * fabs(median));
    for (size_t i = 0; i < sample->count; i++) {
      const TableValue *value = table_value(table, sample, i);
      if (fabs(table_real(value) - median) > limit) {
        lua_pushinteger(L, table->trials[value->trial].id);
        binding_append(L, list);
      }
    }
  }
  lua_pop(L, 1);
}

void summary_set_figures(lua_State *L, const SampleTable *table, const TableSample *sample) {
  int summary = lua_gettop(L);
  double few[FEW_VALUES];
  Sample numbers = {few, sample->count};
  if (numbers.count > FEW_VALUES)
    numbers.values = lua_newuserdatauv(L, numbers.count * sizeof *few, 0);
  lua_pushvalue(L, summary);
  table_copy_values(table, sample, numbers.values);
  binding_set_integer(L, "n", sample->count);
  set_number(L, "mean", (Number){.real = sample_mean(numbers)});
  if (numbers.count > 1)
    lua_pushnumber(L, fmin(sample_deviation(numbers), DBL_MAX));
  else
    lua_pushnil(L);
  lua_setfield(L, -2, "stddev");
  set_extremes(L, table, sample);
  sample_sort(numbers);
  set_median(L, sample_median(numbers), table_value(table, sample, 0)->is_integer);
  set_interval(L, interval_of_median(numbers));
  set_outliers(L, table, sample, numbers);
  lua_settop(L, summary);
}
