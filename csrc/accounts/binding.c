/* Sums the jobs in a dump of sacct. A dump has too many rows for Lua, so Lua is called only to
   price each distinct allocation. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "accounts/header.h"
#include "accounts/sums.h"
#include "base/binding.h"
#include "core.h"
#include "scan/log_binding.h"
#include "slurm/values.h"

#define ACCOUNTING_TYPE "tidemark.tally"

/* The stack slots of `sum_file`. */
enum { PATH = 1, OPTIONS, ON_HEADER, ON_SHAPE, ON_BAD_ROW };

enum { MOST_PRICES = 65536, MOST_DATES = 1024, BY_GPU_TYPE = COLUMN_COUNT };

static const char *const column_names[] = {
    [COLUMN_JOB] = "job",         [COLUMN_TRES] = "tres",
    [COLUMN_SECONDS] = "seconds", [COLUMN_ELAPSED] = "elapsed",
    [COLUMN_START] = "start",     [COLUMN_END] = "end",
    [COLUMN_STATE] = "state",     [COLUMN_PARTITION] = "partition",
    [COLUMN_QOS] = "qos",         [COLUMN_ACCOUNT] = "account",
    [COLUMN_USER] = "user",       [COLUMN_LIMIT] = "limit",
    [BY_GPU_TYPE] = "gpu_type",   NULL,
};

typedef struct {
  Dump dump;
  ZoneCache zone;
  Sums sums;
  Map prices;
  bool affects_price[COLUMN_COUNT + 1];
  int by[COLUMN_COUNT + 1];
  int by_count;
  int64_t dates[MOST_DATES]; /* when prices change */
  int date_count;
  Buffer key;
  int64_t running;
} Accounting;

static int release(lua_State *L) {
  Accounting *accounting = luaL_checkudata(L, 1, ACCOUNTING_TYPE);
  dump_close(&accounting->dump);
  sums_close(&accounting->sums);
  map_clear(&accounting->prices);
  buffer_free(&accounting->key);
  return 0;
}

static double number_field(lua_State *L, int table, const char *name, double otherwise) {
  double value = lua_getfield(L, table, name) == LUA_TNIL ? otherwise : lua_tonumber(L, -1);
  lua_pop(L, 1);
  return value;
}

static void set_number(lua_State *L, const char *name, double value) {
  if (!isnan(value)) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, name);
  }
}

/* Pushes a field that is a list or nil, and returns its length. */
static int push_list(lua_State *L, int table, const char *name, int most) {
  lua_Integer length = lua_getfield(L, table, name) == LUA_TNIL ? 0 : luaL_len(L, -1);
  if (length > most)
    luaL_error(L, "more than %d %s", most, name);
  return (int)length;
}

static int column_in_list(lua_State *L, int index) {
  lua_geti(L, -1, index);
  int column = luaL_checkoption(L, lua_gettop(L), NULL, column_names);
  lua_pop(L, 1);
  return column;
}

