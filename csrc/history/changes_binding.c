/* The detector on lists of numbers, so that simulations need no run folders. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "history/changes.h"

static const char *const KINDS[] = {"step", "drift", "outlier", "suspect", "host"};

enum { MOST_HOSTS = 64 };

static uint32_t number_of_set(Buffer *masks, lua_Integer mask) {
  uint32_t set = 0;
  for (; set * sizeof mask < masks->length; set++)
    if (memcmp(masks->data + set * sizeof mask, &mask, sizeof mask) == 0)
      return set;
  buffer_add(masks, &mask, sizeof mask);
  return set;
}

/* Reads the series on top of the stack. A set of hosts is given as a mask of bits. */
static Series read_series(lua_State *L, size_t runs, Observation *observations, Buffer *masks) {
  Series series = {observations, 0, (int)binding_get_number(L, -1, "better", 1),
                   binding_get_number(L, -1, "earlier_level", NAN)};
  bool has_hosts = lua_getfield(L, -1, "hosts") == LUA_TTABLE;
  for (uint32_t run = 0; run < runs; run++) {
    bool has_value = lua_rawgeti(L, -2, run + 1) == LUA_TNUMBER && isfinite(lua_tonumber(L, -1));
    if (has_value)
      observations[series.count++] = (Observation){run, 0, lua_tonumber(L, -1)};
    lua_pop(L, 1);
    if (!has_value || !has_hosts)
      continue;
    lua_rawgeti(L, -1, run + 1);
    lua_Integer mask = lua_tointeger(L, -1);
    lua_pop(L, 1);
    observations[series.count - 1].hosts = number_of_set(masks, mask);
  }
  lua_pop(L, 1);
  return series;
}

static const HostSet *push_sets(lua_State *L, const Buffer *masks) {
  size_t count = masks->length / sizeof(lua_Unsigned);
  uint32_t *hosts = lua_newuserdatauv(L, count * MOST_HOSTS * sizeof *hosts, 0);
  HostSet *sets = lua_newuserdatauv(L, count * sizeof *sets, 0);
  for (size_t i = 0; i < count; i++, hosts += MOST_HOSTS) {
    lua_Unsigned mask = 0;
    memcpy(&mask, masks->data + i * sizeof mask, sizeof mask);
    sets[i] = (HostSet){hosts, 0};
    for (uint32_t host = 0; host < MOST_HOSTS; host++)
      if (mask >> host & 1)
        hosts[sets[i].count++] = host;
  }
  return sets;
}

static void push_change(lua_State *L, Change change) {
  lua_newtable(L);
  binding_set_span(L, "kind", span_of(KINDS[change.kind]));
  binding_set_integer(L, "series", change.series + 1);
  binding_set_integer(L, "run", change.run + 1);
  binding_set_number(L, "before", change.before);
  binding_set_number(L, "after", change.after);
  binding_set_number(L, "low", change.low);
  binding_set_number(L, "high", change.high);
  binding_set_number(L, "latest", change.latest);
  if (change.kind == CHANGE_HOST) {
    binding_set_integer(L, "host", change.host);
    binding_set_boolean(L, "was_sound", change.was_sound);
    binding_set_boolean(L, "is_sound", change.is_sound);
  }
}

static int changes_find(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer runs = luaL_checkinteger(L, 2);
  luaL_argcheck(L, runs > 0 && runs <= 1000000, 2, "not from 1 to a million");
  History history = {.series_count = lua_rawlen(L, 1), .run_count = (size_t)runs};
  history.threshold = luaL_checknumber(L, 3), history.host_count = MOST_HOSTS;
  Series *series = lua_newuserdatauv(L, history.series_count * sizeof *series, 0);
  Observation *observations =
      lua_newuserdatauv(L, history.series_count * history.run_count * sizeof *observations, 0);
  Buffer *masks = binding_new_buffer(L), *changes = binding_new_buffer(L);
  buffer_add(masks, &(lua_Integer){0}, sizeof(lua_Integer));
  for (size_t i = 0; i < history.series_count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)i + 1) == LUA_TTABLE, 1, "not all are lists");
    series[i] = read_series(L, history.run_count, observations + i * history.run_count, masks);
    lua_pop(L, 1);
  }
  binding_check_memory(L, masks);
  history.series = series, history.host_sets = push_sets(L, masks);
  history_find_changes(&history, changes);
  binding_check_memory(L, changes);
  lua_newtable(L);
  for (size_t i = 0; i < changes->length / sizeof(Change); i++) {
    push_change(L, ((const Change *)(const void *)changes->data)[i]);
    binding_append(L, -2);
  }
  return 1;
}

int open_changes(lua_State *L) {
  static const luaL_Reg functions[] = {{"find", changes_find}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
