/* Puts groups of hosts into rounds, so that no round has a host twice. */
#include "base/binding.h"

#include <stdint.h>

#include "core.h"

enum { GROUPS = 1, HOSTS };
enum { ROUNDS_PER_WORD = 64 };

typedef struct {
  Buffer busy;       /* of uint64_t, with a bit for each round that has the host */
  size_t full_words; /* the words at its start that have no free round */
} Host;

static const char host_type[] = "tidemark.rounds.host";

static int host_release(lua_State *L) {
  buffer_free(&((Host *)luaL_checkudata(L, 1, host_type))->busy);
  return 0;
}

static uint64_t word_at(const Host *host, size_t word) {
  const uint64_t *words = (const void *)host->busy.data;
  return word < host->busy.length / sizeof *words ? words[word] : 0;
}

/* Pops a name. The table at HOSTS keeps the host alive. */
static Host *find_host(lua_State *L) {
  luaL_argcheck(L, lua_type(L, -1) == LUA_TSTRING, GROUPS, "a host is not a string");
  lua_pushvalue(L, -1);
  Host *host = lua_rawget(L, HOSTS) == LUA_TUSERDATA ? lua_touserdata(L, -1) : NULL;
  lua_pop(L, 1);
  if (host != NULL) {
    lua_pop(L, 1);
    return host;
  }
  host = binding_new_object(L, host_type, sizeof *host);
  lua_rawset(L, HOSTS);
  return host;
}

static size_t first_free_round(Host *const *hosts, size_t count) {
  size_t word = 0;
  for (size_t i = 0; i < count; i++)
    word = hosts[i]->full_words > word ? hosts[i]->full_words : word;
  for (;; word++) {
    uint64_t busy = 0;
    for (size_t i = 0; i < count; i++)
      busy |= word_at(hosts[i], word);
    if (busy != UINT64_MAX)
      return word * ROUNDS_PER_WORD + (size_t)__builtin_ctzll(~busy);
  }
}

static void occupy(lua_State *L, Host *host, size_t round) {
  static const uint64_t empty = 0;
  size_t word = round / ROUNDS_PER_WORD;
  while (host->busy.length <= word * sizeof empty) {
    buffer_add(&host->busy, &empty, sizeof empty);
    binding_check_memory(L, &host->busy);
  }
  ((uint64_t *)(void *)host->busy.data)[word] |= UINT64_C(1) << round % ROUNDS_PER_WORD;
  while (word_at(host, host->full_words) == UINT64_MAX)
    host->full_words++;
}

static int rounds_assign(lua_State *L) {
  luaL_checktype(L, GROUPS, LUA_TTABLE);
  lua_settop(L, GROUPS);
  lua_newtable(L);
  lua_newtable(L);
  int assigned = lua_gettop(L);
  Buffer *members = binding_new_buffer(L);
  for (lua_Integer index = 1; lua_rawgeti(L, GROUPS, index) != LUA_TNIL; index++) {
    luaL_argcheck(L, lua_istable(L, -1), GROUPS, "a group is not a list");
    size_t count = lua_rawlen(L, -1);
    members->length = 0;
    for (size_t i = 1; i <= count; i++) {
      lua_rawgeti(L, -1, (lua_Integer)i);
      Host *host = find_host(L);
      buffer_add(members, (const void *)&host, sizeof(Host *));
    }
    binding_check_memory(L, members);
    Host *const *hosts = (Host *const *)(void *)members->data;
    size_t round = first_free_round(hosts, count);
    for (size_t i = 0; i < count; i++)
      occupy(L, hosts[i], round);
    lua_pop(L, 1);
    lua_pushinteger(L, (lua_Integer)round + 1);
    lua_rawseti(L, assigned, index);
  }
  lua_pushvalue(L, assigned);
  return 1;
}

int open_rounds(lua_State *L) {
  static const luaL_Reg no_methods[] = {{NULL, NULL}};
  static const luaL_Reg functions[] = {{"assign", rounds_assign}, {NULL, NULL}};
  binding_define_type(L, host_type, no_methods, host_release);
  luaL_newlib(L, functions);
  return 1;
}
