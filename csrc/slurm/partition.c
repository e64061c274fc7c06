#include "slurm/partition.h"

#include <math.h>

#include "base/clock.h"
#include "slurm/quantity.h"
#include "slurm/records.h"
#include "slurm/values.h"

/* These are places on Lua's stack. */
enum { TEXT = 1, SETTINGS };

/* The span stays valid after the pop, since the table of settings holds the string. */
static Span setting(lua_State *L, const char *key) {
  Span value = span_of("");
  if (lua_istable(L, SETTINGS)) {
    lua_pushstring(L, key);
    if (lua_rawget(L, SETTINGS) == LUA_TSTRING)
      value = binding_check_span(L, -1);
    lua_pop(L, 1);
  }
  return value;
}

/* Returns 0 for UNLIMITED and any other text that is not a count. */
static int64_t count_in(Span text) {
  int64_t count = 0;
  text = span_trim(text);
  return span_take_integer(&text, &count) && span_is_empty(text) ? count : 0;
}

static void set_if_positive(lua_State *L, const char *key, int64_t count) {
  if (count > 0)
    binding_set_integer(L, key, count);
}

static void set_seconds(lua_State *L, const char *key, double seconds) {
  values_push_seconds(L, seconds);
  lua_setfield(L, -2, key);
}

static const char *allocation_unit(lua_State *L, const Buffer *record) {
  if (span_is(records_value(record, "OverSubscribe"), "EXCLUSIVE") ||
      span_is(records_value(record, "Exclusive"), "NODE") ||
      span_is(setting(L, "SelectType"), "select/linear"))
    return "node";
  Span own = values_push_lower(L, records_value(record, "SelectTypeParameters"));
  Span inherited = values_push_lower(L, setting(L, "SelectTypeParameters"));
  bool is_socket = span_contains(span_contains(own, "cr_") ? own : inherited, "cr_socket");
  lua_pop(L, 2);
  return is_socket ? "socket" : "core";
}

/* The value is a number of minutes, as in "2 min", or UNLIMITED. */
static double overtime_seconds(lua_State *L, const Buffer *record) {
  Span written = records_value(record, "OverTimeLimit");
  if (span_is_empty(written))
    written = setting(L, "OverTimeLimit");
  int64_t minutes = 0;
  bool is_finite = span_is_empty(written) || span_take_integer(&written, &minutes);
  return is_finite && minutes <= INT32_MAX ? (double)minutes * MINUTE : INFINITY;
}

typedef struct {
  int64_t per_cpu;
  int64_t per_node;
} Memory;

/* A partition that sets either form of a memory setting hides both forms of the cluster's. */
static Memory memory_setting(lua_State *L, const Buffer *record, const char *per_cpu,
                             const char *per_node) {
  Memory own = {count_in(records_value(record, per_cpu)),
                count_in(records_value(record, per_node))};
  if (own.per_cpu > 0 || own.per_node > 0)
    return own;
  return (Memory){count_in(setting(L, per_cpu)), count_in(setting(L, per_node))};
}

/* Reads one item of a list such as "DefCpuPerGPU=2,DefMemPerGPU=1024". */
static bool find_default(Span list, const char *prefix, int64_t *count) {
  for (Span item; span_take_word(&list, ", ", &item);) {
    if (span_take(&item, prefix) && span_take_integer(&item, count))
      return true;
  }
  return false;
}

static int64_t job_default(lua_State *L, const Buffer *record, const char *prefix) {
  int64_t count = 0;
  if (!find_default(records_value(record, "JobDefaults"), prefix, &count))
    find_default(setting(L, "JobDefaults"), prefix, &count);
  return count;
}

static void set_defaults(lua_State *L, const Buffer *record) {
  Memory usual = memory_setting(L, record, "DefMemPerCPU", "DefMemPerNode");
  Memory most = memory_setting(L, record, "MaxMemPerCPU", "MaxMemPerNode");
  set_if_positive(L, "default_mib_per_cpu", usual.per_cpu);
  set_if_positive(L, "default_mib_per_node", usual.per_node);
  set_if_positive(L, "most_mib_per_cpu", most.per_cpu);
  set_if_positive(L, "most_mib_per_node", most.per_node);
  set_if_positive(L, "default_mib_per_gpu", job_default(L, record, "DefMemPerGPU="));
  set_if_positive(L, "default_cpus_per_gpu", job_default(L, record, "DefCpuPerGPU="));
}

/* ALL allows everybody, which is the same as having no list. */
static void set_list(lua_State *L, const char *key, Span list) {
  if (!span_is(list, "ALL"))
    values_set_unless_empty(L, key, list);
}

static void set_access(lua_State *L, const Buffer *record) {
  set_list(L, "allow_groups", records_value(record, "AllowGroups"));
  set_list(L, "allow_accounts", records_value(record, "AllowAccounts"));
  set_list(L, "allow_qos", records_value(record, "AllowQos"));
  values_set_unless_empty(L, "deny_accounts", records_value(record, "DenyAccounts"));
  values_set_unless_empty(L, "deny_qos", records_value(record, "DenyQos"));
  if (span_is(records_value(record, "RootOnly"), "YES"))
    binding_set_boolean(L, "is_root_only", true);
  if (span_is(records_value(record, "ReqResv"), "YES"))
    binding_set_boolean(L, "needs_reservation", true);
}

static const char *fill_partition(lua_State *L, const Buffer *record) {
  Span state = records_value(record, "State");
  Span max_time = records_value(record, "MaxTime");
  double max_seconds = INFINITY;
  double default_seconds = 0;
  if (span_is_empty(state))
    return "State";
  if (!span_is_empty(max_time) && quantity_duration(max_time, &max_seconds) != NULL)
    return "MaxTime";
  if (quantity_duration(records_value(record, "DefaultTime"), &default_seconds) != NULL)
    default_seconds = max_seconds;
  int64_t min_nodes = count_in(records_value(record, "MinNodes"));

  binding_set_span(L, "state", state);
  binding_set_boolean(L, "is_default", span_is(records_value(record, "Default"), "YES"));
  values_set_unless_empty(L, "qos", records_value(record, "QoS"));
  values_set_unless_empty(L, "weights", records_value(record, "TRESBillingWeights"));
  values_set_unless_empty(L, "topology", records_value(record, "Topology"));
  binding_set_span(L, "unit", span_of(allocation_unit(L, record)));
  binding_set_integer(L, "min_nodes", min_nodes > 0 ? min_nodes : 1);
  set_if_positive(L, "max_nodes", count_in(records_value(record, "MaxNodes")));
  set_if_positive(L, "total_nodes", count_in(records_value(record, "TotalNodes")));
  values_set_unless_empty(L, "nodelist", records_value(record, "Nodes"));
  set_seconds(L, "max_seconds", max_seconds);
  set_seconds(L, "default_seconds", default_seconds);
  set_seconds(L, "overtime_seconds", overtime_seconds(L, record));
  set_defaults(L, record);
  set_access(L, record);
  return NULL;
}

int slurm_partitions(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  if (!lua_isnoneornil(L, SETTINGS))
    luaL_checktype(L, SETTINGS, LUA_TTABLE);
  lua_settop(L, SETTINGS);
  return values_push_records(L, text, "PartitionName", fill_partition);
}
