#include "export/sheet.h"

#include <math.h>
#include <string.h>

#include "export/csv.h"
#include "formats/json_binding.h"
#include "samples/columns.h"

#define SHEET_TYPE "tidemark.sheet"

enum { BLOCK_BYTES = 1 << 16 };

/* The arguments of the methods. */
enum { SHEET = 1, FIELDS = 2, SAMPLES = 2, NAMES, SECTIONS, DEVIATION, WRITE };

/* These columns come from the table itself. They have the first numbers of every sheet. */
enum { TRIAL, POINT, REPETITION, VALUE, SECONDS, JOB, DIR, DEVIATION_COLUMN, OWN_COLUMNS };
static const char *const OWN_NAMES[OWN_COLUMNS] = {"trial",   "point", "repetition", "value",
                                                   "seconds", "job",   "dir",        "deviation"};

typedef enum { BY_SHARED, BY_TRIAL, BY_POINT, BY_SERIES, BY_VALUE, SECTION_KINDS } SectionKind;
static const char *const KIND_NAMES[] = {"shared", "trial", "point", "series", "value", NULL};

typedef struct {
  uint32_t column;
  TableText text;
} Cell;

typedef struct {
  Texts names;
  Buffer cells, text;
  Buffer ends; /* a uint32_t for each call of `cells`: how many cells there were after it */
  Buffer name; /* of the field that is being added */
} Sheet;

void sheet_write_scalar(lua_State *L, Buffer *out, int index) {
  if (lua_isinteger(L, index)) {
    csv_write_number(out, (Number){.is_integer = true, .integer = lua_tointeger(L, index)});
  } else if (lua_type(L, index) == LUA_TNUMBER && isfinite(lua_tonumber(L, index))) {
    csv_write_number(out, (Number){.real = lua_tonumber(L, index)});
  } else if (!lua_isnil(L, index)) {
    luaL_tolstring(L, index, NULL);
    csv_write_text(out, binding_check_span(L, -1));
    lua_pop(L, 1);
  }
}

static bool is_map(lua_State *L, int index) {
  return lua_istable(L, index) && binding_count_keys(L, index) != lua_rawlen(L, index);
}

/* Takes the value on top of the stack as a cell in the column `sheet->name`. */
static void add_cell(lua_State *L, Sheet *sheet) {
  if (lua_istable(L, -1)) {
    lua_getiuservalue(L, SHEET, 1);
    lua_insert(L, -2);
    lua_call(L, 1, 1);
  }
  size_t offset = sheet->text.length;
  sheet_write_scalar(L, &sheet->text, -1);
  sheet->text.failed |= sheet->text.length > UINT32_MAX;
  binding_check_memory(L, &sheet->text);
  Cell cell = {.column = columns_intern(L, &sheet->names, span_of_buffer(&sheet->name)),
               .text = {(uint32_t)offset, (uint32_t)(sheet->text.length - offset)}};
  *(Cell *)columns_append(L, &sheet->cells, sizeof cell) = cell;
}

static void add_fields(lua_State *L, Sheet *sheet, int fields, int depth) {
  size_t prefix = sheet->name.length;
  luaL_argcheck(L, depth < JSON_MAX_DEPTH, FIELDS, "nested too deeply");
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  for (lua_pushnil(L); lua_next(L, fields); lua_pop(L, 1)) {
    sheet->name.length = prefix;
    luaL_tolstring(L, -2, NULL);
    buffer_add_span(&sheet->name, binding_check_span(L, -1));
    lua_pop(L, 1);
    binding_check_memory(L, &sheet->name);
    if (depth == 0 ? lua_istable(L, -1) : is_map(L, lua_gettop(L))) {
      buffer_add_char(&sheet->name, '.');
      add_fields(L, sheet, lua_gettop(L), depth + 1);
    } else {
      add_cell(L, sheet);
    }
  }
}

