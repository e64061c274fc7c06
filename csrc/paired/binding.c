/* Joins the values of two points into pairs, and gives the change within those. */
#include "base/binding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "paired/crossover.h"
#include "samples/table.h"

enum { SAMPLES = 1, TURNS, BASE, OTHER, TAIL };

/* The strings belong to the table of turns. */
typedef struct {
  const char *allocation;
  lua_Integer turn;
  int32_t repetition;
  double value;
} Half;

typedef struct {
  Half *halves;
  size_t count;
} Side;

static int by_repetition(const void *one, const void *other) {
  int32_t first = ((const Half *)one)->repetition, second = ((const Half *)other)->repetition;
  return (first > second) - (first < second);
}

/* A trial that has no turn gets no half. */
static void add_half(lua_State *L, Side *side, const TableTrial *trial, double value) {
  int top = lua_gettop(L);
  if (lua_rawgeti(L, TURNS, trial->id) == LUA_TTABLE &&
      lua_getfield(L, -1, "allocation") == LUA_TSTRING &&
      lua_getfield(L, -2, "turn") == LUA_TNUMBER)
    side->halves[side->count++] =
        (Half){lua_tostring(L, -2), lua_tointeger(L, -1), trial->repetition, value};
  lua_settop(L, top);
}

static size_t check_row(lua_State *L, int index, const char *field, size_t count) {
  double row = binding_get_number(L, index, field, 0);
  luaL_argcheck(L, row >= 0 && row <= (double)count, index, "no such row");
  return (size_t)row;
}

/* Pushes a userdata that holds the halves. */
static Side check_side(lua_State *L, const SampleTable *table, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  size_t sample = check_row(L, index, "sample", table->sample_count);
  size_t group = check_row(L, index, "timed", table->group_count);
  double factor = binding_get_number(L, index, "factor", 1);
  size_t count = sample  ? table->samples[sample - 1].count
                 : group ? table->groups[group - 1].trial_count
                         : 0;
  Side side = {lua_newuserdatauv(L, count * sizeof(Half), 0), 0};
  for (size_t i = 0; sample && i < count; i++) {
    const TableValue *value = table_value(table, &table->samples[sample - 1], i);
    add_half(L, &side, &table->trials[value->trial], factor * table_real(value));
  }
  for (size_t i = 0; !sample && i < count; i++) {
    const TableTrial *trial =
        &table->trials[table->trial_order[table->groups[group - 1].first_trial + i]];
    if (trial->has_values && trial->has_seconds)
      add_half(L, &side, trial, factor * (double)number_value(&trial->seconds));
  }
  qsort(side.halves, side.count, sizeof(Half), by_repetition);
  return side;
}

/* Keeps the halves that ran in the same repetition and allocation, at equal places. */
static size_t keep_pairs(Side base, Side other) {
  size_t count = 0;
  for (size_t i = 0, j = 0; i < base.count && j < other.count;) {
    Half one = base.halves[i], partner = other.halves[j];
    i += one.repetition <= partner.repetition;
    j += partner.repetition <= one.repetition;
    if (one.repetition == partner.repetition && strcmp(one.allocation, partner.allocation) == 0 &&
        isfinite(partner.value - one.value)) {
      base.halves[count] = one;
      other.halves[count++] = partner;
    }
  }
  return count;
}

static double median_of(const Half *halves, Sample scratch) {
  for (size_t i = 0; i < scratch.count; i++)
    scratch.values[i] = halves[i].value;
  sample_sort(scratch);
  return scratch.count > 0 ? sample_median(scratch) : NAN;
}

static double as_share(double shift, bool is_logarithmic, double level) {
  if (is_logarithmic)
    return expm1(shift);
  return shift == 0 ? 0 : shift / fabs(level);
}

static int paired_change(lua_State *L) {
  SampleTable table = table_check(L, SAMPLES);
  luaL_checktype(L, TURNS, LUA_TTABLE);
  double tail = luaL_checknumber(L, TAIL);
  luaL_argcheck(L, tail > 0 && tail < 0.5, TAIL, "not between 0 and 0.5");
  Side base = check_side(L, &table, BASE), other = check_side(L, &table, OTHER);
  size_t count = keep_pairs(base, other);
  double *scratch = lua_newuserdatauv(L, 2 * count * sizeof *scratch, 0);
  double level = median_of(base.halves, (Sample){scratch, count});
  lua_newtable(L);
  binding_set_integer(L, "pairs", (lua_Integer)count);
  binding_set_finite(L, "base", level);
  binding_set_finite(L, "new", median_of(other.halves, (Sample){scratch, count}));

  bool is_logarithmic = true;
  for (size_t i = 0; i < count; i++)
    is_logarithmic = is_logarithmic && base.halves[i].value > 0 && other.halves[i].value > 0;
  Sample forward = {scratch, 0}, backward = {scratch + count, 0};
  for (size_t i = 0; i < count; i++) {
    double from = base.halves[i].value, to = other.halves[i].value;
    Sample *order = base.halves[i].turn < other.halves[i].turn ? &forward : &backward;
    order->values[order->count++] = is_logarithmic ? log(to) - log(from) : to - from;
  }
  Crossover found = crossover_estimate(forward, backward, tail);
  lua_pushstring(L, interval_method_name(found.interval.method));
  lua_setfield(L, -2, "ci_method");
  binding_set_finite(L, "change", as_share(found.effect, is_logarithmic, level));
  binding_set_finite(L, "ratio", is_logarithmic ? exp(found.effect) : NAN);
  if (found.interval.method != INTERVAL_TOO_FEW) {
    binding_set_finite(L, "low", as_share(found.interval.low, is_logarithmic, level));
    binding_set_finite(L, "high", as_share(found.interval.high, is_logarithmic, level));
    if (found.interval.low > 0 || found.interval.high < 0)
      binding_set_integer(L, "sign", found.interval.low > 0 ? 1 : -1);
  }
  return 1;
}

int open_paired(lua_State *L) {
  static const luaL_Reg functions[] = {{"change", paired_change}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
