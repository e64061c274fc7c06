/* Makes the summary of a run from its table of samples. */
#include "history/summarize_binding.h"

#include <stdlib.h>

#include "base/binding.h"
#include "history/summary.h"
#include "samples/table.h"
#include "stats/sample.h"

enum { TABLE = 1, TEXTS, KNOWN };

static const char *const DESCRIBERS[LIST_COUNT] = {"point", "metric", "hosts"};

typedef struct {
  lua_State *L;
  SampleTable table;
  Buffer *lists[LIST_COUNT], *medians;
  uint32_t counts[LIST_COUNT];
  Buffer *pending; /* the values of one sample, each as a Median */
  Buffer *numbers;
} Writer;

/* Returns the index of a row's text in a list. The table in the slot KNOWN + list has the indexes
   by row and by text, so each row is described once, and each text is listed once. */
static uint32_t index_of(Writer *writer, SummaryList list, lua_Integer row) {
  lua_State *L = writer->L;
  int known = KNOWN + (int)list, top = lua_gettop(L);
  if (lua_rawgeti(L, known, row) == LUA_TNIL) {
    lua_getfield(L, TEXTS, DESCRIBERS[list]);
    lua_pushinteger(L, row);
    lua_call(L, 1, 1);
    Span text = binding_check_span(L, -1);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, known) == LUA_TNIL) {
      summary_add_text(writer->lists[list], text);
      lua_pushinteger(L, writer->counts[list]++);
      lua_pushvalue(L, -3);
      lua_pushvalue(L, -2);
      lua_rawset(L, known);
    }
    lua_pushvalue(L, -1);
    lua_rawseti(L, known, row);
  }
  uint32_t index = (uint32_t)lua_tointeger(L, -1);
  lua_settop(L, top);
  return index;
}

static void add_value(Writer *writer, const TableTrial *trial, lua_Integer series, double value) {
  Median item = {.value = value};
  item.of[LIST_POINTS] = index_of(writer, LIST_POINTS, trial->point + 1);
  item.of[LIST_METRICS] = index_of(writer, LIST_METRICS, series);
  item.of[LIST_HOSTS] = index_of(writer, LIST_HOSTS, trial->shared + 1);
  buffer_add(writer->pending, &item, sizeof item);
}

static int by_hosts(const void *one, const void *other) {
  uint32_t a = ((const Median *)one)->of[LIST_HOSTS], b = ((const Median *)other)->of[LIST_HOSTS];
  return (a > b) - (a < b);
}

/* Turns the pending values into one median for each set of hosts. */
static void add_medians(Writer *writer) {
  binding_check_memory(writer->L, writer->pending);
  Median *items = (Median *)writer->pending->data;
  size_t count = writer->pending->length / sizeof *items;
  if (count > 1)
    qsort(items, count, sizeof *items, by_hosts);
  for (size_t first = 0, end = 0; first < count; first = end) {
    writer->numbers->length = 0;
    for (; end < count && by_hosts(&items[first], &items[end]) == 0; end++)
      buffer_add(writer->numbers, &items[end].value, sizeof(double));
    binding_check_memory(writer->L, writer->numbers);
    Sample sample = {(double *)writer->numbers->data, end - first};
    sample_sort(sample);
    items[first].value = sample_median(sample);
    buffer_add(writer->medians, &items[first], sizeof *items);
  }
  writer->pending->length = 0;
}

static void add_sample(Writer *writer, const TableSample *sample) {
  for (size_t i = 0; i < sample->count; i++) {
    const TableValue *value = table_value(&writer->table, sample, i);
    add_value(writer, &writer->table.trials[value->trial], sample->series + 1, table_real(value));
  }
  add_medians(writer);
}

static void add_times(Writer *writer, const TableGroup *group) {
  const SampleTable *table = &writer->table;
  for (size_t i = 0; i < group->trial_count; i++) {
    const TableTrial *trial = &table->trials[table->trial_order[group->first_trial + i]];
    if (trial->status == TRIAL_PASSED && trial->has_seconds && !trial->is_unranked)
      add_value(writer, trial, 0, (double)number_value(&trial->seconds));
  }
  add_medians(writer);
}

static Span text_field(lua_State *L, const char *name) {
  lua_getfield(L, TEXTS, name);
  return binding_check_span(L, -1);
}

static Span checked(lua_State *L, const Buffer *buffer) {
  binding_check_memory(L, buffer);
  return span_of_buffer(buffer);
}

int history_summarize(lua_State *L) {
  luaL_checktype(L, TEXTS, LUA_TTABLE);
  Writer writer = {.L = L, .table = table_check(L, TABLE)};
  lua_settop(L, TEXTS);
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  for (size_t list = 0; list < LIST_COUNT; list++)
    lua_newtable(L);
  for (size_t list = 0; list < LIST_COUNT; list++)
    writer.lists[list] = binding_new_buffer(L);
  writer.medians = binding_new_buffer(L);
  writer.pending = binding_new_buffer(L);
  writer.numbers = binding_new_buffer(L);
  for (size_t i = 0; i < writer.table.group_count; i++) {
    const TableGroup *group = &writer.table.groups[i];
    for (size_t sample = 0; !group->is_unranked && sample < group->sample_count; sample++)
      add_sample(&writer, &writer.table.samples[group->first_sample + sample]);
    if (group->sample_count == 0)
      add_times(&writer, group);
  }
  Summary summary = {.head = text_field(L, "head"), .medians = checked(L, writer.medians)};
  summary.facts = text_field(L, "facts");
  for (size_t list = 0; list < LIST_COUNT; list++)
    summary.lists[list] = checked(L, writer.lists[list]);
  Buffer *bytes = binding_new_buffer(L);
  summary_write(&summary, bytes);
  binding_push_buffer(L, bytes);
  return 1;
}