static int sheet_cells(lua_State *L) {
  Sheet *sheet = luaL_checkudata(L, SHEET, SHEET_TYPE);
  luaL_checktype(L, FIELDS, LUA_TTABLE);
  sheet->name.length = 0;
  add_fields(L, sheet, FIELDS, 0);
  *(uint32_t *)columns_append(L, &sheet->ends, sizeof(uint32_t)) = ITEM_COUNT(sheet->cells, Cell);
  lua_pushinteger(L, ITEM_COUNT(sheet->ends, uint32_t));
  return 1;
}

static int sheet_names(lua_State *L) {
  const Sheet *sheet = luaL_checkudata(L, SHEET, SHEET_TYPE);
  lua_newtable(L);
  for (uint32_t column = OWN_COLUMNS; column < sheet->names.count; column++) {
    binding_push_span(L, texts_get(&sheet->names, column));
    binding_append(L, -2);
  }
  return 1;
}

typedef struct {
  lua_State *L;
  const Sheet *sheet;
  SampleTable table;
  uint32_t *order; /* the columns, as they are written */
  SectionKind *kinds;
  size_t order_count, section_count;
  int first_section; /* the sections are on the stack, from this slot on */
  TableText *row;    /* by column */
  Buffer *out;
} Writer;

/* `items` has the row's number in each kind of section, from 1, or 0 if it has none. */
static void gather_cells(const Writer *writer, const size_t items[SECTION_KINDS]) {
  const Sheet *sheet = writer->sheet;
  const uint32_t *ends = ITEMS(sheet->ends, uint32_t);
  lua_State *L = writer->L;
  memset(writer->row, 0, sheet->names.count * sizeof *writer->row);
  for (size_t i = 0; i < writer->section_count; i++) {
    lua_rawgeti(L, writer->first_section + (int)i, (lua_Integer)items[writer->kinds[i]]);
    lua_Integer cells = lua_tointeger(L, -1);
    lua_pop(L, 1);
    luaL_argcheck(L, cells >= 0 && cells <= ITEM_COUNT(sheet->ends, uint32_t), SECTIONS,
                  "these are not cells of this sheet");
    for (uint32_t at = cells > 1 ? ends[cells - 2] : 0; cells > 0 && at < ends[cells - 1]; at++)
      writer->row[ITEMS(sheet->cells, Cell)[at].column] = ITEMS(sheet->cells, Cell)[at].text;
  }
}

static void write_deviation(const Writer *writer, const TableValue *value) {
  lua_State *L = writer->L;
  lua_pushvalue(L, DEVIATION);
  lua_pushinteger(L, (lua_Integer)value->series + 1);
  binding_push_number(L, table_number(value));
  lua_call(L, 2, 1);
  sheet_write_scalar(L, writer->out, -1);
  lua_pop(L, 1);
}

static void write_own_cell(const Writer *writer, uint32_t column, const TableTrial *trial,
                           const TableValue *value) {
  const SampleTable *table = &writer->table;
  if (column == TRIAL || column == REPETITION) {
    int64_t number = column == TRIAL ? trial->id : trial->repetition;
    csv_write_number(writer->out, (Number){.is_integer = true, .integer = number});
  } else if (column == POINT) {
    csv_write_text(writer->out, table_text(table, table->points[trial->point].id));
  } else if (column == JOB || column == DIR) {
    csv_write_text(writer->out, table_text(table, column == JOB ? trial->job : trial->dir));
  } else if (column == SECONDS && trial->has_seconds) {
    csv_write_number(writer->out, trial->seconds);
  } else if (column == VALUE && value != NULL) {
    csv_write_number(writer->out, table_number(value));
  } else if (column == DEVIATION_COLUMN && value != NULL &&
             table->series[value->series].has_required) {
    write_deviation(writer, value);
  }
}

static void flush(const Writer *writer) {
  lua_pushvalue(writer->L, WRITE);
  binding_push_buffer(writer->L, writer->out);
  lua_call(writer->L, 1, 0);
  writer->out->length = 0;
}

