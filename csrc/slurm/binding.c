#include "base/binding.h"
#include "core.h"
#include "slurm/associations.h"
#include "slurm/command.h"
#include "slurm/constraint.h"
#include "slurm/hostlist.h"
#include "slurm/job_id.h"
#include "slurm/node.h"
#include "slurm/partition.h"
#include "slurm/query.h"
#include "slurm/records.h"
#include "slurm/resources.h"
#include "slurm/topology.h"
#include "slurm/unset.h"
#include "slurm/values.h"
#include "slurm/weights.h"

enum { TEXT = 1 };

static int reject(lua_State *L, const char *grammar, Fault fault) {
  const char *quote = values_push_quote(L, binding_check_span(L, TEXT));
  luaL_pushfail(L);
  lua_pushfstring(L, "bad %s %s: %s", grammar, quote, fault);
  return 2;
}

/* Pushes an item of a list. Its span stays valid after a pop, since the list holds the string. */
static Span push_item(lua_State *L, int list, size_t position) {
  if (lua_rawgeti(L, list, (lua_Integer)position + 1) != LUA_TSTRING)
    luaL_error(L, "item %d is a %s, not a string", (int)position + 1, luaL_typename(L, -1));
  return binding_check_span(L, -1);
}

static int slurm_expand_hosts(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  Buffer *names = binding_new_buffer(L);
  Fault fault = hostlist_expand(text, names);
  if (fault != NULL)
    return reject(L, "host list", fault);
  values_push_hosts(L, names);
  return 1;
}

static int slurm_compress_hosts(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  size_t count = lua_rawlen(L, 1);
  Span *hosts = lua_newuserdatauv(L, count * sizeof *hosts, 0);
  for (size_t i = 0; i < count; i++) {
    hosts[i] = push_item(L, 1, i);
    if (!hostlist_accepts(hosts[i]))
      luaL_error(L, "item %d, %s, is not a host's name", (int)i + 1,
                 values_push_quote(L, hosts[i]));
    lua_pop(L, 1);
  }
  Buffer *text = binding_new_buffer(L);
  hostlist_compress(hosts, count, text);
  binding_push_buffer(L, text);
  return 1;
}

static int slurm_has_features(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  Span constraint = binding_check_span(L, 2);
  size_t count = lua_rawlen(L, 1);
  Span *features = lua_newuserdatauv(L, count * sizeof *features, 0);
  for (size_t i = 0; i < count; i++) {
    features[i] = push_item(L, 1, i);
    lua_pop(L, 1);
  }
  lua_pushboolean(L, constraint_holds(constraint, features, count));
  return 1;
}

static int slurm_duration(lua_State *L) {
  double seconds = 0;
  Fault fault = quantity_duration(span_trim(binding_check_span(L, TEXT)), &seconds);
  if (fault != NULL)
    return reject(L, "time", fault);
  values_push_seconds(L, seconds);
  return 1;
}

static int slurm_size(lua_State *L) {
  Quantity bytes;
  Fault fault = quantity_size(span_trim(binding_check_span(L, TEXT)), &bytes);
  if (fault != NULL)
    return reject(L, "size", fault);
  lua_pushinteger(L, bytes.whole);
  return 1;
}

static Span check_list(lua_State *L) {
  Span list = span_trim(binding_check_span(L, TEXT));
  return slurm_is_unset(list) ? (Span){list.end, list.end} : list;
}

static int slurm_tres(lua_State *L) {
  Span list = check_list(L);
  lua_newtable(L);
  while (!span_is_empty(list)) {
    Resource tres;
    Fault fault = resources_take_tres(&list, &tres);
    if (fault != NULL)
      return reject(L, "TRES", fault);
    binding_push_span(L, tres.name);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) != LUA_TNIL)
      return reject(L, "TRES", lua_pushfstring(L, "%s appears twice", lua_tostring(L, -2)));
    lua_pop(L, 1);
    if (tres.count.fraction == 0)
      lua_pushinteger(L, tres.count.whole);
    else
      lua_pushnumber(L, (double)tres.count.whole + tres.count.fraction);
    lua_rawset(L, -3);
  }
  return 1;
}

static int slurm_gres(lua_State *L) {
  Span list = check_list(L);
  if (span_contains(list, "..."))
    return reject(L, "GRES", "it is cut off");
  lua_newtable(L);
  for (lua_Integer count = 1; !span_is_empty(list); count++) {
    Resource gres;
    Fault fault = resources_take_gres(&list, &gres);
    if (fault != NULL)
      return reject(L, "GRES", fault);
    lua_newtable(L);
    values_set_unless_empty(L, "name", gres.name);
    values_set_unless_empty(L, "type", gres.type);
    binding_set_integer(L, "count", gres.count.whole);
    lua_rawseti(L, -2, count);
  }
  return 1;
}

