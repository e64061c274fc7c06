/* What a node's samples say. Lua decides which figures are good enough to show. */
#include "base/binding.h"

#include <math.h>

#include "core.h"
#include "telemetry/node.h"

static void push_figure(lua_State *L, const Node *node, const Series *series, double value) {
  lua_createtable(L, 0, 3);
  binding_set_integer(L, "samples", (lua_Integer)series->count);
  binding_set_finite(L, "gap", series_gap(series, node->from, node->to));
  binding_set_finite(L, "value", series->count > 0 ? value : NAN);
}

static void push_device(lua_State *L, const Node *node, const Device *device) {
  lua_newtable(L);
  binding_set_span(L, "index", device->latest.index);
  binding_set_span(L, "uuid", device->latest.uuid);
  if (device->fault != NULL)
    binding_set_span(L, "fault", span_of(device->fault));
  double swing = device->most_watts - device->least_watts;
  binding_set_finite(L, "error", series_error(&device->power, node->from, node->to, swing));
  double joules = series_integral(&device->power, node->from, node->to);
  push_figure(L, node, &device->power, device_is_counter(device) ? device->counted : joules);
  lua_setfield(L, -2, "energy");
  /* The counters also see a slowdown that begins and ends between two samples. */
  double hot = fmax(series_integral(&device->heat, node->from, node->to), device->hot_seconds);
  push_figure(L, node, &device->heat, fmin(hot, node->to - node->from));
  lua_setfield(L, -2, "heat");
}

static void push_source(lua_State *L, const Node *node, Source source) {
  const SourceUse *use = &node->sources[source];
  lua_newtable(L);
  binding_set_integer(L, "calls", (lua_Integer)use->calls);
  if (use->has_failed) {
    binding_set_integer(L, "exit_code", use->failure.exit_code);
    binding_set_span(L, "output", use->failure.csv);
  }
  for (size_t i = 0; i < node->device_count; i++) {
    if (node->devices[i].source == source) {
      push_device(L, node, &node->devices[i]);
      binding_append(L, lua_gettop(L) - 1);
    }
  }
}

static int telemetry_read(lua_State *L) {
  Span text = binding_check_span(L, 1);
  Node *node = memset(lua_newuserdatauv(L, sizeof *node, 0), 0, sizeof *node);
  node_read(node, text);
  if (node->has_too_many) {
    lua_pushnil(L);
    lua_pushfstring(L, "it has more than %d devices", (int)NODE_MOST_DEVICES);
    return 2;
  }
  lua_newtable(L);
  binding_set_finite(L, "from", node->from);
  binding_set_finite(L, "to", node->to);
  binding_set_boolean(L, "has_to", node->has_to);
  binding_set_boolean(L, "has_ended", !isnan(node->end));
  for (Source source = 0; source < SOURCE_COUNT; source++) {
    if (node->sources[source].is_present) {
      push_source(L, node, source);
      lua_setfield(L, -2, source_names[source]);
    }
  }
  return 1;
}

int open_telemetry(lua_State *L) {
  static const luaL_Reg functions[] = {{"read", telemetry_read}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