static void write_row(const Writer *writer, const TableTrial *trial, const TableValue *value) {
  size_t items[SECTION_KINDS] = {[BY_SHARED] = trial->shared + 1, [BY_POINT] = trial->point + 1};
  items[BY_TRIAL] = (size_t)(trial - writer->table.trials) + 1;
  if (value != NULL) {
    items[BY_SERIES] = (size_t)value->series + 1;
    items[BY_VALUE] = (size_t)(value - writer->table.values) + 1;
  }
  gather_cells(writer, items);
  for (size_t i = 0; i < writer->order_count; i++) {
    uint32_t column = writer->order[i];
    TableText text = writer->row[column];
    if (column < OWN_COLUMNS)
      write_own_cell(writer, column, trial, value);
    else if (text.length > 0)
      buffer_add(writer->out, writer->sheet->text.data + text.offset, text.length);
    buffer_add_char(writer->out, i + 1 < writer->order_count ? ',' : '\n');
  }
  if (writer->out->length >= BLOCK_BYTES || writer->out->failed)
    flush(writer);
}

static int sheet_write(lua_State *L) {
  Sheet *sheet = luaL_checkudata(L, SHEET, SHEET_TYPE);
  luaL_checktype(L, NAMES, LUA_TTABLE);
  luaL_checktype(L, SECTIONS, LUA_TTABLE);
  lua_settop(L, WRITE);
  Writer writer = {.L = L,
                   .sheet = sheet,
                   .table = table_check(L, SAMPLES),
                   .order_count = lua_rawlen(L, NAMES),
                   .section_count = lua_rawlen(L, SECTIONS)};
  writer.out = binding_new_buffer(L);
  writer.order = lua_newuserdatauv(L, writer.order_count * sizeof *writer.order, 0);
  for (size_t i = 0; i < writer.order_count; i++) {
    lua_rawgeti(L, NAMES, (lua_Integer)i + 1);
    writer.order[i] = columns_intern(L, &sheet->names, binding_check_span(L, -1));
    lua_pop(L, 1);
  }
  writer.row = lua_newuserdatauv(L, sheet->names.count * sizeof *writer.row, 0);
  writer.kinds = lua_newuserdatauv(L, writer.section_count * sizeof *writer.kinds, 0);
  writer.first_section = lua_gettop(L) + 1;
  for (size_t i = 0; i < writer.section_count; i++) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    luaL_argexpected(L, lua_rawgeti(L, SECTIONS, (lua_Integer)i + 1) == LUA_TTABLE, SECTIONS,
                     "list of sections");
    lua_getfield(L, -1, "by");
    writer.kinds[i] = (SectionKind)luaL_checkoption(L, -1, NULL, KIND_NAMES);
    lua_pop(L, 1);
  }

  for (size_t i = 0; i < writer.table.trial_count; i++) {
    const TableTrial *trial = &writer.table.trials[i];
    if (trial->value_count == 0)
      write_row(&writer, trial, NULL);
    for (size_t value = 0; value < trial->value_count; value++)
      write_row(&writer, trial, &writer.table.values[trial->first_value + value]);
  }
  flush(&writer);
  return 0;
}

static int release_sheet(lua_State *L) {
  Sheet *sheet = luaL_checkudata(L, SHEET, SHEET_TYPE);
  texts_free(&sheet->names);
  buffer_free(&sheet->cells);
  buffer_free(&sheet->text);
  buffer_free(&sheet->ends);
  buffer_free(&sheet->name);
  return 0;
}

void sheet_push_new(lua_State *L, int encode) {
  static const luaL_Reg methods[] = {
      {"cells", sheet_cells},
      {"names", sheet_names},
      {"write", sheet_write},
      {NULL, NULL},
  };
  binding_define_type(L, SHEET_TYPE, methods, release_sheet);
  Sheet *sheet = binding_new_object(L, SHEET_TYPE, sizeof *sheet);
  lua_pushvalue(L, encode);
  lua_setiuservalue(L, -2, 1);
  for (size_t i = 0; i < OWN_COLUMNS; i++)
    columns_intern(L, &sheet->names, span_of(OWN_NAMES[i]));
}
