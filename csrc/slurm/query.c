#include "slurm/query.h"

#include "slurm/job_id.h"
#include "slurm/job_row.h"
#include "slurm/values.h"

/* Names and reasons can hold `|` and newlines, so the delimiter is ASCII's unit separator. */
#define DELIMITER "\037"

/* These are places on Lua's stack. */
enum { REQUEST = 1, ASK, QUERY, ANSWER };

enum { MOST_COLUMNS = MOST_JOB_FIELDS * MOST_COLUMNS_PER_FIELD };

static const char *const program_names[] = {"squeue", "sacct", NULL};

/* squeue is told to show hidden partitions, ended jobs, and each element of an array. */
static const char *const fixed_flags[JOB_PROGRAMS][5] = {
    {"--noheader", "--all", "--array", "--states=all", NULL},
    {"--noheader", "--parsable", "--noconvert", ("--delimiter=" DELIMITER), NULL},
};

typedef struct {
  const JobField *field;
  const char *name;
  bool starts_field;
} Column;

typedef struct {
  JobProgram program;
  bool keeps_ranges;
  size_t count;
  Column columns[MOST_COLUMNS];
} Query;

typedef struct {
  const Query *query;
  Span cells[MOST_COLUMNS];
  Buffer *elements;
  Buffer *scratch;
  lua_Integer rows;
  size_t rows_from_ranges;
} Reader;

