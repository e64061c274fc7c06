#include "slurm/topology.h"

#include <stdlib.h>

#include "slurm/hostlist.h"
#include "slurm/records.h"
#include "slurm/values.h"

/* The hosts of all lines count together, so a host counts once for each of its switches. */
enum { MOST_HOSTS = 4194304, LONGEST_NAMES = 16384 };

/* The places on Lua's stack. LEVELS has the level of each host's last switch. */
enum { TEXT = 1, SWITCHES, LEVELS };

typedef struct {
  Span line;
  Span name;
  Span nodes;
  int64_t level;
  lua_Integer number; /* of the line */
} Switch;

/* An aggregated block is made of smaller blocks, so its size serves as its level. */
static const struct {
  const char *name_key;
  const char *level_key;
} kinds[] = {{"SwitchName", "Level"}, {"BlockName", NULL}, {"AggregatedBlock", "BlockSize"}};

/* Leaves the name empty if the line is about something else, such as a ring. */
static Fault read_switch(Switch *found, Buffer *record) {
  Span line = found->line;
  records_take(&line, record);
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
    found->name = records_value(record, kinds[i].name_key);
    if (span_is_empty(found->name))
      continue;
    found->nodes = records_value(record, "Nodes");
    if (kinds[i].level_key == NULL)
      return NULL;
    Span level = records_value(record, kinds[i].level_key);
    bool is_number = span_take_integer(&level, &found->level) && span_is_empty(level);
    return is_number ? NULL : "has no number for its level or size";
  }
  return NULL;
}

static int by_level(const void *first, const void *second) {
  const Switch *a = first;
  const Switch *b = second;
  if (a->level != b->level)
    return a->level < b->level ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

/* Replaces the names on top of the stack by those and the switch's. `joined` keeps each result,
   since most hosts of a switch have the same names so far. */
static void join_name(lua_State *L, const Switch *added, int joined) {
  lua_pushvalue(L, -1);
  if (lua_rawget(L, joined) == LUA_TNIL) {
    lua_copy(L, -2, -1);
    values_push_between(L, ",", added->name, "");
    lua_concat(L, 2);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, joined);
  }
  lua_remove(L, -2);
}

/* Traffic may take any of a host's switches of one level, so those count as one. */
static Fault add_to_host(lua_State *L, const Switch *added, Span name, int joined) {
  binding_push_span(L, name);
  int host = lua_gettop(L);
  lua_pushvalue(L, host);
  bool is_known = lua_rawget(L, LEVELS) != LUA_TNIL;
  bool shares_level = is_known && lua_tointeger(L, -1) == added->level;
  lua_pushvalue(L, host);
  lua_pushinteger(L, added->level);
  lua_rawset(L, LEVELS);
  if (!is_known) {
    lua_pushvalue(L, host);
    lua_newtable(L);
    lua_rawset(L, SWITCHES);
  }

  lua_pushvalue(L, host);
  lua_rawget(L, SWITCHES);
  lua_Integer last = (lua_Integer)lua_rawlen(L, -1);
  if (shares_level) {
    lua_rawgeti(L, -1, last);
    join_name(L, added, joined);
  } else {
    binding_push_span(L, added->name);
  }
  bool is_too_long = lua_rawlen(L, -1) > LONGEST_NAMES;
  lua_rawseti(L, -2, shares_level ? last : last + 1);
  lua_settop(L, host - 1);
  return is_too_long ? "gives a host more than 16384 bytes of names on one level" : NULL;
}

static Fault add_switch(lua_State *L, const Switch *added, Buffer *names, size_t *total) {
  names->length = 0;
  Fault fault = hostlist_expand(added->nodes, names);
  if (fault != NULL)
    return lua_pushfstring(L, "has a bad host list (%s)", fault);
  binding_check_memory(L, names);
  lua_newtable(L);
  Span rest = span_of_buffer(names);
  for (Span host; fault == NULL && span_take_word(&rest, ",", &host);) {
    if (++*total > MOST_HOSTS)
      return "brings the hosts of all switches to more than 4194304";
    fault = add_to_host(L, added, host, lua_gettop(L));
  }
  lua_pop(L, 1);
  return fault;
}

int slurm_topology(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  lua_settop(L, TEXT);
  lua_newtable(L);
  lua_newtable(L);
  Buffer *list = binding_new_buffer(L);
  Buffer *scratch = binding_new_buffer(L);
  for (lua_Integer number = 1; !span_is_empty(text); number++, span_take(&text, "\n")) {
    Switch found = {.line = span_take_until(&text, "\n"), .number = number};
    Fault fault = read_switch(&found, scratch);
    binding_check_memory(L, scratch);
    if (fault != NULL)
      return values_reject_row(L, number, found.line, fault);
    if (!span_is_empty(found.name))
      buffer_add(list, &found, sizeof found);
  }
  binding_check_memory(L, list);

  Switch *switches = (Switch *)list->data;
  size_t count = list->length / sizeof *switches;
  if (count > 0)
    qsort(switches, count, sizeof *switches, by_level);
  size_t total = 0;
  for (size_t i = 0; i < count; i++) {
    Fault fault = add_switch(L, &switches[i], scratch, &total);
    if (fault != NULL)
      return values_reject_row(L, switches[i].number, switches[i].line, fault);
  }
  lua_pushvalue(L, SWITCHES);
  return 1;
}
