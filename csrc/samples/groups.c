#include "samples/groups.h"

typedef struct {
  lua_State *L;
  const TableTrial *trials;
  const TableValue *values;
  const TableSeries *series;
  Groups *out;
  uint32_t *sample_of; /* by identity, one more than its newest sample, which may be of any group */
  uint32_t placed;     /* values that have their place in `value_order` */
} Sorter;

static int release_groups(lua_State *L) {
  Groups *groups = luaL_checkudata(L, 1, GROUPS_TYPE);
  buffer_free(&groups->groups);
  buffer_free(&groups->samples);
  buffer_free(&groups->trial_order);
  buffer_free(&groups->value_order);
  groups->table = (SampleTable){0};
  return 0;
}

static const TableTrial *trial_of(const Sorter *sorter, const TableGroup *group, uint32_t place) {
  return &sorter->trials[ITEMS(sorter->out->trial_order, uint32_t)[group->first_trial + place]];
}

static bool is_unranked(const Sorter *sorter, const TableGroup *group) {
  bool has_unranked = false;
  for (uint32_t i = 0; i < group->trial_count; i++) {
    const TableTrial *trial = trial_of(sorter, group, i);
    if (trial->has_values && !trial->is_unranked)
      return false;
    has_unranked = has_unranked || trial->is_unranked;
  }
  return has_unranked;
}

static TableSample *sample_for(Sorter *sorter, const TableGroup *group, uint32_t series) {
  Groups *out = sorter->out;
  uint32_t *number = &sorter->sample_of[sorter->series[series].identity];
  if (*number <= group->first_sample) {
    *(TableSample *)columns_append(sorter->L, &out->samples, sizeof(TableSample)) =
        (TableSample){.group = (uint32_t)(group - ITEMS(out->groups, TableGroup)),
                      .series = series,
                      .required = series};
    *number = ITEM_COUNT(out->samples, TableSample);
  }
  return &ITEMS(out->samples, TableSample)[*number - 1];
}

/* Counts the values of each sample. If `order` is given, it also puts them there. */
static void visit_values(Sorter *sorter, const TableGroup *group, uint32_t *order) {
  for (uint32_t i = 0; i < group->trial_count; i++) {
    const TableTrial *trial = trial_of(sorter, group, i);
    uint32_t count = trial->is_unranked && !group->is_unranked ? 0 : trial->value_count;
    for (uint32_t value = trial->first_value; value < trial->first_value + count; value++) {
      uint32_t series = sorter->values[value].series;
      TableSample *sample = sample_for(sorter, group, series);
      if (sorter->series[series].has_required)
        sample->required = sorter->series[series].required;
      if (order != NULL)
        order[sample->first_value + sample->count] = value;
      sample->count++;
    }
  }
}

static void add_samples(Sorter *sorter, TableGroup *group) {
  Groups *out = sorter->out;
  group->is_unranked = is_unranked(sorter, group);
  group->first_sample = ITEM_COUNT(out->samples, TableSample);
  visit_values(sorter, group, NULL);
  group->sample_count = ITEM_COUNT(out->samples, TableSample) - group->first_sample;
  for (uint32_t i = 0; i < group->sample_count; i++) {
    TableSample *sample = &ITEMS(out->samples, TableSample)[group->first_sample + i];
    sample->first_value = sorter->placed;
    sorter->placed += sample->count;
    sample->count = 0;
  }
  visit_values(sorter, group, ITEMS(out->value_order, uint32_t));
}

static uint32_t group_number(const Columns *columns, const uint32_t *group_of, uint32_t trial) {
  return group_of != NULL ? group_of[trial] : ITEMS(columns->trials, TableTrial)[trial].point + 1;
}

static void sort_trials(lua_State *L, Groups *out, const Columns *columns,
                        const uint32_t *group_of) {
  uint32_t trial_count = ITEM_COUNT(columns->trials, TableTrial), group_count = 0, placed = 0;
  for (uint32_t trial = 0; trial < trial_count; trial++) {
    uint32_t number = group_number(columns, group_of, trial);
    group_count = number > group_count ? number : group_count;
  }
  TableGroup *groups = columns_zeroed(L, &out->groups, group_count * sizeof *groups);
  uint32_t *order = columns_zeroed(L, &out->trial_order, trial_count * sizeof *order);
  for (uint32_t trial = 0; trial < trial_count; trial++) {
    uint32_t number = group_number(columns, group_of, trial);
    if (number > 0)
      groups[number - 1].trial_count++;
  }
  for (TableGroup *group = groups; group < groups + group_count; group++) {
    group->first_trial = placed;
    placed += group->trial_count;
    group->trial_count = 0;
  }
  for (uint32_t trial = 0; trial < trial_count; trial++) {
    uint32_t number = group_number(columns, group_of, trial);
    if (number > 0)
      order[groups[number - 1].first_trial + groups[number - 1].trial_count++] = trial;
  }
}

static SampleTable table_of(const Columns *columns, const Groups *groups) {
  return (SampleTable){
      .trials = ITEMS(columns->trials, TableTrial),
      .values = ITEMS(columns->values, TableValue),
      .series = ITEMS(columns->series, TableSeries),
      .points = ITEMS(columns->points, TablePoint),
      .groups = ITEMS(groups->groups, TableGroup),
      .samples = ITEMS(groups->samples, TableSample),
      .trial_order = ITEMS(groups->trial_order, uint32_t),
      .value_order = ITEMS(groups->value_order, uint32_t),
      .text = columns->text.data,
      .trial_count = ITEM_COUNT(columns->trials, TableTrial),
      .value_count = ITEM_COUNT(columns->values, TableValue),
      .series_count = ITEM_COUNT(columns->series, TableSeries),
      .point_count = ITEM_COUNT(columns->points, TablePoint),
      .group_count = ITEM_COUNT(groups->groups, TableGroup),
      .sample_count = ITEM_COUNT(groups->samples, TableSample),
  };
}

void groups_push_new(lua_State *L, int slot, const uint32_t *group_of) {
  const Columns *columns = lua_touserdata(L, slot);
  binding_define_type(L, GROUPS_TYPE, NULL, release_groups);
  Groups *out = binding_new_object(L, GROUPS_TYPE, sizeof *out);
  lua_pushvalue(L, slot);
  lua_setiuservalue(L, -2, 1);
  sort_trials(L, out, columns, group_of);
  columns_zeroed(L, &out->value_order, ITEM_COUNT(columns->values, TableValue) * sizeof(uint32_t));
  Sorter sorter = {
      .L = L,
      .trials = ITEMS(columns->trials, TableTrial),
      .values = ITEMS(columns->values, TableValue),
      .series = ITEMS(columns->series, TableSeries),
      .out = out,
      .sample_of = columns_zeroed(L, binding_new_buffer(L),
                                  ITEM_COUNT(columns->series, TableSeries) * sizeof(uint32_t)),
  };
  for (uint32_t i = 0; i < ITEM_COUNT(out->groups, TableGroup); i++)
    add_samples(&sorter, &ITEMS(out->groups, TableGroup)[i]);
  lua_pop(L, 1);
  out->table = table_of(columns, out);
}

SampleTable table_check(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  lua_getfield(L, index, "groups");
  const Groups *groups = luaL_checkudata(L, -1, GROUPS_TYPE);
  lua_pop(L, 1);
  return groups->table;
}