static void read_options(lua_State *L, Accounting *accounting) {
  accounting->sums.period = (Period){.since = number_field(L, OPTIONS, "from", -INFINITY),
                                     .until = number_field(L, OPTIONS, "to", INFINITY),
                                     .decay = number_field(L, OPTIONS, "decay", 0)};
  accounting->by_count = push_list(L, OPTIONS, "by", COLUMN_COUNT);
  for (int i = 0; i < accounting->by_count; i++)
    accounting->by[i] = column_in_list(L, i + 1);
  accounting->date_count = push_list(L, OPTIONS, "dates", MOST_DATES);
  for (int i = 0; i < accounting->date_count; i++) {
    lua_geti(L, -1, i + 1);
    accounting->dates[i] = lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  lua_pop(L, 2);
}

static size_t position_field(lua_State *L, int table, const char *name, size_t most) {
  double position = number_field(L, table, name, 0);
  if (position < 0 || position > (double)most)
    luaL_error(L, "the layout's %s is out of range", name);
  return (size_t)position;
}

/* Leaves the layout on the stack, which keeps its delimiter alive. Returns false if the file ends
   before a header. */
static bool read_header(lua_State *L, Dump *dump) {
  lua_pushnil(L);
  while (lua_isnil(L, -1)) {
    lua_pop(L, 1);
    if (!lines_next(&dump->lines, &dump->line))
      return false;
    lua_pushvalue(L, ON_HEADER);
    lua_pushlstring(L, dump->line.bytes, dump->line.length);
    lua_pushinteger(L, dump->line.number);
    lua_call(L, 2, 1);
  }
  Layout *layout = &dump->layout;
  int table = lua_gettop(L);
  layout->width = position_field(L, table, "width", HEADER_MOST_COLUMNS);
  layout->first_free_text = position_field(L, table, "first_free", layout->width);
  layout->last_free_text = position_field(L, table, "last_free", layout->width);
  layout->may_quote = binding_get_boolean(L, table, "may_quote");
  lua_getfield(L, table, "positions");
  for (size_t column = 0; column < COLUMN_COUNT; column++)
    layout->positions[column] = position_field(L, table + 1, column_names[column], layout->width);
  lua_getfield(L, table, "delimiter");
  layout->delimiter = span_of(binding_check_text(L, lua_gettop(L)));
  if (span_is_empty(layout->delimiter))
    luaL_error(L, "the layout's delimiter is empty");
  return true;
}

static void add_cell(Buffer *key, Span cell) {
  buffer_add_span(key, cell);
  buffer_add_char(key, '\0');
}

static Span finished_key(lua_State *L, Buffer *key) {
  if (buffer_reserve(key, 1) == NULL || key->failed)
    binding_out_of_memory(L);
  return (Span){key->data, key->data + key->length};
}

static Span price_key(lua_State *L, Accounting *accounting, const Row *row, const JobRun *run) {
  Buffer *key = &accounting->key;
  int dates_passed = 0;
  for (int i = 0; i < accounting->date_count; i++)
    dates_passed += accounting->dates[i] <= run->start;
  key->length = 0;
  buffer_add(key, &dates_passed, sizeof dates_passed);
  for (size_t column = 0; column < COLUMN_COUNT; column++) {
    if (column == COLUMN_SECONDS && accounting->affects_price[column])
      buffer_add(key, &run->seconds, sizeof run->seconds);
    else if (accounting->affects_price[column])
      add_cell(key, row->cells[column]);
  }
  return finished_key(L, key);
}

static Span group_key(lua_State *L, Accounting *accounting, const Row *row, const JobRun *run,
                      int gpu_type) {
  Buffer *key = &accounting->key;
  key->length = 0;
  for (int i = 0; i < accounting->by_count; i++) {
    if (accounting->by[i] == BY_GPU_TYPE)
      buffer_add(key, &gpu_type, sizeof gpu_type);
    else
      add_cell(key, accounting->by[i] == COLUMN_JOB ? run->job : row->cells[accounting->by[i]]);
  }
  return finished_key(L, key);
}

static void push_job_run(lua_State *L, const Row *row, const JobRun *run) {
  static const Column texts[] = {COLUMN_TRES,    COLUMN_PARTITION, COLUMN_QOS,
                                 COLUMN_ACCOUNT, COLUMN_USER,      COLUMN_LIMIT};
  lua_createtable(L, 0, COLUMN_COUNT);
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
    Span cell = row->cells[texts[i]];
    if (!span_is_empty(cell))
      binding_set_span(L, column_names[texts[i]], cell);
  }
  binding_set_integer(L, "seconds", run->seconds);
  binding_set_integer(L, "line", row->line);
  if (run->start != 0)
    binding_set_integer(L, "start", run->start);
}

