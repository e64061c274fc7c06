#include "samples/columns.h"

#include <stdlib.h>
#include <string.h>

#include "formats/number_text.h"

/* A metric's tables, such as its key, are looked into down to this depth. */
enum { DEEPEST_FIELD = 4 };

const char *const TRIAL_STATUS_NAMES[TRIAL_STATUSES] = {"passed",  "failed",  "cancelled",
                                                        "skipped", "running", "pending"};

void columns_finish(Columns *columns) {
  texts_free(&columns->identities);
  texts_free(&columns->keys);
  texts_free(&columns->bounds);
  buffer_free(&columns->first_by_bounds);
  texts_seal(&columns->series_keys);
  texts_free(&columns->point_keys);
  buffer_free(&columns->scratch);
}

static int release_columns(lua_State *L) {
  Columns *columns = luaL_checkudata(L, 1, COLUMNS_TYPE);
  columns_finish(columns);
  texts_free(&columns->series_keys);
  buffer_free(&columns->trials);
  buffer_free(&columns->values);
  buffer_free(&columns->series);
  buffer_free(&columns->points);
  buffer_free(&columns->text);
  return 0;
}

Columns *columns_push_new(lua_State *L) {
  binding_define_type(L, COLUMNS_TYPE, NULL, release_columns);
  Columns *columns = binding_new_object(L, COLUMNS_TYPE, sizeof *columns);
  columns_add_text(L, &columns->text, span_of(""));
  return columns;
}

void *columns_append(lua_State *L, Buffer *array, size_t size) {
  char *item = array->length / size < INT32_MAX ? buffer_reserve(array, size) : NULL;
  if (item == NULL)
    binding_out_of_memory(L);
  array->length += size;
  return memset(item, 0, size);
}

void *columns_zeroed(lua_State *L, Buffer *buffer, size_t size) {
  char *bytes = buffer_reserve(buffer, size);
  binding_check_memory(L, buffer);
  buffer->length = size;
  return memset(bytes, 0, size);
}

uint32_t columns_intern(lua_State *L, Texts *texts, Span text) {
  uint32_t number = texts_add(texts, text);
  if (number == TEXTS_FULL)
    binding_out_of_memory(L);
  return number;
}

TableText columns_add_text(lua_State *L, Buffer *texts, Span text) {
  size_t offset = texts->length;
  buffer_add_span(texts, text);
  if (texts->failed || texts->length > UINT32_MAX)
    binding_out_of_memory(L);
  return (TableText){(uint32_t)offset, (uint32_t)span_length(text)};
}

/* Pushes a field as text, which is empty if the field is absent. */
static Span push_text_field(lua_State *L, int table, const char *name) {
  size_t length = 0;
  lua_getfield(L, table, name);
  const char *text = lua_tolstring(L, -1, &length);
  return text != NULL ? span_sized(text, length) : span_of("");
}

static bool has_field(lua_State *L, const char *name) {
  return binding_get_boolean(L, lua_gettop(L), name);
}

static int32_t integer_field(lua_State *L, const char *name) {
  lua_getfield(L, -1, name);
  lua_Integer integer = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return (int32_t)integer;
}

/* Pops a value, and returns false unless it is a finite number. */
static bool pop_number(lua_State *L, Number *number) {
  bool is_number = lua_type(L, -1) == LUA_TNUMBER;
  *number = lua_isinteger(L, -1) ? (Number){.is_integer = true, .integer = lua_tointeger(L, -1)}
                                 : (Number){.real = lua_tonumber(L, -1)};
  lua_pop(L, 1);
  return is_number && (number->is_integer || isfinite(number->real));
}

/* As in `text.canonical`, 16, 16.0 and "16" are written alike. Each ends with a byte that UTF-8
   does not have. */
static void add_scalar(lua_State *L, Buffer *out, int index) {
  int is_whole = 0;
  bool is_number = lua_type(L, index) == LUA_TNUMBER;
  lua_Integer whole = is_number ? lua_tointegerx(L, index, &is_whole) : 0;
  if (is_whole) {
    number_write_integer(out, whole);
  } else if (is_number && isfinite(lua_tonumber(L, index))) {
    number_write_float(out, lua_tonumber(L, index));
  } else {
    size_t length = 0;
    const char *text = luaL_tolstring(L, index, &length);
    for (size_t i = 0; i < length; i++) {
      if ((unsigned char)text[i] >= 0xfe)
        buffer_add_char(out, '\xfe');
      buffer_add_char(out, text[i]);
    }
    lua_pop(L, 1);
  }
  buffer_add_char(out, '\xff');
}

static int compare_spans(const void *left, const void *right) {
  Span a = *(const Span *)left, b = *(const Span *)right;
  size_t a_length = span_length(a), b_length = span_length(b);
  int order = memcmp(a.at, b.at, a_length < b_length ? a_length : b_length);
  return order != 0 ? order : (a_length > b_length) - (a_length < b_length);
}

