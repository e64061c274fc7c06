/* Statistics of lists of numbers. Which method suits which sample is decided in Lua. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "stats/critical.h"
#include "stats/interval.h"
#include "stats/pairs.h"
#include "stats/rate.h"
#include "stats/sample.h"

/* Pushes a userdata that holds the copy, so read any other arguments first. */
static Sample check_sample(lua_State *L, int index, size_t least) {
  luaL_checktype(L, index, LUA_TTABLE);
  Sample sample = {.count = lua_rawlen(L, index)};
  luaL_argcheck(L, sample.count >= least, index, "too few values");
  sample.values = lua_newuserdatauv(L, sample.count * sizeof *sample.values, 0);
  for (size_t i = 0; i < sample.count; i++) {
    int type = lua_rawgeti(L, index, (lua_Integer)i + 1);
    sample.values[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
    luaL_argcheck(L, type == LUA_TNUMBER && isfinite(sample.values[i]), index,
                  "a value is not a finite number");
  }
  return sample;
}

static Sample check_sorted(lua_State *L, int index) {
  Sample sample = check_sample(L, index, 1);
  sample_sort(sample);
  return sample;
}

static double check_tail(lua_State *L, int index) {
  double tail = luaL_checknumber(L, index);
  luaL_argcheck(L, tail > 0 && tail < 0.5, index, "not between 0 and 0.5");
  return tail;
}

static int stats_sum(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  double total = 0;
  for (lua_Integer i = 1; lua_geti(L, 1, i) != LUA_TNIL; i++) {
    total += luaL_checknumber(L, -1);
    lua_pop(L, 1);
  }
  lua_pushnumber(L, total);
  return 1;
}

/* Lua compares the values, so that an integer stays an integer. */
static int push_extreme(lua_State *L, bool is_least) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer count = luaL_len(L, 1);
  lua_geti(L, 1, 1);
  for (lua_Integer i = 2; i <= count; i++) {
    lua_geti(L, 1, i);
    if (is_least ? lua_compare(L, -1, -2, LUA_OPLT) : lua_compare(L, -2, -1, LUA_OPLT))
      lua_copy(L, -1, -2);
    lua_pop(L, 1);
  }
  return 1;
}

static int stats_min(lua_State *L) {
  return push_extreme(L, true);
}

static int stats_max(lua_State *L) {
  return push_extreme(L, false);
}

static int stats_mean(lua_State *L) {
  lua_pushnumber(L, sample_mean(check_sample(L, 1, 1)));
  return 1;
}

static int stats_deviation(lua_State *L) {
  lua_pushnumber(L, sample_deviation(check_sample(L, 1, 2)));
  return 1;
}

static int stats_median(lua_State *L) {
  lua_pushnumber(L, sample_median(check_sorted(L, 1)));
  return 1;
}

static int stats_median_deviation(lua_State *L) {
  lua_pushnumber(L, sample_median_deviation(check_sorted(L, 1)));
  return 1;
}

static int stats_interval(lua_State *L) {
  Sample sample = check_sample(L, 1, 0);
  sample_sort(sample);
  Interval interval = interval_of_median(sample);
  if (interval.method == INTERVAL_TOO_FEW) {
    lua_pushnil(L);
    lua_pushnil(L);
  } else {
    lua_pushnumber(L, interval.low);
    lua_pushnumber(L, interval.high);
  }
  lua_pushstring(L, interval_method_name(interval.method));
  return 3;
}

static int stats_sign_interval(lua_State *L) {
  double tail = check_tail(L, 2);
  Sample sorted = check_sorted(L, 1);
  size_t rank = critical_sign_rank(tail, sorted.count);
  if (rank == 0)
    return 0;
  lua_pushnumber(L, sorted.values[rank - 1]);
  lua_pushnumber(L, sorted.values[sorted.count - rank]);
  return 2;
}

static int stats_shift_interval(lua_State *L) {
  double tail = check_tail(L, 3);
  Sample before = check_sorted(L, 1), after = check_sorted(L, 2);
  size_t rank = critical_pair_rank(tail, before.count, after.count);
  if (rank == 0)
    return 0;
  lua_pushnumber(L, pairs_difference(before, after, rank));
  lua_pushnumber(L, pairs_difference(before, after, before.count * after.count + 1 - rank));
  return 2;
}

static int stats_critical_student(lua_State *L) {
  double tail = check_tail(L, 1), degrees = luaL_checknumber(L, 2);
  luaL_argcheck(L, degrees > 0 && isfinite(degrees), 2, "not a positive number");
  lua_pushnumber(L, critical_student(tail, degrees));
  return 1;
}

static Rate check_rate(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  double hits = binding_get_number(L, index, "hits", -1);
  double count = binding_get_number(L, index, "count", -1);
  luaL_argcheck(L, hits >= 0 && hits <= count && count <= INT32_MAX, index, "not a rate");
  return (Rate){.hits = (int64_t)hits, .count = (int64_t)count};
}

static int stats_chance_of_rise(lua_State *L) {
  lua_pushnumber(L, rate_chance_of_rise(check_rate(L, 1), check_rate(L, 2)));
  return 1;
}

int open_stats(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"sum", stats_sum},
      {"min", stats_min},
      {"max", stats_max},
      {"mean", stats_mean},
      {"deviation", stats_deviation},
      {"median", stats_median},
      {"median_deviation", stats_median_deviation},
      {"interval", stats_interval},
      {"sign_interval", stats_sign_interval},
      {"shift_interval", stats_shift_interval},
      {"critical_student", stats_critical_student},
      {"chance_of_rise", stats_chance_of_rise},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
