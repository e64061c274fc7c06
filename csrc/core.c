#include "core.h"

#include <lauxlib.h>

static const luaL_Reg parts[] = {
    {"accounts", open_accounts},
    {"baseline", open_baseline},
    {"changes", open_changes},
    {"channel", open_channel},
    {"columns", open_columns},
    {"compare", open_compare},
    {"csv", open_csv},
    {"diagnose", open_diagnose},
    {"editor", open_editor},
    {"export", open_export},
    {"gaussian", open_gaussian},
    {"history", open_history},
    {"json", open_json},
    {"limits", open_limits},
    {"matrix", open_matrix},
    {"paired", open_paired},
    {"plot", open_plot},
    {"process", open_process},
    {"rounds", open_rounds},
    {"samples", open_samples},
    {"scan", open_scan},
    {"select", open_select},
    {"shape", open_shape},
    {"signals", open_signals},
    {"slurm", open_slurm},
    {"source", open_source},
    {"stats", open_stats},
    {"system", open_system},
    {"telemetry", open_telemetry},
    {"template", open_template},
    {"text", open_text},
    {"toml", open_toml},
    {"yaml", open_yaml},
    {NULL, NULL},
};

int luaopen_tidemark_core(lua_State *L) {
  lua_newtable(L);
  for (const luaL_Reg *part = parts; part->name != NULL; part++) {
    lua_pushcfunction(L, part->func);
    lua_call(L, 0, 1);
    lua_setfield(L, -2, part->name);
  }
  return 1;
}