/* Pushes a list of the request, or an empty one if it is absent, and returns its length. */
static lua_Integer push_list(lua_State *L, const char *key) {
  if (lua_getfield(L, REQUEST, key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
  }
  if (!lua_istable(L, -1))
    luaL_error(L, "%s must be a list", key);
  return (lua_Integer)lua_rawlen(L, -1);
}

static void mark_wanted_fields(lua_State *L, bool *wanted) {
  for (lua_Integer item = push_list(L, "fields"); item > 0; item--) {
    lua_rawgeti(L, -1, item);
    const char *key = luaL_tolstring(L, -1, NULL);
    size_t index = 0;
    while (job_fields[index].key != NULL && strcmp(job_fields[index].key, key) != 0)
      index++;
    if (job_fields[index].key == NULL)
      luaL_error(L, "a job has no field '%s'", key);
    wanted[index] = true;
    lua_pop(L, 2);
  }
  lua_pop(L, 1);
}

/* The columns follow the order of the table, which puts the name last. */
static void choose_columns(lua_State *L, Query *query) {
  bool wanted[MOST_JOB_FIELDS] = {false};
  mark_wanted_fields(L, wanted);
  for (size_t index = 0; job_fields[index].key != NULL; index++) {
    if (index >= FIELDS_OF_EVERY_ROW && !wanted[index])
      continue;
    const char *const *names = job_fields[index].in[query->program].columns;
    for (size_t i = 0; i < MOST_COLUMNS_PER_FIELD && names[i] != NULL; i++)
      query->columns[query->count++] = (Column){&job_fields[index], names[i], i == 0};
  }
}

/* In squeue's format, a suffix without a width prints the whole value and then the suffix. */
static void push_format(lua_State *L, const Query *query) {
  luaL_Buffer flag;
  luaL_buffinit(L, &flag);
  luaL_addstring(&flag, query->program == SQUEUE ? "--Format=" : "--format=");
  for (size_t i = 0; i < query->count; i++) {
    luaL_addstring(&flag, i > 0 ? "," : "");
    luaL_addstring(&flag, query->columns[i].name);
    luaL_addstring(&flag, query->program == SQUEUE ? ":" DELIMITER : "");
  }
  luaL_pushresult(&flag);
}

static void push_arguments(lua_State *L, const Query *query) {
  lua_newtable(L);
  lua_Integer count = 0;
  for (const char *const *flag = fixed_flags[query->program]; *flag != NULL; flag++) {
    lua_pushstring(L, *flag);
    lua_rawseti(L, -2, ++count);
  }
  push_format(L, query);
  lua_rawseti(L, -2, ++count);
  lua_Integer filters = push_list(L, "filters");
  for (lua_Integer item = 1; item <= filters; item++) {
    lua_rawgeti(L, -1, item);
    lua_rawseti(L, -3, ++count);
  }
  lua_pop(L, 1);
}

/* Consumes a cell and its delimiter. Returns false if there is no delimiter. */
static bool take_cell(Span *text, Span *cell) {
  const char *end = memchr(text->at, *DELIMITER, span_length(*text));
  if (end == NULL)
    return false;
  *cell = (Span){text->at, end};
  text->at = end + 1;
  return true;
}

static bool is_at_row_end(Span text) {
  return span_is_empty(text) || *text.at == '\n';
}

/* Consumes a row. Cells are counted, because a newline may be part of one. */
static Fault take_row(lua_State *L, Reader *reader, Span *text) {
  const Column *columns = reader->query->columns;
  size_t expected = reader->query->count;
  size_t count = 0;
  do {
    Span cell;
    if (!take_cell(text, &cell))
      return "does not end with the delimiter";
    if (count < expected)
      reader->cells[count++] = cell;
    else if (columns[expected - 1].field->kind == TEXT_OF_NAME)
      reader->cells[expected - 1].end = cell.end;
    else
      count++;
  } while (!is_at_row_end(*text) ||
           (count < expected && columns[count].field->kind != TEXT_OF_SLURM));
  span_take(text, "\n");
  if (count != expected)
    return lua_pushfstring(L, "has %d fields, not %d", (int)count, (int)expected);
  return NULL;
}

/* The lines before an id are a notice, such as the "CLUSTER: NAME" of --clusters. */
static Span last_line(Span text) {
  const char *start = text.end;
  while (start > text.at && start[-1] != '\n')
    start--;
  return span_trim((Span){start, text.end});
}

/* Pushes a row that has every field but those of its id. */
static void push_row(lua_State *L, Reader *reader) {
  const Query *query = reader->query;
  lua_createtable(L, 0, (int)query->count + 1);
  for (size_t i = 0; i < query->count; i++) {
    const Column *column = &query->columns[i];
    Decoder decode = column->field->in[query->program].decode;
    reader->scratch->length = 0;
    if (column->starts_field && decode != NULL && decode(L, &reader->cells[i], reader->scratch))
      lua_setfield(L, -2, column->field->key);
  }
}

/* Adds a row to the list on top of the stack. `element` is -1 outside an array. */
static void add_row(lua_State *L, Reader *reader, JobId id, int64_t element) {
  push_row(L, reader);
  binding_set_span(L, "job", id.job);
  if (!span_is_empty(id.step))
    binding_set_span(L, "step", id.step);
  if (element >= 0)
    binding_set_integer(L, "element", element);
  if (id.component >= 0)
    binding_set_integer(L, "component", id.component);
  binding_push_span(L, id.job);
  if (element >= 0 || id.component >= 0) {
    lua_Integer number = element >= 0 ? element : id.component;
    lua_pushfstring(L, element >= 0 ? "_%I" : "+%I", number);
    lua_concat(L, 2);
  }
  lua_setfield(L, -2, "id");
  lua_rawseti(L, -2, ++reader->rows);
}

/* Adds one row whose id stays as Slurm wrote it. */
static void add_unparsed(lua_State *L, Reader *reader, Span written, Span job) {
  push_row(L, reader);
  binding_set_span(L, "job", job);
  binding_set_span(L, "id", written);
  binding_set_boolean(L, "is_unparsed", true);
  lua_rawseti(L, -2, ++reader->rows);
}

static Fault add_rows(lua_State *L, Reader *reader) {
  Span written = last_line(reader->cells[0]);
  JobId id;
  reader->elements->length = 0;
  Fault fault = job_id_parse(written, &id, reader->elements);
  binding_check_memory(L, reader->elements);
  if (span_is_empty(id.job))
    return "has no job id";
  /* One id that is cut off, or of a newer form, must not hide the other jobs. */
  bool is_range = span_has(written, '[');
  if (fault != NULL || (is_range && reader->query->keeps_ranges)) {
    add_unparsed(L, reader, written, id.job);
    return NULL;
  }

  const int64_t *elements = (const int64_t *)reader->elements->data;
  size_t count = reader->elements->length / sizeof *elements;
  reader->rows_from_ranges += is_range ? count : 0;
  if (reader->rows_from_ranges > JOB_ID_MOST_ELEMENTS)
    return "brings the ranges to more than 4000001 elements";
  for (size_t i = 0; i < count; i++)
    add_row(L, reader, id, elements[i]);
  if (count == 0) {
    /* squeue has the element in a column of its own. */
    Span index = reader->query->program == SQUEUE ? span_trim(reader->cells[1]) : span_of("");
    int64_t element = -1;
    bool is_element = span_take_integer(&index, &element) && span_is_empty(index);
    add_row(L, reader, id, is_element ? element : -1);
  }
  return NULL;
}

static int decode_answer(lua_State *L, int status, lua_KContext context) {
  (void)status;
  (void)context;
  if (lua_type(L, ANSWER) != LUA_TSTRING)
    return luaL_error(L, "ask must return the program's output");
  Span text = binding_check_span(L, ANSWER);
  Reader reader = {.query = lua_touserdata(L, QUERY)};
  reader.elements = binding_new_buffer(L);
  reader.scratch = binding_new_buffer(L);
  lua_newtable(L);
  for (lua_Integer number = 1; !span_is_empty(text) && !span_is(text, "\n"); number++) {
    Span row = text;
    Fault fault = take_row(L, &reader, &text);
    if (fault == NULL)
      fault = add_rows(L, &reader);
    if (fault != NULL) {
      /* A row that lacks its last delimiter goes on to the end of the answer. */
      row.end = span_has(text, *DELIMITER) ? text.at : text.end;
      return values_reject_row(L, number, row, fault);
    }
  }
  return 1;
}

int slurm_query(lua_State *L) {
  luaL_checktype(L, REQUEST, LUA_TTABLE);
  luaL_checktype(L, ASK, LUA_TFUNCTION);
  lua_settop(L, ASK);
  Query *query = lua_newuserdatauv(L, sizeof *query, 0);
  *query = (Query){.keeps_ranges = binding_get_boolean(L, REQUEST, "keep_ranges")};
  lua_getfield(L, REQUEST, "program");
  query->program = (JobProgram)luaL_checkoption(L, lua_gettop(L), NULL, program_names);
  lua_pop(L, 1);
  choose_columns(L, query);

  lua_pushvalue(L, ASK);
  lua_pushstring(L, program_names[query->program]);
  push_arguments(L, query);
  /* The call has a continuation, since a user's executor may yield while it waits. */
  lua_callk(L, 2, 1, 0, decode_answer);
  return decode_answer(L, LUA_OK, 0);
}
