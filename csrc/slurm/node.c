#include "slurm/node.h"

#include "slurm/records.h"
#include "slurm/resources.h"
#include "slurm/values.h"

/* Newer Slurm joins the flags of a state with `+`, and older Slurm adds these signs to it. */
#define STATE_SIGNS "+*~#!%$@^-"

/* A node in one of these states takes no jobs. A state that is not known here counts as one that
 * does, so that Slurm decides. */
static const char *const closed_states[] = {
    "down",    "drained", "draining", "error",       "fail",
    "failing", "future",  "inval",    "invalid_reg", "external",
};

/* Power saving has switched such a node off, or is switching it on. It does not respond, but Slurm
 * gives it jobs. Slurm 20.11 says "power" or uses one of the signs. */
static const char *const power_states[] = {"powered_down", "powering_down", "powering_up", "power"};
#define POWER_SIGNS "~%#"

/* Returns -1 if the value is not a count. */
static int64_t count_of(const Buffer *record, const char *key) {
  Span text = records_value(record, key);
  int64_t count = 0;
  return span_take_integer(&text, &count) && span_is_empty(text) ? count : -1;
}

static int64_t positive_or(int64_t count, int64_t otherwise) {
  return count > 0 ? count : otherwise;
}

/* ThreadsPerCore is not used, since a node with threads may still count each core as one CPU. */
static void set_layout(lua_State *L, const Buffer *record, int64_t usable_cpus) {
  int64_t cpus = positive_or(count_of(record, "CPUTot"), positive_or(usable_cpus, 1));
  int64_t sockets = positive_or(count_of(record, "Sockets"), 1);
  int64_t cores_per_socket = positive_or(count_of(record, "CoresPerSocket"), cpus);
  int64_t cpus_per_socket = positive_or(cpus / sockets, 1);
  binding_set_integer(L, "sockets", sockets);
  binding_set_integer(L, "cpus_per_socket", cpus_per_socket);
  binding_set_integer(L, "cpus_per_core", positive_or(cpus_per_socket / cores_per_socket, 1));
}

static void set_words(lua_State *L, const char *key, Span list, const char *separators) {
  lua_newtable(L);
  Span word;
  for (lua_Integer count = 1; span_take_word(&list, separators, &word); count++) {
    binding_push_span(L, word);
    lua_rawseti(L, -2, count);
  }
  lua_setfield(L, -2, key);
}

/* Pops a key, and adds to its count in a table. */
static void add_count(lua_State *L, int table, int64_t count) {
  lua_pushvalue(L, -1);
  lua_rawget(L, table);
  lua_Unsigned sum = (lua_Unsigned)lua_tointeger(L, -1) + (lua_Unsigned)count;
  lua_pop(L, 1);
  lua_pushinteger(L, (lua_Integer)sum);
  lua_rawset(L, table);
}

/* Returns false if the list cannot be read. */
static bool set_gres(lua_State *L, Span list) {
  if (span_contains(list, "..."))
    return false;
  int node = lua_gettop(L);
  int gpu_types = node + 1;
  int others = node + 2;
  binding_set_integer(L, "gpus", 0);
  lua_newtable(L);
  lua_newtable(L);
  Span first_type = span_of("");
  bool is_one_type = true;
  while (!span_is_empty(list)) {
    Resource gres;
    if (resources_take_gres(&list, &gres) != NULL)
      return false;
    if (!span_is(gres.name, "gpu")) {
      values_push_between(L, "gres/", gres.name, "");
      add_count(L, others, gres.count.whole);
      continue;
    }
    lua_pushliteral(L, "gpus");
    add_count(L, node, gres.count.whole);
    if (span_is_empty(gres.type)) {
      is_one_type = is_one_type && gres.count.whole == 0;
      continue;
    }
    binding_push_span(L, gres.type);
    add_count(L, gpu_types, gres.count.whole);
    first_type = span_is_empty(first_type) ? gres.type : first_type;
    is_one_type = is_one_type && span_equals(gres.type, first_type);
  }
  lua_setfield(L, node, "gres");
  lua_setfield(L, node, "gpu_types");
  if (is_one_type)
    values_set_unless_empty(L, "gpu_type", first_type);
  return true;
}

