#include "slurm/command.h"

#include <unistd.h>

#include "core.h"

/* These are places on Lua's stack. */
enum { COMMAND = 1, CHILD };

#define PROCESS_LIBRARY lua_upvalueindex(1)
#define SECONDS_BETWEEN_HOOKS 0.5

enum { GRACE_SECONDS = 1 };

/* Slurm's commands take options from the variables that start with one of these and `_`. */
static const char *const option_prefixes[] = {
    "SLURM", "SBATCH", "SRUN", "SQUEUE", "SACCT", "SINFO", "SCANCEL", "SCONTROL", NULL,
};

/* These variables are kept, since they say where the cluster is and who is asking. */
static const char *const kept_names[] = {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", NULL};

static bool is_among(Span word, const char *const *words) {
  while (*words != NULL && !span_is(word, *words))
    words++;
  return *words != NULL;
}

static bool is_option(Span name) {
  Span rest = name;
  Span prefix = span_take_until(&rest, "_");
  return !span_is_empty(rest) && is_among(prefix, option_prefixes) && !is_among(name, kept_names);
}

/* Pushes this process's variables without Slurm's options, and the command's own over them. */
static void push_environment(lua_State *L) {
  lua_newtable(L);
  int variables = lua_gettop(L);
  for (char **entry = environ; *entry != NULL; entry++) {
    Span value = span_of(*entry);
    Span name = span_take_until(&value, "=");
    if (span_take(&value, "=") && !is_option(name)) {
      binding_push_span(L, name);
      binding_push_span(L, value);
      lua_rawset(L, variables);
    }
  }
  if (lua_getfield(L, COMMAND, "env") != LUA_TNIL) {
    luaL_argcheck(L, lua_istable(L, -1), COMMAND, "env must be a table");
    for (lua_pushnil(L); lua_next(L, variables + 1); lua_rawset(L, variables)) {
      lua_pushvalue(L, -2);
      lua_insert(L, -2);
    }
  }
  lua_pop(L, 1);
}

static void copy_option(lua_State *L, const char *key) {
  lua_getfield(L, COMMAND, key);
  lua_setfield(L, -2, key);
}

/* Pushes the three results of `process.spawn`. */
static void spawn_child(lua_State *L) {
  lua_getfield(L, PROCESS_LIBRARY, "spawn");
  lua_getfield(L, COMMAND, "argv");
  lua_newtable(L);
  push_environment(L);
  lua_setfield(L, -2, "env");
  copy_option(L, "stdin");
  copy_option(L, "timeout");
  binding_set_integer(L, "grace", GRACE_SECONDS);
  lua_call(L, 2, 3);
}

/* Waits a moment for the child, and pushes its result, or nil if it still runs. */
static void push_result(lua_State *L) {
  lua_getfield(L, PROCESS_LIBRARY, "wait");
  lua_createtable(L, 1, 0);
  lua_pushvalue(L, CHILD);
  lua_rawseti(L, -2, 1);
  lua_pushnumber(L, SECONDS_BETWEEN_HOOKS);
  lua_call(L, 2, 0);
  lua_getfield(L, CHILD, "result");
  lua_pushvalue(L, CHILD);
  lua_call(L, 1, 1);
}

static int slurm_run(lua_State *L) {
  luaL_checktype(L, COMMAND, LUA_TTABLE);
  lua_settop(L, COMMAND);
  spawn_child(L);
  if (lua_isnil(L, CHILD))
    return 3;
  lua_settop(L, CHILD);
  /* The child is killed if the hook raises. */
  lua_toclose(L, CHILD);
  for (push_result(L); lua_isnil(L, -1); push_result(L)) {
    if (lua_getfield(L, COMMAND, "on_wait") != LUA_TNIL)
      lua_call(L, 0, 0);
    lua_settop(L, CHILD);
  }
  return 1;
}

static void set_list(lua_State *L, const char *key, const char *const *words) {
  lua_newtable(L);
  for (lua_Integer count = 1; *words != NULL; count++) {
    lua_pushstring(L, *words++);
    lua_rawseti(L, -2, count);
  }
  lua_setfield(L, -2, key);
}

void command_register(lua_State *L) {
  lua_pushcfunction(L, open_process);
  lua_call(L, 0, 1);
  lua_pushcclosure(L, slurm_run, 1);
  lua_setfield(L, -2, "run");

  lua_newtable(L);
  set_list(L, "prefixes", option_prefixes);
  set_list(L, "kept", kept_names);
  /* The decoders need times as seconds since 1970, and ranges of array elements uncut. */
  lua_newtable(L);
  binding_set_span(L, "SLURM_TIME_FORMAT", span_of("%s"));
  binding_set_span(L, "SLURM_BITSTR_LEN", span_of("0"));
  lua_setfield(L, -2, "formats");
  lua_setfield(L, -2, "variables");
}