static Price read_price(lua_State *L, int table) {
  Price price = {.cpus = number_field(L, table, "cpus", 0),
                 .gpus = number_field(L, table, "gpus", NAN),
                 .gpu_type = (int)number_field(L, table, "gpu_type", 0),
                 .reads_gpus = binding_get_boolean(L, table, "reads_gpus")};
  price.rate_count = push_list(L, table, "rates", SUMS_MOST_RATES);
  for (int i = 0; i < price.rate_count; i++) {
    lua_geti(L, -1, i + 1);
    price.rates[i] = (Rate){.unit = (int)number_field(L, -1, "unit", 0) - 1,
                            .per_hour = number_field(L, -1, "per_hour", 0),
                            .least_seconds = number_field(L, -1, "least_seconds", 0),
                            .least_amount = number_field(L, -1, "least_amount", 0)};
    if (price.rates[i].unit < 0 || price.rates[i].unit >= SUMS_MOST_UNITS)
      luaL_error(L, "a unit is a number from 1 to %d", SUMS_MOST_UNITS);
    lua_pop(L, 1);
  }
  lua_pop(L, 1);
  return price;
}

/* Prices are cached by the columns that they depend on. If a new price depends on one more column,
   the keys of the cached ones lack it, so the cache is emptied. */
static void add_key_columns(lua_State *L, Accounting *accounting, int table) {
  int count = push_list(L, table, "columns", COLUMN_COUNT);
  for (int i = 1; i <= count; i++) {
    int column = column_in_list(L, i);
    if (!accounting->affects_price[column])
      map_clear(&accounting->prices);
    accounting->affects_price[column] = true;
  }
  lua_pop(L, 1);
}

/* Returns NULL if Lua rejects the row, and leaves Lua's message on the stack. */
static const Price *price_of(lua_State *L, Accounting *accounting, const Row *row,
                             const JobRun *run) {
  Price *price = map_find(&accounting->prices, price_key(L, accounting, row, run));
  if (price != NULL)
    return price;
  lua_pushvalue(L, ON_SHAPE);
  push_job_run(L, row, run);
  lua_call(L, 1, 2);
  int table = lua_gettop(L) - 1;
  if (lua_isnil(L, table))
    return NULL;
  add_key_columns(L, accounting, table);
  if (accounting->prices.count >= MOST_PRICES)
    map_clear(&accounting->prices);
  price = map_add(&accounting->prices, price_key(L, accounting, row, run));
  if (price == NULL)
    binding_out_of_memory(L);
  else
    *price = read_price(L, table);
  lua_pop(L, 2);
  return price;
}

static Fault count_row(lua_State *L, Accounting *accounting, const Row *row) {
  JobRun run;
  Fault fault = job_run_read(row, &accounting->dump.layout, &accounting->zone, &run);
  if (fault != NULL || !run.has_run || sums_share(&accounting->sums, &run) < 0)
    return fault;
  if (sums_is_duplicate(&accounting->sums, row, &run))
    return "an earlier row has the same job and start";
  const Price *price = price_of(L, accounting, row, &run);
  if (price == NULL)
    return luaL_checkstring(L, -1);
  if (!sums_add(&accounting->sums, group_key(L, accounting, row, &run, price->gpu_type), &run,
                price))
    binding_out_of_memory(L);
  accounting->running += run.is_running;
  return NULL;
}

static void count_rows(lua_State *L, Accounting *accounting) {
  int top = lua_gettop(L);
  Row row;
  while (dump_next(&accounting->dump, &row)) {
    Fault fault = row.fault != NULL ? row.fault : count_row(L, accounting, &row);
    if (fault != NULL) {
      lua_pushvalue(L, ON_BAD_ROW);
      lua_pushinteger(L, row.line);
      lua_pushstring(L, fault);
      lua_call(L, 2, 0);
      lua_settop(L, top);
    }
  }
}

static void push_sum(lua_State *L, Span key, const Sum *sum) {
  lua_createtable(L, 0, 8);
  binding_set_span(L, "key", key);
  binding_set_integer(L, "jobs", sum->jobs);
  binding_set_integer(L, "unpriced", sum->unpriced);
  binding_set_boolean(L, "reads_gpus", sum->reads_gpus);
  set_number(L, "gpus", sum->gpus);
  set_number(L, "cpu_seconds", sum->cpu_seconds);
  set_number(L, "gpu_seconds", sum->gpu_seconds);
  lua_newtable(L);
  for (int unit = 0; unit < SUMS_MOST_UNITS; unit++) {
    if (sum->has_unit[unit]) {
      lua_pushnumber(L, sum->cost[unit]);
      lua_seti(L, -2, unit + 1);
    }
  }
  lua_setfield(L, -2, "cost");
}

