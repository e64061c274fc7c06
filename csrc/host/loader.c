#include "host/loader.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "host/embedded.h"

/* package.searchers[1] serves package.preload. */
enum { FIRST_FILE_SEARCHER = 2 };

static int compare_with_file(const void *path, const void *file) {
  return strcmp(path, ((const EmbeddedFile *)file)->path);
}

static const EmbeddedFile *find_file(const char *path) {
  return bsearch(path, embedded_files, embedded_file_count, sizeof(EmbeddedFile),
                 compare_with_file);
}

bool loader_push_chunk(lua_State *L, const char *path) {
  const EmbeddedFile *file = find_file(path);
  if (file == NULL)
    return false;
  if (luaL_loadbufferx(L, (const char *)file->code, file->length, path, "bt") != LUA_OK)
    lua_error(L);
  return true;
}

int loader_read(lua_State *L) {
  const EmbeddedFile *file = find_file(luaL_checkstring(L, 1));
  if (file == NULL)
    lua_pushnil(L);
  else
    lua_pushlstring(L, (const char *)file->code, file->length);
  return 1;
}

static int search_embedded(lua_State *L) {
  static const char *const layouts[] = {"lua/%s.lua", "lua/%s/init.lua"};
  const char *stem = luaL_gsub(L, luaL_checkstring(L, 1), ".", "/");
  for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
    const char *path = lua_pushfstring(L, layouts[i], stem);
    if (loader_push_chunk(L, path)) {
      lua_pushstring(L, path);
      return 2;
    }
  }
  lua_pushfstring(L, "no embedded file 'lua/%s.lua'", stem);
  return 1;
}

void loader_install(lua_State *L) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, "searchers");
  for (lua_Integer i = luaL_len(L, -1); i >= FIRST_FILE_SEARCHER; i--) {
    lua_geti(L, -1, i);
    lua_seti(L, -2, i + 1);
  }
  lua_pushcfunction(L, search_embedded);
  lua_seti(L, -2, FIRST_FILE_SEARCHER);
  lua_pop(L, 2);
}
