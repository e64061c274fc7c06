/* What Lua may ask of a table of samples. */
#include "core.h"
#include "samples/groups.h"
#include "samples/reader_binding.h"
#include "samples/rows.h"
#include "samples/summary.h"

/* Takes a number from 1, and returns it counted from 0. */
static uint32_t check_index(lua_State *L, int argument, size_t count) {
  lua_Integer number = luaL_checkinteger(L, argument);
  luaL_argcheck(L, number >= 1 && (lua_Unsigned)number <= count, argument, "out of range");
  return (uint32_t)number - 1;
}

static void push_index(lua_State *L, size_t index) {
  lua_pushinteger(L, (lua_Integer)index + 1);
}

static void push_text(lua_State *L, const SampleTable *table, TableText text, bool is_there) {
  if (is_there)
    binding_push_span(L, table_text(table, text));
  else
    lua_pushnil(L);
}

static int samples_fill(lua_State *L) {
  enum { TRIALS = 1, HAS_VALUES, SERIES };
  luaL_checktype(L, TRIALS, LUA_TTABLE);
  luaL_checktype(L, SERIES, LUA_TTABLE);
  Columns *columns = columns_push_new(L);
  for (uint32_t i = 0; lua_geti(L, TRIALS, (lua_Integer)i + 1) != LUA_TNIL; i++) {
    columns_add_trial(L, columns, i, HAS_VALUES, SERIES);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  columns_finish(columns);
  return 1;
}

static int samples_group(lua_State *L) {
  const Columns *columns = luaL_checkudata(L, 1, COLUMNS_TYPE);
  uint32_t count = ITEM_COUNT(columns->trials, TableTrial), *group_of = NULL;
  if (!lua_isnoneornil(L, 2)) {
    luaL_checktype(L, 2, LUA_TTABLE);
    group_of = lua_newuserdatauv(L, count * sizeof *group_of, 0);
    for (uint32_t i = 0; i < count; i++) {
      lua_geti(L, 2, (lua_Integer)i + 1);
      group_of[i] = lua_toboolean(L, -1) ? check_index(L, -1, INT32_MAX) + 1 : 0;
      lua_pop(L, 1);
    }
  }
  groups_push_new(L, 1, group_of);
  return 1;
}

static int table_sizes(lua_State *L) {
  SampleTable table = table_check(L, 1);
  lua_newtable(L);
  binding_set_integer(L, "trials", (lua_Integer)table.trial_count);
  binding_set_integer(L, "values", (lua_Integer)table.value_count);
  binding_set_integer(L, "series", (lua_Integer)table.series_count);
  binding_set_integer(L, "points", (lua_Integer)table.point_count);
  binding_set_integer(L, "groups", (lua_Integer)table.group_count);
  binding_set_integer(L, "samples", (lua_Integer)table.sample_count);
  return 1;
}

static int table_trial_row(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableTrial *trial = &table.trials[check_index(L, 2, table.trial_count)];
  push_index(L, trial->shared);
  push_index(L, trial->point);
  lua_pushinteger(L, trial->id);
  if (trial->has_seconds)
    binding_push_number(L, trial->seconds);
  else
    lua_pushnil(L);
  push_text(L, &table, trial->dir, trial->has_dir);
  push_text(L, &table, trial->job, trial->has_job);
  lua_pushinteger(L, trial->repetition);
  lua_pushinteger(L, trial->peak_memory_bytes);
  push_index(L, trial->first_value);
  lua_pushinteger(L, (lua_Integer)trial->first_value + trial->value_count);
  return 10;
}

static int table_value_row(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableValue *value = &table.values[check_index(L, 2, table.value_count)];
  binding_push_number(L, table_number(value));
  push_index(L, value->series);
  push_index(L, value->trial);
  return 3;
}

static int table_point_row(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TablePoint *point = &table.points[check_index(L, 2, table.point_count)];
  push_text(L, &table, point->id, true);
  push_index(L, table.trials[point->first_trial].shared);
  push_text(L, &table, point->params, point->params.length > 0);
  return 3;
}

static int table_series_json(lua_State *L) {
  SampleTable table = table_check(L, 1);
  uint32_t series = check_index(L, 2, table.series_count);
  lua_getfield(L, 1, "columns");
  binding_push_span(
      L, texts_get(&((const Columns *)luaL_checkudata(L, -1, COLUMNS_TYPE))->series_keys, series));
  return 1;
}

static int table_series_row(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableSeries *series = &table.series[check_index(L, 2, table.series_count)];
  push_text(L, &table, series->name, true);
  push_text(L, &table, series->key, true);
  push_index(L, series->identity);
  push_text(L, &table, series->unit, series->has_unit);
  return 4;
}

static int table_group_row(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableGroup *group = &table.groups[check_index(L, 2, table.group_count)];
  push_index(L, group->first_sample);
  lua_pushinteger(L, (lua_Integer)group->first_sample + group->sample_count);
  lua_pushboolean(L, group->is_unranked);
  return 3;
}

static int table_sample_row(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableSample *sample = &table.samples[check_index(L, 2, table.sample_count)];
  push_index(L, sample->series);
  push_index(L, sample->group);
  lua_pushinteger(L, sample->count);
  push_index(L, sample->required);
  lua_pushboolean(L, table.series[sample->series].is_hidden);
  return 5;
}

static int table_trials_of(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableGroup *group = &table.groups[check_index(L, 2, table.group_count)];
  lua_createtable(L, (int)group->trial_count, 0);
  for (uint32_t i = 0; i < group->trial_count; i++) {
    push_index(L, table.trial_order[group->first_trial + i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int table_ids_of(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableGroup *group = &table.groups[check_index(L, 2, table.group_count)];
  luaL_checktype(L, 3, LUA_TTABLE);
  luaL_checktype(L, 4, LUA_TTABLE);
  for (uint32_t i = 0; i < group->trial_count; i++) {
    const TableTrial *trial = &table.trials[table.trial_order[group->first_trial + i]];
    lua_pushinteger(L, trial->id);
    lua_rawseti(L, 3, (lua_Integer)i + 1);
    push_index(L, trial->shared);
    lua_rawseti(L, 4, (lua_Integer)i + 1);
  }
  lua_pushinteger(L, group->trial_count);
  return 1;
}

static int table_values(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableSample *sample = &table.samples[check_index(L, 2, table.sample_count)];
  lua_createtable(L, (int)sample->count, 0);
  lua_createtable(L, (int)sample->count, 0);
  for (uint32_t i = 0; i < sample->count; i++) {
    const TableValue *value = table_value(&table, sample, i);
    binding_push_number(L, table_number(value));
    lua_rawseti(L, -3, (lua_Integer)i + 1);
    push_index(L, value->trial);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 2;
}

static int table_tally(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableGroup *group =
      lua_isnoneornil(L, 2) ? NULL : &table.groups[check_index(L, 2, table.group_count)];
  size_t count = group != NULL ? group->trial_count : table.trial_count;
  lua_Integer by_status[TRIAL_STATUSES] = {0}, expected = 0, unranked = 0, with_values = 0;
  for (size_t i = 0; i < count; i++) {
    const TableTrial *trial =
        &table.trials[group != NULL ? table.trial_order[group->first_trial + i] : i];
    by_status[trial->status]++;
    expected += trial->is_expected_failure;
    unranked += trial->is_unranked;
    with_values += trial->has_values;
  }
  lua_settop(L, 3);
  if (!lua_istable(L, 3))
    lua_createtable(L, 0, TRIAL_STATUSES);
  for (int status = 0; status < TRIAL_STATUSES; status++)
    binding_set_integer(L, TRIAL_STATUS_NAMES[status], by_status[status]);
  lua_pushinteger(L, expected);
  lua_pushinteger(L, unranked);
  lua_pushinteger(L, with_values);
  lua_pushinteger(L, (lua_Integer)count);
  return 5;
}

static int table_shared_counts(lua_State *L) {
  SampleTable table = table_check(L, 1);
  lua_newtable(L);
  for (size_t i = 0; i < table.trial_count; i++) {
    lua_Integer shared = (lua_Integer)table.trials[i].shared + 1;
    lua_rawgeti(L, -1, shared);
    lua_pushinteger(L, lua_tointeger(L, -1) + 1);
    lua_rawseti(L, -3, shared);
    lua_pop(L, 1);
  }
  return 1;
}

static int table_set_figures(lua_State *L) {
  SampleTable table = table_check(L, 1);
  const TableSample *sample = &table.samples[check_index(L, 2, table.sample_count)];
  luaL_checktype(L, 3, LUA_TTABLE);
  lua_settop(L, 3);
  const TableSeries *series = &table.series[sample->series];
  binding_set_span(L, "name", table_text(&table, series->name));
  push_text(L, &table, series->unit, series->has_unit);
  lua_setfield(L, -2, "unit");
  summary_set_figures(L, &table, sample);
  push_index(L, sample->required);
  return table.series[sample->required].has_required ? 1 : 0;
}

int open_samples(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fill", samples_fill},
      {"group", samples_group},
      {"reader", samples_reader},
      {NULL, NULL},
  };
  static const luaL_Reg methods[] = {
      {"group_row", table_group_row},
      {"ids_of", table_ids_of},
      {"point_row", table_point_row},
      {"rows", table_rows},
      {"sample_row", table_sample_row},
      {"series_json", table_series_json},
      {"series_row", table_series_row},
      {"set_figures", table_set_figures},
      {"shared_counts", table_shared_counts},
      {"sizes", table_sizes},
      {"tally", table_tally},
      {"trial_row", table_trial_row},
      {"trials_of", table_trials_of},
      {"value_row", table_value_row},
      {"values", table_values},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  luaL_newlib(L, methods);
  lua_setfield(L, -2, "methods");
  return 1;
}
