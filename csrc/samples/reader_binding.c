/* The object that reads a run's plan and journals, and fills columns with its routine trials. */
#include "samples/reader_binding.h"

#include <stdio.h>
#include <string.h>

#include "formats/number_text.h"
#include "samples/plan_points.h"
#include "samples/replay.h"

#define READER_TYPE "tidemark.run_reader"

enum { BLOCK_BYTES = 1 << 16, LONGEST_LINE = 1 << 26 };

/* The userdata's user value keeps the plan's text. */
typedef struct {
  Replay replay;
  PlanPoints plan;
  Span plan_text;
  Buffer block, filtered;
  Buffer shared;    /* a TableTrial for each text in `shared_keys`, with what its trials share */
  Buffer series_of; /* for each metric of the store, one more than its series; 0 until it has one */
  Texts shared_keys;
} Reader;

static Reader *check_reader(lua_State *L) {
  return luaL_checkudata(L, 1, READER_TYPE);
}

static int release_reader(lua_State *L) {
  Reader *reader = check_reader(L);
  replay_free(&reader->replay);
  plan_points_free(&reader->plan);
  buffer_free(&reader->block);
  buffer_free(&reader->filtered);
  buffer_free(&reader->shared);
  buffer_free(&reader->series_of);
  texts_free(&reader->shared_keys);
  return 0;
}

static FILE *check_file(lua_State *L, int index) {
  const luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef != NULL, index, "the file is closed");
  return stream->f;
}

/* Appends at most this many bytes of the file, and returns how many. */
static size_t read_more(lua_State *L, Buffer *block, FILE *file, size_t most) {
  char *end = buffer_reserve(block, most + 1);
  binding_check_memory(L, block);
  size_t count = fread(end, 1, most, file);
  end[count] = '\0';
  block->length += count;
  return count;
}

/* What follows the last newline was cut off by a crash, and is passed over. */
static int reader_read(lua_State *L) {
  Reader *reader = check_reader(L);
  FILE *file = check_file(L, 2);
  size_t left = (size_t)fmin(fmax(luaL_checknumber(L, 3), 0), (double)(SIZE_MAX / 2));
  Buffer *block = &reader->block;
  int64_t offset = 0;
  for (size_t count = 1; count > 0 && block->length < LONGEST_LINE; left -= count) {
    count = read_more(L, block, file, left < BLOCK_BYTES ? left : BLOCK_BYTES);
    char *line = block->data, *stop = line + block->length, *end = stop - count;
    for (; (end = memchr(end, '\n', (size_t)(stop - end))) != NULL; line = ++end) {
      *end = '\0';
      if (!replay_line(L, &reader->replay, (Span){line, end}, offset))
        return 0;
      offset += end + 1 - line;
    }
    block->length = (size_t)(stop - line);
    if (line != block->data)
      memmove(block->data, line, block->length);
  }
  if (ferror(file) || block->length >= LONGEST_LINE)
    return 0;
  buffer_free(block);
  lua_pushinteger(L, ITEM_COUNT(reader->replay.lines, ReplayLine));
  return 1;
}

static int reader_settle(lua_State *L) {
  lua_pushinteger(L, replay_settle(&check_reader(L)->replay));
  return 1;
}

static int reader_kept_line(lua_State *L) {
  Reader *reader = check_reader(L);
  FILE *file = check_file(L, 2);
  const ReplayLine *lines = ITEMS(reader->replay.lines, ReplayLine);
  lua_Integer index = luaL_checkinteger(L, 3), last = luaL_checkinteger(L, 4);
  luaL_argcheck(L, index >= 0 && last <= ITEM_COUNT(reader->replay.lines, ReplayLine), 4,
                "out of range");
  while (index < last && !replay_keeps(&reader->replay, &lines[index]))
    index++;
  if (index >= last)
    return 0;
  const ReplayLine *line = &lines[index];
  reader->block.length = reader->filtered.length = 0;
  if (fseeko(file, line->offset, SEEK_SET) != 0 ||
      read_more(L, &reader->block, file, line->length) != line->length)
    return luaL_error(L, "the journal has changed");
  uint32_t routine =
      replay_filter(&reader->replay, line, span_of_buffer(&reader->block), &reader->filtered);
  lua_pushinteger(L, index + 1);
  binding_push_buffer(L, &reader->filtered);
  lua_pushinteger(L, routine);
  return 3;
}

