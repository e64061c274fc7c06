/* The change between the halves of pairs. Which trials make a pair is decided in Lua. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "paired/crossover.h"

/* The values of one side of the pairs, in which NAN stands for a missing one. */
static Sample check_side(lua_State *L, int index, size_t count) {
  luaL_checktype(L, index, LUA_TTABLE);
  Sample side = {.values = lua_newuserdatauv(L, count * sizeof(double), 0), .count = count};
  for (size_t i = 0; i < count; i++) {
    bool is_number = lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TNUMBER;
    side.values[i] = is_number ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
  }
  return side;
}

static void set_number(lua_State *L, const char *key, double value) {
  if (isfinite(value)) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
  }
}

static double median_of(Sample sample) {
  sample_sort(sample);
  return sample_median(sample);
}

static double as_share(double shift, bool is_logarithmic, double base) {
  if (is_logarithmic)
    return expm1(shift);
  return shift == 0 ? 0 : shift / fabs(base);
}

static int paired_change(lua_State *L) {
  static const char *const METHODS[] = {"too_few", "ranks", "student"};
  luaL_checktype(L, 3, LUA_TTABLE);
  size_t all = lua_rawlen(L, 3), count = 0;
  double tail = luaL_checknumber(L, 4);
  luaL_argcheck(L, tail > 0 && tail < 0.5, 4, "not between 0 and 0.5");
  Sample base = check_side(L, 1, all), other = check_side(L, 2, all);
  bool is_logarithmic = true;
  for (size_t i = 0; i < all; i++)
    if (isfinite(base.values[i]) && isfinite(other.values[i]))
      is_logarithmic = is_logarithmic && base.values[i] > 0 && other.values[i] > 0;

  Sample orders[2] = {{lua_newuserdatauv(L, all * sizeof(double), 0), 0},
                      {lua_newuserdatauv(L, all * sizeof(double), 0), 0}};
  for (size_t i = 0; i < all; i++) {
    double from = base.values[i], to = other.values[i];
    double difference = is_logarithmic ? log(to) - log(from) : to - from;
    lua_rawgeti(L, 3, (lua_Integer)i + 1);
    Sample *order = &orders[lua_toboolean(L, -1)];
    lua_pop(L, 1);
    if (isfinite(difference)) {
      order->values[order->count++] = difference;
      base.values[count] = from;
      other.values[count++] = to;
    }
  }
  base.count = other.count = count;

  lua_newtable(L);
  binding_set_integer(L, "pairs", (lua_Integer)count);
  double level = count > 0 ? median_of(base) : NAN;
  set_number(L, "base", level);
  set_number(L, "new", count > 0 ? median_of(other) : NAN);
  Crossover found = {.effect = NAN, .method = CROSSOVER_TOO_FEW};
  if (orders[0].count > 0 && orders[1].count > 0)
    found = crossover_estimate(orders[0], orders[1], tail);
  lua_pushstring(L, METHODS[found.method]);
  lua_setfield(L, -2, "ci_method");
  set_number(L, "change", as_share(found.effect, is_logarithmic, level));
  set_number(L, "ratio", is_logarithmic ? exp(found.effect) : NAN);
  if (found.method != CROSSOVER_TOO_FEW) {
    set_number(L, "low", as_share(found.low, is_logarithmic, level));
    set_number(L, "high", as_share(found.high, is_logarithmic, level));
    if (found.low > 0 || found.high < 0)
      binding_set_integer(L, "sign", found.low > 0 ? 1 : -1);
  }
  return 1;
}

int open_paired(lua_State *L) {
  static const luaL_Reg functions[] = {{"change", paired_change}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