static int slurm_job_id(lua_State *L) {
  Span text = span_trim(binding_check_span(L, TEXT));
  Buffer *elements = binding_new_buffer(L);
  JobId id;
  Fault fault = job_id_parse(text, &id, elements);
  if (fault != NULL)
    return reject(L, "job id", fault);
  binding_check_memory(L, elements);
  lua_newtable(L);
  values_set_unless_empty(L, "job", id.job);
  values_set_unless_empty(L, "step", id.step);
  if (id.component >= 0)
    binding_set_integer(L, "component", id.component);
  if (elements->length > 0) {
    const int64_t *indices = (const int64_t *)elements->data;
    lua_newtable(L);
    for (size_t i = 0; i < elements->length / sizeof *indices; i++) {
      lua_pushinteger(L, indices[i]);
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "elements");
  }
  return 1;
}

/* Pops a key, and sets it in the table below unless Slurm printed no value. */
static void set_value(lua_State *L, Span value) {
  if (slurm_is_unset(value)) {
    lua_pop(L, 1);
    return;
  }
  binding_push_span(L, value);
  lua_rawset(L, -3);
}

static int slurm_rows(lua_State *L) {
  enum { NAMES = 2, DELIMITER = 3 };
  Span text = binding_check_span(L, TEXT);
  luaL_checktype(L, NAMES, LUA_TTABLE);
  size_t expected = lua_rawlen(L, NAMES);
  Span delimiter = binding_check_span(L, DELIMITER);
  luaL_argcheck(L, !span_is_empty(delimiter), DELIMITER, "the delimiter is empty");
  Buffer *cells = binding_new_buffer(L);
  lua_newtable(L);
  for (lua_Integer number = 1; !span_is_empty(text) && !span_is(text, "\n"); number++) {
    Span row = text;
    if (!records_take_row(&text, delimiter, cells))
      return values_reject_row(L, number, row, "does not end with the delimiter");
    binding_check_memory(L, cells);
    row.end = text.at;
    size_t count = cells->length / sizeof(Span);
    if (count != expected) {
      Fault fault = lua_pushfstring(L, "has %d fields, not %d", (int)count, (int)expected);
      return values_reject_row(L, number, row, fault);
    }
    lua_createtable(L, 0, (int)count);
    for (size_t i = 0; i < count; i++) {
      push_item(L, NAMES, i);
      set_value(L, ((const Span *)cells->data)[i]);
    }
    lua_rawseti(L, -2, number);
  }
  return 1;
}

static int slurm_records(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  Buffer *found = binding_new_buffer(L);
  lua_newtable(L);
  for (lua_Integer number = 1; records_take(&text, found); number++) {
    binding_check_memory(L, found);
    const Field *fields = (const Field *)found->data;
    size_t count = found->length / sizeof *fields;
    lua_createtable(L, 0, (int)count);
    for (size_t i = 0; i < count; i++) {
      binding_push_span(L, fields[i].key);
      set_value(L, fields[i].value);
    }
    lua_rawseti(L, -2, number);
  }
  return 1;
}

static int slurm_settings(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  lua_newtable(L);
  int settings = lua_gettop(L);
  for (Field setting; records_take_setting(&text, &setting); lua_settop(L, settings)) {
    binding_push_span(L, setting.key);
    if (lua_rawget(L, settings) == LUA_TNIL) {
      binding_push_span(L, setting.key);
      binding_push_span(L, setting.value);
      lua_rawset(L, settings);
    }
  }
  return 1;
}

int open_slurm(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"expand_hosts", slurm_expand_hosts},
      {"compress_hosts", slurm_compress_hosts},
      {"duration", slurm_duration},
      {"size", slurm_size},
      {"tres", slurm_tres},
      {"gres", slurm_gres},
      {"job_id", slurm_job_id},
      {"rows", slurm_rows},
      {"records", slurm_records},
      {"settings", slurm_settings},
      {"nodes", slurm_nodes},
      {"partitions", slurm_partitions},
      {"topology", slurm_topology},
      {"has_features", slurm_has_features},
      {"weights", slurm_weights},
      {"associations", slurm_associations},
      {"query", slurm_query},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  command_register(L);
  return 1;
}
