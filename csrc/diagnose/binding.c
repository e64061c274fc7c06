#include <math.h>
#include <stdlib.h>

#include "base/binding.h"
#include "core.h"
#include "diagnose/effect.h"
#include "diagnose/round.h"
#include "stats/sample.h"

/* These stay at the bottom of the stack. NUMBERS gives each host's number by its name. */
enum { INPUT = 1, MEMORY, NAMES, NUMBERS };

/* A recipe that fails on every group in so many rounds would only go on failing. */
enum { ROUNDS_TO_GIVE_UP = 2 };

/* A value of 0 has no logarithm, and counts as this. */
static const double LEAST_VALUE = 1e-30;

static void *allocate(void *owner, size_t count, size_t size) {
  lua_State *L = owner;
  void *memory = memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
  binding_append(L, MEMORY);
  return memory;
}

/* Pushes a list that is a field of a table, and returns its length. */
static size_t push_list(lua_State *L, int table, const char *key) {
  if (lua_getfield(L, table, key) != LUA_TTABLE)
    luaL_error(L, "%s must be a list", key);
  return lua_rawlen(L, -1);
}

static size_t get_count(lua_State *L, int table, const char *key) {
  double count = binding_get_number(L, lua_absindex(L, table), key, -1);
  if (!(count >= 0 && count <= UINT32_MAX))
    luaL_error(L, "%s must be a count", key);
  return (size_t)count;
}

/* Returns the number of a host in the list on top of the stack. */
static size_t get_host(lua_State *L, size_t index) {
  lua_rawgeti(L, -1, (lua_Integer)index + 1);
  luaL_argcheck(L, lua_rawget(L, NUMBERS) == LUA_TNUMBER, INPUT, "unknown host");
  size_t host = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return host;
}

/* A level means the same for each host, even for one that is alone under its switch or under none.
   Otherwise groups that cross switches would be compared with groups that do not. */
static void read_switches(lua_State *L, Survey *survey) {
  size_t top = get_count(L, INPUT, "top_level");
  top = top < MOST_SPANS ? top : MOST_SPANS - 1;
  for (size_t host = 0; host < survey->host_count; host++)
    for (size_t level = 0; level < MOST_SPANS; level++)
      survey->hosts[host].switches[level] =
          level < top ? (Range){host, 1} : (Range){0, survey->host_count};
  survey->switch_count = push_list(L, INPUT, "switches");
  Range *switches = SURVEY_NEW(survey, Range, survey->switch_count);
  for (size_t i = 0; i < survey->switch_count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TTABLE, INPUT, "no switch");
    size_t first = get_count(L, -1, "first"), last = get_count(L, -1, "last");
    luaL_argcheck(L, first > 0 && first <= last && last <= survey->host_count, INPUT, "no range");
    switches[i] = (Range){first - 1, last - first + 1};
    for (size_t level = get_count(L, -1, "level"); level < top; level++)
      for (size_t host = first - 1; host < last; host++)
        survey->hosts[host].switches[level] = switches[i];
    lua_pop(L, 1);
  }
  survey->switches = switches;
}

static void read_hosts(lua_State *L, Survey *survey) {
  survey->host_count = push_list(L, INPUT, "hosts");
  luaL_argcheck(L, survey->host_count > 0, INPUT, "no hosts");
  survey->hosts = SURVEY_NEW(survey, Host, survey->host_count);
  lua_createtable(L, 0, (int)survey->host_count);
  for (size_t host = 0; host < survey->host_count; host++) {
    lua_rawgeti(L, NAMES, (lua_Integer)host + 1);
    lua_pushinteger(L, (lua_Integer)host);
    lua_rawset(L, NUMBERS);
  }
  for (size_t i = push_list(L, INPUT, "lost"); i-- > 0;)
    survey->hosts[get_host(L, i)].is_lost = true;
  read_switches(L, survey);
  survey->size_count = push_list(L, INPUT, "sizes");
  luaL_argcheck(L, survey->size_count - 1 < MOST_SIZES, INPUT, "too few or too many sizes");
  for (size_t i = 0; i < survey->size_count; i++) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    size_t size = survey->sizes[i] = (size_t)lua_tointeger(L, -1);
    bool fits = size > (i > 0 ? survey->sizes[i - 1] : 0) && size <= survey->host_count;
    luaL_argcheck(L, fits, INPUT, "sizes must ascend, up to the number of hosts");
    lua_pop(L, 1);
  }
  lua_settop(L, NUMBERS);
}

static int ascending(const void *one, const void *other) {
  size_t a = *(const size_t *)one, b = *(const size_t *)other;
  return (a > b) - (a < b);
}

