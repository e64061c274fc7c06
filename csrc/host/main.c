/* The executable: an interpreter that holds the core and the Lua sources, and runs bin/tidemark. */
#include <lauxlib.h>
#include <limits.h>
#include <lualib.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core.h"
#include "host/loader.h"
#include "host/pool.h"

#define ENTRY "bin/tidemark"

enum { EXIT_CRASH = 99, LARGE_BLOCK = 1 << 20 };

/* Only the static executable has LuaFileSystem linked in. */
__attribute__((weak)) int luaopen_lfs(lua_State *L);

/* Returns the folder of the executable, or its parent if that folder is named bin. */
static const char *find_root(char path[PATH_MAX]) {
  if (realpath("/proc/self/exe", path) == NULL)
    return NULL;
  *strrchr(path, '/') = '\0';
  char *folder = strrchr(path, '/');
  if (folder != NULL && strcmp(folder, "/bin") == 0)
    *folder = '\0';
  return path;
}

/* The module tidemark.host exists only inside the executable. */
static int open_host(lua_State *L) {
  char path[PATH_MAX];
  lua_newtable(L);
  lua_pushstring(L, find_root(path));
  lua_setfield(L, -2, "root");
  lua_pushcfunction(L, loader_read);
  lua_setfield(L, -2, "embedded");
  return 1;
}

static void set_arguments(lua_State *L, char **arguments) {
  lua_newtable(L);
  for (int i = 0; arguments[i] != NULL; i++) {
    lua_pushstring(L, arguments[i]);
    lua_rawseti(L, -2, i);
  }
  lua_setglobal(L, "arg");
}

/* Implements Lua's `warn`. luaL_newstate would install this, but it cannot take an allocator. */
static void show_warning(void *unused, const char *piece, int goes_on) {
  static bool is_on;
  static bool has_begun;
  (void)unused;
  if (!has_begun && !goes_on && piece[0] == '@') {
    is_on = strcmp(piece, "@on") == 0 || (is_on && strcmp(piece, "@off") != 0);
    return;
  }
  if (is_on)
    (void)fprintf(stderr, "%s%s%s", has_begun ? "" : "Lua warning: ", piece, goes_on ? "" : "\n");
  has_begun = goes_on;
}

static int run_entry(lua_State *L) {
  /* LUA_PATH must not replace the system's folders, so bin/tidemark appends it to them. */
  lua_pushboolean(L, true);
  lua_setfield(L, LUA_REGISTRYINDEX, "LUA_NOENV");
  luaL_checkversion(L);
  luaL_openlibs(L);
  set_arguments(L, lua_touserdata(L, 1));
  luaL_requiref(L, "tidemark.host", open_host, false);
  luaL_requiref(L, "tidemark.core", luaopen_tidemark_core, false);
  if (luaopen_lfs != NULL)
    luaL_requiref(L, "lfs", luaopen_lfs, false);
  loader_install(L);
  if (!loader_push_chunk(L, ENTRY))
    return luaL_error(L, ENTRY " is not embedded");
  lua_call(L, 0, 0);
  return luaL_error(L, ENTRY " returned without an exit code");
}

/* bin/tidemark ends the process itself, as it does under plain Lua. If it returns, it has
   failed. */
int main(int argc, char **argv) {
  (void)argc;
#ifdef M_MMAP_THRESHOLD
  /* Without a set limit, glibc moves growing columns to its heap, which keeps their old places. */
  mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
#endif
  lua_State *L = lua_newstate(pool_allocate, NULL);
  if (L == NULL) {
    (void)fputs("tidemark: not enough memory\n", stderr);
    return EXIT_CRASH;
  }
  lua_setwarnf(L, show_warning, NULL);
  lua_pushcfunction(L, run_entry);
  lua_pushlightuserdata(L, argv);
  lua_pcall(L, 1, 0, 0);
  (void)fprintf(stderr, "tidemark: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return EXIT_CRASH;
}