/* Adds the names and values of the key on top of the stack to the table's text, sorted by name. */
static TableText add_key(lua_State *L, Columns *columns) {
  int key = lua_gettop(L);
  size_t count = lua_istable(L, key) ? binding_count_keys(L, key) : 0, filled = 0;
  if (count == 0)
    return (TableText){0};
  Span one, *parts = count == 1 ? &one : lua_newuserdatauv(L, count * sizeof *parts, 0);
  luaL_checkstack(L, (int)count + LUA_MINSTACK, "a key has too many names");
  for (lua_pushnil(L); filled < count && lua_next(L, key); filled++) {
    columns->scratch.length = 0;
    add_scalar(L, &columns->scratch, -2);
    add_scalar(L, &columns->scratch, -1);
    lua_pop(L, 1);
    binding_push_buffer(L, &columns->scratch);
    parts[filled] = binding_check_span(L, -1);
    lua_insert(L, -2);
  }
  qsort(parts, filled, sizeof *parts, compare_spans);
  TableText text = {.offset = (uint32_t)columns->text.length};
  for (size_t i = 0; i < filled; i++)
    text.length += columns_add_text(L, &columns->text, parts[i]).length;
  lua_settop(L, key);
  return text;
}

static Span text_of(const Columns *columns, TableText text) {
  return span_sized(columns->text.data + text.offset, text.length);
}

/* Most series have the name and the unit of the one before, so they share its text. */
static TableText add_unless_same(lua_State *L, Columns *columns, Span text, TableText before) {
  return span_equals(text, text_of(columns, before)) ? before
                                                     : columns_add_text(L, &columns->text, text);
}

static uint32_t intern_scratch(lua_State *L, Columns *columns, Texts *texts) {
  binding_check_memory(L, &columns->scratch);
  return columns_intern(L, texts, span_of_buffer(&columns->scratch));
}

static void add_sized(Buffer *out, Span text) {
  uint32_t length = (uint32_t)span_length(text);
  buffer_add(out, &length, sizeof length);
  buffer_add_span(out, text);
}

/* Adds bytes that differ for values that differ. Equal tables can differ too, in the order of their
   fields, which only costs a second series. */
static void add_digest(lua_State *L, Buffer *out, int index, int depth) {
  int type = lua_isinteger(L, index) ? LUA_NUMTYPES : lua_type(L, index);
  buffer_add_char(out, (char)type);
  if (type == LUA_TSTRING) {
    add_sized(out, binding_check_span(L, index));
  } else if (type != LUA_TTABLE || depth == DEEPEST_FIELD) {
    add_scalar(L, out, index);
  } else {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
      int name = lua_gettop(L) - 1;
      if (depth == 0 && lua_type(L, name) == LUA_TSTRING &&
          span_is(binding_check_span(L, name), "value"))
        continue;
      add_digest(L, out, name, depth + 1);
      add_digest(L, out, name + 1, depth + 1);
    }
    buffer_add_char(out, LUA_TNIL);
  }
}

/* Returns the first series that has the same bounds as the Metric on top of the stack. */
static uint32_t first_with_bounds(lua_State *L, Columns *columns, uint32_t series) {
  columns->scratch.length = 0;
  lua_getfield(L, -1, "required");
  add_digest(L, &columns->scratch, lua_gettop(L), 1);
  lua_pop(L, 1);
  uint32_t bounds = intern_scratch(L, columns, &columns->bounds);
  if (bounds == ITEM_COUNT(columns->first_by_bounds, uint32_t))
    *(uint32_t *)columns_append(L, &columns->first_by_bounds, sizeof series) = series;
  return ITEMS(columns->first_by_bounds, uint32_t)[bounds];
}

void columns_add_series(lua_State *L, Columns *columns) {
  int metric = lua_gettop(L);
  uint32_t count = ITEM_COUNT(columns->series, TableSeries);
  TableSeries series =
      count > 0 ? ITEMS(columns->series, TableSeries)[count - 1] : (TableSeries){0};
  series.has_required = has_field(L, "required");
  series.required = series.has_required ? first_with_bounds(L, columns, count) : count;
  series.has_unit = has_field(L, "unit");
  series.is_hidden = has_field(L, "hidden");
  Span name = push_text_field(L, metric, "name"), unit = push_text_field(L, metric, "unit");
  series.name = add_unless_same(L, columns, name, series.name);
  series.unit = add_unless_same(L, columns, unit, series.unit);
  lua_getfield(L, metric, "key");
  series.key = add_key(L, columns);
  series.key_number = columns_intern(L, &columns->keys, text_of(columns, series.key));
  columns->scratch.length = 0;
  add_sized(&columns->scratch, name);
  add_sized(&columns->scratch, unit);
  buffer_add(&columns->scratch, &series.key_number, sizeof series.key_number);
  series.identity = intern_scratch(L, columns, &columns->identities);
  *(TableSeries *)columns_append(L, &columns->series, sizeof series) = series;
  lua_settop(L, metric);
}