static int by_round(const void *one, const void *other) {
  const Measurement *a = one, *b = other;
  return a->round != b->round ? ascending(&a->round, &b->round) : ascending(a->hosts, b->hosts);
}

/* Reads the table on top of the stack. It is no evidence if it failed with a host that is lost. */
static bool read_measurement(lua_State *L, const Survey *survey, double sign, Measurement *group) {
  double value = binding_get_number(L, lua_gettop(L), "value", NAN);
  group->score = isfinite(value) ? sign * log(fmax(value, LEAST_VALUE)) : -INFINITY;
  group->round = get_count(L, -1, "round");
  luaL_argcheck(L, group->round <= survey->rounds, INPUT, "a group's round is not over");
  group->size = push_list(L, -1, "hosts");
  bool has_size = false, has_lost = false;
  for (size_t i = 0; i < survey->size_count; i++)
    has_size |= survey->sizes[i] == group->size;
  luaL_argcheck(L, has_size, INPUT, "a group has none of the sizes");
  size_t *hosts = SURVEY_NEW(survey, size_t, group->size);
  for (size_t at = 0; at < group->size; at++) {
    hosts[at] = get_host(L, at);
    has_lost |= survey->hosts[hosts[at]].is_lost;
  }
  qsort(hosts, group->size, sizeof *hosts, ascending);
  for (size_t at = 1; at < group->size; at++)
    luaL_argcheck(L, hosts[at - 1] != hosts[at], INPUT, "a group has a host twice");
  group->hosts = hosts;
  lua_pop(L, 1);
  return isfinite(value) || !has_lost;
}

/* Returns whether any has a value. */
static bool read_measurements(lua_State *L, Survey *survey, double sign) {
  size_t count = push_list(L, INPUT, "measurements");
  survey->measurements = SURVEY_NEW(survey, Measurement, count);
  bool has_value = false;
  for (size_t i = 0; i < count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, -1, (lua_Integer)i + 1) == LUA_TTABLE, INPUT, "no group");
    Measurement *group = &survey->measurements[survey->measurement_count];
    survey->measurement_count += read_measurement(L, survey, sign, group);
    has_value |= isfinite(group->score);
    lua_pop(L, 1);
  }
  qsort(survey->measurements, survey->measurement_count, sizeof(Measurement), by_round);
  lua_pop(L, 1);
  return has_value;
}

/* Adds a host's name to the list on top of the stack. */
static void append_host(lua_State *L, size_t host) {
  lua_rawgeti(L, NAMES, (lua_Integer)host + 1);
  binding_append(L, lua_gettop(L) - 1);
}

static void set_groups(lua_State *L, Round round) {
  lua_newtable(L);
  for (size_t i = 0; i < round.group_count; round.hosts += round.sizes[i++]) {
    qsort(round.hosts, round.sizes[i], sizeof *round.hosts, ascending);
    lua_newtable(L);
    for (size_t at = 0; at < round.sizes[i]; at++)
      append_host(L, round.hosts[at]);
    binding_append(L, lua_gettop(L) - 1);
  }
  lua_setfield(L, -2, "groups");
}

static void push_cause(lua_State *L, const Part *part, Effect effect, double sign) {
  static const char *const KINDS[] = {"node", "link", "switch"};
  lua_newtable(L);
  lua_pushstring(L, KINDS[part->kind]);
  lua_setfield(L, -2, "kind");
  lua_newtable(L);
  for (size_t at = 0; at < part->host_count; at++)
    append_host(L, part->hosts[at]);
  for (size_t host = part->range.first; range_has(part->range, host); host++)
    append_host(L, host);
  lua_setfield(L, -2, "hosts");
  binding_set_integer(L, "groups", (lua_Integer)effect.groups);
  binding_set_integer(L, "slow", (lua_Integer)effect.slow);
  binding_set_integer(L, "failed", (lua_Integer)effect.failed);
  binding_set_boolean(L, "is_intermittent", effect.is_intermittent);
  binding_set_boolean(L, "is_uplink", part->is_uplink);
  if (effect.spares_small_groups)
    binding_set_integer(L, "least_size", (lua_Integer)part->least_size);
  binding_set_finite(L, "change", expm1(-sign * effect.loss));
  if (isnan(effect.margin))
    return;
  lua_newtable(L);
  for (int side = -1; side <= 1; side += 2) {
    lua_pushnumber(L, expm1(side * effect.margin - sign * effect.loss));
    binding_append(L, lua_gettop(L) - 1);
  }
  lua_setfield(L, -2, "ci");
}

