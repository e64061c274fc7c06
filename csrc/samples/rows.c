#include "samples/rows.h"

#include "samples/columns.h"

/* The stack slots: the arguments, and the lists that are returned. */
enum { TABLE = 1, SHOWN_SERIES, ROW_BY_SAMPLE, SHOWN_BY_SAMPLE, GROUP_BY_ROW, SAMPLE_BY_ROW };

/* What is known of a key in the group that is being laid out. */
typedef struct {
  uint32_t shown_in; /* one more than the last group that shows a sample with it */
  uint32_t row;      /* its last; from 1 */
} KeyUse;

static bool is_shown(lua_State *L, const SampleTable *table, uint32_t series) {
  if (lua_isnil(L, SHOWN_SERIES))
    return !table->series[series].is_hidden;
  lua_rawgeti(L, SHOWN_SERIES, (lua_Integer)series + 1);
  bool shown = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return shown;
}

static void set_item(lua_State *L, int list, uint32_t position, uint32_t value) {
  if (value > 0)
    lua_pushinteger(L, value);
  else
    lua_pushboolean(L, false);
  lua_rawseti(L, list, position);
}

/* A key gets a row if one of its samples is shown. A group has at least one row, which holds all
   its samples if none has a key. Returns the new number of rows. */
static uint32_t add_rows(lua_State *L, const SampleTable *table, uint32_t group, KeyUse *uses,
                         uint32_t rows) {
  uint32_t first = table->groups[group].first_sample, before = rows;
  uint32_t end = first + table->groups[group].sample_count;
  bool has_keys = false;
  for (uint32_t sample = first; sample < end; sample++) {
    uint32_t series = table->samples[sample].series;
    bool shown = is_shown(L, table, series);
    if (shown)
      uses[table->series[series].key_number].shown_in = group + 1;
    has_keys = has_keys || table->series[series].key.length > 0;
    lua_pushboolean(L, shown);
    lua_rawseti(L, SHOWN_BY_SAMPLE, (lua_Integer)sample + 1);
  }
  for (uint32_t sample = first; sample < end; sample++) {
    const TableSeries *series = &table->series[table->samples[sample].series];
    KeyUse *use = &uses[series->key_number];
    if (use->row <= before && (use->shown_in == group + 1 || !has_keys)) {
      use->row = ++rows;
      set_item(L, GROUP_BY_ROW, rows, group + 1);
      set_item(L, SAMPLE_BY_ROW, rows, series->key.length > 0 ? sample + 1 : 0);
    }
    set_item(L, ROW_BY_SAMPLE, sample + 1, use->row > before ? use->row : 0);
  }
  if (rows == before) {
    set_item(L, GROUP_BY_ROW, ++rows, group + 1);
    set_item(L, SAMPLE_BY_ROW, rows, 0);
  }
  return rows;
}

int table_rows(lua_State *L) {
  SampleTable table = table_check(L, TABLE);
  lua_settop(L, SHOWN_SERIES);
  luaL_argexpected(L, lua_isnil(L, SHOWN_SERIES) || lua_istable(L, SHOWN_SERIES), SHOWN_SERIES,
                   "table");
  for (int slot = ROW_BY_SAMPLE; slot <= SAMPLE_BY_ROW; slot++)
    lua_createtable(L, (int)(slot < GROUP_BY_ROW ? table.sample_count : table.group_count), 0);
  KeyUse *uses = columns_zeroed(L, binding_new_buffer(L), table.series_count * sizeof *uses);
  uint32_t rows = 0;
  for (uint32_t group = 0; group < table.group_count; group++)
    rows = add_rows(L, &table, group, uses, rows);
  lua_settop(L, SAMPLE_BY_ROW);
  return SAMPLE_BY_ROW - SHOWN_SERIES;
}