TableValue columns_value(uint32_t series, Number number) {
  TableValue value = {.series = series, .is_integer = number.is_integer};
  if (number.is_integer)
    value.integer = number.integer;
  else
    value.real = number.real;
  return value;
}

void columns_add_value(lua_State *L, Columns *columns, uint32_t series, Number number) {
  TableValue *value = columns_append(L, &columns->values, sizeof *value);
  *value = columns_value(series, number);
  value->trial = ITEM_COUNT(columns->trials, TableTrial);
}

uint32_t columns_find_point(lua_State *L, Columns *columns, Span run, Span id, Span params) {
  columns->scratch.length = 0;
  add_sized(&columns->scratch, run);
  buffer_add_span(&columns->scratch, id);
  uint32_t point = intern_scratch(L, columns, &columns->point_keys);
  if (point == ITEM_COUNT(columns->points, TablePoint)) {
    TablePoint *added = columns_append(L, &columns->points, sizeof *added);
    added->id = columns_add_text(L, &columns->text, id);
    added->params = columns_add_text(L, &columns->text, params);
    added->first_trial = ITEM_COUNT(columns->trials, TableTrial);
  }
  return point;
}

void columns_read_shared(lua_State *L, TableTrial *trial, int has_values) {
  Span status = push_text_field(L, lua_gettop(L), "status");
  for (trial->status = 0; trial->status < TRIAL_PENDING; trial->status++) {
    if (span_is(status, TRIAL_STATUS_NAMES[trial->status]))
      break;
  }
  lua_pop(L, 1);
  trial->is_unranked = has_field(L, "unranked");
  trial->is_expected_failure = trial->status == TRIAL_FAILED && has_field(L, "expected_failure");
  lua_pushvalue(L, has_values);
  lua_pushvalue(L, -2);
  lua_call(L, 1, 1);
  trial->has_values = lua_toboolean(L, -1);
  lua_pop(L, 1);
}

static void add_metric(lua_State *L, Columns *columns, int series_list) {
  Number number;
  if (!lua_istable(L, -1) || (lua_getfield(L, -1, "value"), !pop_number(L, &number))) {
    luaL_error(L, "a trial has a metric whose value is not a finite number");
    return;
  }
  columns->scratch.length = 0;
  buffer_add_char(&columns->scratch, '\0');
  add_digest(L, &columns->scratch, lua_gettop(L), 0);
  uint32_t series = intern_scratch(L, columns, &columns->series_keys);
  if (series == ITEM_COUNT(columns->series, TableSeries)) {
    columns_add_series(L, columns);
    lua_pushvalue(L, -1);
    lua_rawseti(L, series_list, (lua_Integer)series + 1);
  }
  columns_add_value(L, columns, series, number);
}

static bool read_text(lua_State *L, Columns *columns, const char *name, TableText *text) {
  *text = columns_add_text(L, &columns->text, push_text_field(L, lua_gettop(L), name));
  bool is_there = lua_isstring(L, -1);
  lua_pop(L, 1);
  return is_there;
}

void columns_add_trial(lua_State *L, Columns *columns, uint32_t shared, int has_values,
                       int series) {
  int result = lua_gettop(L);
  luaL_checktype(L, result, LUA_TTABLE);
  TableTrial trial = {.id = integer_field(L, "id"),
                      .repetition = integer_field(L, "repetition"),
                      .shared = shared,
                      .first_value = ITEM_COUNT(columns->values, TableValue)};
  columns_read_shared(L, &trial, has_values);
  trial.has_job = read_text(L, columns, "job", &trial.job);
  trial.has_dir = read_text(L, columns, "dir", &trial.dir);
  lua_getfield(L, result, "seconds");
  trial.has_seconds = pop_number(L, &trial.seconds);
  lua_getfield(L, result, "peak_memory_bytes");
  trial.peak_memory_bytes = lua_tointeger(L, -1);

  Span run = push_text_field(L, result, "run"), id = push_text_field(L, result, "point");
  trial.point = columns_find_point(L, columns, run, id, span_of(""));
  if (lua_getfield(L, result, "metrics") == LUA_TTABLE) {
    for (; lua_geti(L, -1, (lua_Integer)trial.value_count + 1) != LUA_TNIL; lua_pop(L, 1)) {
      add_metric(L, columns, series);
      trial.value_count++;
    }
  }
  *(TableTrial *)columns_append(L, &columns->trials, sizeof trial) = trial;
  lua_settop(L, result);
}