static void push_outcome(lua_State *L, const Accounting *accounting) {
  size_t cursor = 0;
  Span key;
  lua_Integer count = 0;
  lua_newtable(L);
  binding_set_integer(L, "running", accounting->running);
  binding_set_boolean(L, "is_ended", accounting->dump.line.ended);
  lua_newtable(L);
  for (const Sum *sum; (sum = map_next(&accounting->sums.groups, &cursor, &key)) != NULL;) {
    push_sum(L, key, sum);
    lua_seti(L, -2, ++count);
  }
  lua_setfield(L, -2, "groups");
}

static int sum_file(lua_State *L) {
  const char *path = binding_check_text(L, PATH);
  luaL_checktype(L, OPTIONS, LUA_TTABLE);
  lua_settop(L, OPTIONS);
  lua_getfield(L, OPTIONS, "on_header");
  lua_getfield(L, OPTIONS, "on_shape");
  lua_getfield(L, OPTIONS, "on_damage");
  Accounting *accounting = binding_new_object(L, ACCOUNTING_TYPE, sizeof *accounting);
  lines_open(&accounting->dump.lines, path);
  lua_toclose(L, -1);
  sums_open(&accounting->sums);
  accounting->prices.value_size = sizeof(Price);
  read_options(L, accounting);
  if (read_header(L, &accounting->dump))
    count_rows(L, accounting);
  if (accounting->dump.lines.error != 0)
    return scan_fail_to_read(L, path, accounting->dump.lines.error);
  push_outcome(L, accounting);
  return 1;
}

static void set_position(lua_State *L, const char *name, size_t position) {
  if (position > 0)
    binding_set_integer(L, name, (lua_Integer)position);
}

static int find_layout(lua_State *L) {
  Span line = values_push_lower(L, binding_check_span(L, 1));
  Buffer *delimiter = binding_new_buffer(L);
  Buffer *scratch = binding_new_buffer(L);
  Layout layout;
  Fault fault = header_read(line, &layout, delimiter, scratch);
  binding_check_memory(L, delimiter);
  binding_check_memory(L, scratch);
  if (fault != NULL || layout.width == 0) {
    luaL_pushfail(L);
    lua_pushstring(L, fault);
    return 2;
  }
  lua_newtable(L);
  binding_set_span(L, "delimiter", layout.delimiter);
  binding_set_boolean(L, "may_quote", layout.may_quote);
  set_position(L, "width", layout.width);
  set_position(L, "first_free", layout.first_free_text);
  set_position(L, "last_free", layout.last_free_text);
  lua_newtable(L);
  for (size_t column = 0; column < COLUMN_COUNT; column++)
    set_position(L, column_names[column], layout.positions[column]);
  lua_setfield(L, -2, "positions");
  return 1;
}

static int use_time_zone(lua_State *L) {
  if (setenv("TZ", binding_check_text(L, 1), 1) != 0)
    return binding_fail(L, "TZ", errno);
  tzset();
  lua_pushboolean(L, true);
  return 1;
}

int open_accounts(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"tally", sum_file}, {"layout", find_layout}, {"use_time_zone", use_time_zone}, {NULL, NULL}};
  binding_define_type(L, ACCOUNTING_TYPE, NULL, release);
  luaL_newlib(L, functions);
  binding_set_span(L, "format", span_of(HEADER_FORMAT));
  lua_newtable(L);
  for (size_t column = 0; column < COLUMN_COUNT; column++)
    binding_set_span(L, column_names[column], span_of(header_titles[column]));
  lua_setfield(L, -2, "titles");
  return 1;
}