static bool has_flag(Span state, const char *flag) {
  for (Span word; span_take_word(&state, STATE_SIGNS, &word);) {
    if (span_is(word, flag))
      return true;
  }
  return false;
}

/* Returns NULL if the state has none of the flags. */
static const char *first_flag(Span state, const char *const *flags, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (has_flag(state, flags[i]))
      return flags[i];
  }
  return NULL;
}

/* Returns NULL unless Slurm or an administrator has closed the node to jobs. */
static const char *why_closed(Span state) {
  if (has_flag(state, "drain"))
    return "drained";
  return first_flag(state, closed_states, sizeof closed_states / sizeof *closed_states);
}

/* Returns NULL if the node responds or is not meant to. Slurm sets a silent node down in time. */
static const char *why_silent(Span state, bool is_responding) {
  if (span_has_any(state, POWER_SIGNS) ||
      first_flag(state, power_states, sizeof power_states / sizeof *power_states) != NULL)
    return NULL;
  if (has_flag(state, "unknown"))
    return "unknown";
  return is_responding ? NULL : "not responding";
}

/* Slurm ends a reason with its author and time, as in "bad disk [root@2027-01-01T08:00:00]". */
static Span without_author(Span reason) {
  if (span_last(reason) != ']')
    return reason;
  const char *bracket = reason.end;
  for (const char *at = reason.end - 1; at > reason.at && at[-1] != ']'; at--) {
    if (at[-1] == '[')
      bracket = at - 1;
  }
  return span_strip_end((Span){reason.at, bracket}, is_space);
}

static void set_state(lua_State *L, Span written, Span reason) {
  binding_set_span(L, "state", written);
  Span state = values_push_lower(L, written);
  lua_insert(L, -2);
  bool is_responding = !has_flag(state, "not_responding") && !span_has(state, '*');
  bool in_maintenance =
      span_contains(state, "maint") || span_contains(state, "reboot") || span_has_any(state, "$@^");
  /* Slurm lifts the drain of POWER_DOWN_ASAP by itself, when it switches the node off. */
  bool drains_to_power_down = has_flag(state, "drain") && has_flag(state, "power_down");
  const char *closed = why_closed(state);
  const char *why = closed != NULL ? closed : why_silent(state, is_responding);
  binding_set_boolean(L, "responding", is_responding);
  binding_set_boolean(L, "usable", why == NULL);
  binding_set_boolean(L, "in_maintenance", in_maintenance);
  binding_set_boolean(L, "is_out_of_service",
                      closed != NULL && !in_maintenance && !drains_to_power_down);
  binding_push_span(L, why != NULL ? span_of(why) : state);
  if (!span_is_empty(reason)) {
    values_push_between(L, " (", without_author(reason), ")");
    lua_concat(L, 2);
  }
  lua_setfield(L, -2, "condition");
  lua_remove(L, -2);
}

static const char *fill_node(lua_State *L, const Buffer *record) {
  /* From Slurm 22.05, CPUEfctv leaves out the cores that are set aside for the system. */
  const char *cpu_key = span_is_empty(records_value(record, "CPUEfctv")) ? "CPUTot" : "CPUEfctv";
  int64_t cpus = count_of(record, cpu_key);
  Span state = records_value(record, "State");
  Quantity memory;
  if (cpus < 0)
    return cpu_key;
  if (quantity_size(records_value(record, "RealMemory"), &memory) != NULL)
    return "RealMemory";
  if (span_is_empty(state))
    return "State";
  if (!set_gres(L, records_value(record, "Gres")))
    return "Gres";
  binding_set_integer(L, "cpus", cpus);
  binding_set_integer(L, "memory_bytes", memory.whole);
  values_set_unless_empty(L, "arch", records_value(record, "Arch"));
  set_words(L, "features", records_value(record, "AvailableFeatures"), ",");
  set_words(L, "partitions", records_value(record, "Partitions"), ", ");
  set_layout(L, record, cpus);
  set_state(L, state, records_value(record, "Reason"));
  return NULL;
}

int slurm_nodes(lua_State *L) {
  return values_push_records(L, binding_check_span(L, 1), "NodeName", fill_node);
}