static int reader_plan(lua_State *L) {
  Reader *reader = check_reader(L);
  luaL_argcheck(L, reader->plan_text.at == NULL, 1, "it has a plan");
  reader->plan_text = binding_check_span(L, 2);
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, 1, 1);
  if (!plan_points_read(L, &reader->plan, reader->plan_text))
    return 0;
  const Replay *replay = &reader->replay;
  for (uint32_t i = 0; i < ITEM_COUNT(replay->trials, ReplayTrial); i++) {
    const ReplayTrial *trial = &ITEMS(replay->trials, ReplayTrial)[i];
    if (trial->point > ITEM_COUNT(reader->plan.points, PlanPoint))
      return 0;
  }
  binding_push_buffer(L, &reader->plan.outline);
  return 1;
}

static const PlanPoint *planned(const Reader *reader, lua_Integer place) {
  bool is_there = place >= 1 && place <= ITEM_COUNT(reader->plan.points, PlanPoint);
  return is_there ? &ITEMS(reader->plan.points, PlanPoint)[place - 1] : NULL;
}

static Span plan_text(const Reader *reader, TableText text) {
  return span_sized(reader->plan_text.at + text.offset, text.length);
}

static int reader_point(lua_State *L) {
  const Reader *reader = check_reader(L);
  const PlanPoint *point = planned(reader, luaL_checkinteger(L, 2));
  if (point == NULL)
    return 0;
  binding_push_span(L, plan_text(reader, point->id));
  lua_pushinteger(L, (lua_Integer)point->kind + 1);
  binding_push_span(L, plan_text(reader, point->params));
  return 3;
}

static int reader_next_trial(lua_State *L) {
  const Reader *reader = check_reader(L);
  const Replay *replay = &reader->replay;
  lua_Integer id = luaL_checkinteger(L, 2);
  const ReplayTrial *trial = NULL;
  while (trial == NULL && id >= 0 && id < ITEM_COUNT(replay->trials, ReplayTrial))
    trial = replay_routine(replay, ++id);
  if (trial == NULL)
    return 0;
  const PlanPoint *point = planned(reader, trial->point);
  luaL_argcheck(L, point != NULL, 1, "it has no plan");
  const ReplayJob *job = &ITEMS(replay->jobs, ReplayJob)[trial->job - 1];
  lua_pushinteger(L, id);
  lua_pushinteger(L, trial->point);
  lua_pushinteger(L, (lua_Integer)point->kind + 1);
  binding_push_span(L, texts_get(&replay->names, job->submission));
  lua_pushinteger(L, job->element);
  lua_pushinteger(L, (lua_Integer)trial->position + 1);
  if (trial->after == 0)
    return 6;
  binding_push_span(L, texts_get(&replay->text_ids, trial->after - 1));
  return 7;
}