static void set_causes(lua_State *L, Workspace *workspace, Causes causes, double sign) {
  for (int is_confirmed = 0; is_confirmed <= 1; is_confirmed++) {
    lua_newtable(L);
    for (const Cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
      if ((cause->standing == STANDING_CONFIRMED) != is_confirmed)
        continue;
      push_cause(L, &cause->evidence.part, effect_of(workspace, cause), sign);
      binding_append(L, lua_gettop(L) - 1);
    }
    lua_setfield(L, -2, is_confirmed ? "findings" : "suspects");
  }
}

/* Users are told the standard deviation. The noise of a Reference errs low, to miss no suspect. */
static double deviation_of(const Survey *survey, Measurements ranking) {
  Sample scores = {SURVEY_NEW(survey, double, ranking.count), 0};
  for (size_t i = 0; i < ranking.count; i++)
    if (isfinite(ranking.items[i]->adjusted))
      scores.values[scores.count++] = ranking.items[i]->adjusted;
  return scores.count > 1 ? sample_deviation(scores) : 0;
}

static void set_kinds(lua_State *L, const Survey *survey, double sign) {
  lua_newtable(L);
  for (size_t kind = 0; kind < KIND_COUNT; kind++) {
    Measurements ranking = survey->ranking[kind];
    if (ranking.count == 0)
      continue;
    Reference reference = survey_reference(survey, kind, (Measurements){0});
    lua_newtable(L);
    binding_set_integer(L, "size", (lua_Integer)survey->sizes[kind / MOST_SPANS]);
    binding_set_integer(L, "span", (lua_Integer)(kind % MOST_SPANS));
    binding_set_integer(L, "groups", (lua_Integer)ranking.count);
    const Measurement *worst = ranking.items[0];
    binding_set_integer(L, "failed", isfinite(worst->score) ? 0 : (lua_Integer)worst->rank);
    if (isfinite(reference.level)) {
      binding_set_number(L, "median", exp(sign * reference.level));
      binding_set_number(L, "noise", deviation_of(survey, ranking));
    }
    binding_append(L, lua_gettop(L) - 1);
  }
  lua_setfield(L, -2, "kinds");
}

static void set_untested(lua_State *L, const Survey *survey, const size_t *fine) {
  Reference references[KIND_COUNT];
  survey_references(survey, references);
  lua_newtable(L);
  for (size_t host = 0; host < survey->host_count; host++)
    if (fine[host] == 0 || effect_is_always_slow(&survey->hosts[host], references))
      append_host(L, host);
  lua_setfield(L, -2, "untested");
}

static size_t count_pairs(const Survey *survey) {
  size_t *met = SURVEY_NEW(survey, size_t, survey->host_count), count = 0;
  for (size_t host = 0; host < survey->host_count; host++) {
    Measurements measured = survey->hosts[host].measured;
    for (size_t i = 0; i < measured.count; i++) {
      const Measurement *group = measured.items[i];
      if (group->size != 2 || group->hosts[0] != host)
        continue;
      count += met[group->hosts[1]] != host + 1;
      met[group->hosts[1]] = host + 1;
    }
  }
  return count;
}

static int step(lua_State *L) {
  luaL_checktype(L, INPUT, LUA_TTABLE);
  lua_settop(L, INPUT);
  lua_newtable(L);
  Survey survey = {.allocate = allocate, .owner = L};
  read_hosts(L, &survey);
  double sign = binding_get_boolean(L, INPUT, "is_lower_better") ? -1 : 1;
  double threshold = binding_get_number(L, INPUT, "threshold", NAN);
  luaL_argcheck(L, threshold >= 0 && (threshold < 1 || sign < 0), INPUT, "no threshold");
  survey.threshold = fabs(log1p(-sign * threshold));
  survey.seed = get_count(L, INPUT, "seed");
  survey.rounds = get_count(L, INPUT, "rounds");
  bool may_go_on = read_measurements(L, &survey, sign) || survey.rounds < ROUNDS_TO_GIVE_UP;
  survey_prepare(&survey);

  Workspace workspace = evidence_workspace(&survey);
  Causes causes = causes_find(&workspace);
  const size_t *fine = effect_count_fine(&survey);
  Round round = {0};
  if (may_go_on && survey.rounds < survey_screening_rounds(&survey))
    round = round_to_screen(&survey);
  else if (may_go_on && survey.rounds < survey_most_rounds(&survey))
    round = round_to_confirm(&survey, causes, fine);

  lua_newtable(L);
  set_groups(L, round);
  set_causes(L, &workspace, causes, sign);
  set_kinds(L, &survey, sign);
  set_untested(L, &survey, fine);
  binding_set_integer(L, "pairs_met", (lua_Integer)count_pairs(&survey));
  binding_set_integer(L, "most_rounds", (lua_Integer)survey_most_rounds(&survey));
  return 1;
}

int open_diagnose(lua_State *L) {
  static const luaL_Reg functions[] = {{"step", step}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
