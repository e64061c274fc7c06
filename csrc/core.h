/* The modules of tidemark.core. Each function pushes the table of one module, which a file in
   types/tidemark/core describes. */
#ifndef TIDEMARK_CORE_H
#define TIDEMARK_CORE_H

#include <lua.h>

int luaopen_tidemark_core(lua_State *L);

int open_accounts(lua_State *L);
int open_baseline(lua_State *L);
int open_changes(lua_State *L);
int open_channel(lua_State *L);
int open_columns(lua_State *L);
int open_compare(lua_State *L);
int open_csv(lua_State *L);
int open_diagnose(lua_State *L);
int open_editor(lua_State *L);
int open_export(lua_State *L);
int open_gaussian(lua_State *L);
int open_history(lua_State *L);
int open_json(lua_State *L);
int open_limits(lua_State *L);
int open_matrix(lua_State *L);
int open_paired(lua_State *L);
int open_plot(lua_State *L);
int open_process(lua_State *L);
int open_rounds(lua_State *L);
int open_samples(lua_State *L);
int open_scan(lua_State *L);
int open_select(lua_State *L);
int open_shape(lua_State *L);
int open_signals(lua_State *L);
int open_slurm(lua_State *L);
int open_source(lua_State *L);
int open_stats(lua_State *L);
int open_system(lua_State *L);
int open_telemetry(lua_State *L);
int open_template(lua_State *L);
int open_text(lua_State *L);
int open_toml(lua_State *L);
int open_yaml(lua_State *L);

#endif