static int reader_events(lua_State *L) {
  const Texts *events = &check_reader(L)->replay.events;
  lua_createtable(L, (int)events->count, 0);
  for (uint32_t i = 0; i < events->count; i++) {
    binding_push_span(L, texts_get(events, i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* The stack slots of `fill`: its argument, then the fields of that, and the result. */
enum { GIVEN = 2, OTHERS, PRICES, SHARED, METRICS, RUN, HAS_VALUES, RESULT_OF, METRIC_OF, COLUMNS };

static const char *const FIELDS[] = {"others", "prices",     "shared",    "metrics",
                                     "run",    "has_values", "result_of", "metric_of"};

/* Returns a trial with the fields that this one shares with others. The first of them is made in
   Lua, and joins the list `shared`. */
static TableTrial shared_part(lua_State *L, Reader *reader, const ReplayTrial *trial, int32_t id) {
  lua_rawgeti(L, PRICES, id);
  lua_Integer key[] = {trial->verdict + 1, trial->usage, lua_tointeger(L, -1),
                       planned(reader, trial->point)->kind};
  lua_pop(L, 1);
  uint32_t number = columns_intern(L, &reader->shared_keys, span_sized((char *)key, sizeof key));
  if (number == ITEM_COUNT(reader->shared, TableTrial)) {
    lua_pushvalue(L, RESULT_OF);
    lua_Integer arguments[] = {id, trial->point, trial->repetition, key[0], key[1], key[2]};
    int count = sizeof arguments / sizeof *arguments;
    for (int i = 0; i < count; i++)
      lua_pushinteger(L, arguments[i]);
    lua_call(L, count, 1);
    luaL_checktype(L, -1, LUA_TTABLE);
    TableTrial part = {.shared = (uint32_t)lua_rawlen(L, SHARED),
                       .has_dir = true,
                       .has_job = binding_get_boolean(L, lua_gettop(L), "job"),
                       .has_seconds = binding_get_boolean(L, lua_gettop(L), "seconds")};
    columns_read_shared(L, &part, HAS_VALUES);
    binding_append(L, SHARED);
    *(TableTrial *)columns_append(L, &reader->shared, sizeof part) = part;
  }
  return ITEMS(reader->shared, TableTrial)[number];
}

/* The store also has the metrics of other trials, so a series is made when it is first needed. */
static uint32_t series_of(lua_State *L, Reader *reader, Columns *columns, uint32_t metric) {
  while (ITEM_COUNT(reader->series_of, uint32_t) <= metric)
    columns_append(L, &reader->series_of, sizeof(uint32_t));
  uint32_t *series = &ITEMS(reader->series_of, uint32_t)[metric];
  if (*series == 0) {
    Span json = texts_get(&reader->replay.store.metrics, metric);
    lua_pushvalue(L, METRIC_OF);
    binding_push_span(L, json);
    lua_call(L, 1, 1);
    luaL_checktype(L, -1, LUA_TTABLE);
    *series = columns_intern(L, &columns->series_keys, json) + 1;
    columns_add_series(L, columns);
    lua_pop(L, 1);
  }
  return *series - 1;
}

static void add_routine(lua_State *L, Reader *reader, Columns *columns, int32_t id) {
  const Replay *replay = &reader->replay;
  const ReplayTrial *routine = replay_routine(replay, id);
  const PlanPoint *point = planned(reader, routine->point);
  luaL_argcheck(L, point != NULL, 1, "it has no plan");
  TableTrial trial = shared_part(L, reader, routine, id);
  trial.id = id;
  trial.repetition = routine->repetition;
  trial.seconds = routine->seconds;
  trial.peak_memory_bytes = routine->peak_memory_bytes;
  if (routine->job_id.length > 0)
    trial.job = columns_add_text(
        L, &columns->text,
        span_sized(replay->job_ids.data + routine->job_id.offset, routine->job_id.length));
  columns->scratch.length = 0;
  buffer_add_text(&columns->scratch, "trials/");
  number_write_integer(&columns->scratch, id);
  buffer_add_text(&columns->scratch, ".1");
  binding_check_memory(L, &columns->scratch);
  trial.dir = columns_add_text(L, &columns->text, span_of_buffer(&columns->scratch));
  trial.point = columns_find_point(L, columns, binding_check_span(L, RUN),
                                   plan_text(reader, point->id), plan_text(reader, point->params));
  trial.first_value = ITEM_COUNT(columns->values, TableValue);
  trial.value_count = routine->value_count;
  for (uint32_t i = 0; i < routine->value_count; i++) {
    const TableValue *value = &ITEMS(replay->store.values, TableValue)[routine->first_value + i];
    columns_add_value(L, columns, series_of(L, reader, columns, value->series),
                      table_number(value));
  }
  *(TableTrial *)columns_append(L, &columns->trials, sizeof trial) = trial;
}

static int reader_fill(lua_State *L) {
  Reader *reader = check_reader(L);
  luaL_argcheck(L, reader->shared.length == 0, 1, "it has filled columns before");
  lua_settop(L, GIVEN);
  for (int slot = OTHERS; slot < COLUMNS; slot++) {
    lua_getfield(L, GIVEN, FIELDS[slot - OTHERS]);
    luaL_argcheck(L, slot >= RUN || lua_istable(L, slot), GIVEN, "a list is missing");
  }
  Columns *columns = columns_push_new(L);
  buffer_free(&reader->replay.lines);
  texts_seal(&reader->replay.store.metrics);
  for (uint32_t id = 1; id <= ITEM_COUNT(reader->replay.trials, ReplayTrial); id++) {
    if (replay_routine(&reader->replay, id) != NULL) {
      add_routine(L, reader, columns, (int32_t)id);
    } else if (lua_rawgeti(L, OTHERS, id) != LUA_TNIL) {
      columns_add_trial(L, columns, (uint32_t)lua_rawlen(L, SHARED), HAS_VALUES, METRICS);
      binding_append(L, SHARED);
    }
    lua_settop(L, COLUMNS);
  }
  columns_finish(columns);
  return 1;
}

int samples_reader(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"close", release_reader},
      {"events", reader_events},
      {"fill", reader_fill},
      {"kept_line", reader_kept_line},
      {"next_trial", reader_next_trial},
      {"plan", reader_plan},
      {"point", reader_point},
      {"read", reader_read},
      {"settle", reader_settle},
      {NULL, NULL},
  };
  lua_Integer most_trials = luaL_checkinteger(L, 1);
  luaL_argcheck(L, most_trials >= 1 && most_trials < 1 << 30, 1, "out of range");
  bool is_priced = lua_toboolean(L, 2);
  binding_define_type(L, READER_TYPE, methods, release_reader);
  Reader *reader = binding_new_object(L, READER_TYPE, sizeof *reader);
  reader->replay.most_trials = most_trials;
  reader->replay.is_priced = is_priced;
  return 1;
}
