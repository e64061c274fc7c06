#include "system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/binding.h"

enum { SMALL_READ = 1 << 10, LARGE_READ = 1 << 16 };

static int write_all(int file, const char *bytes, size_t length) {
  while (length > 0) {
    ssize_t written = write(file, bytes, length);
    if (written < 0 && errno != EINTR)
      return errno;
    if (written > 0) {
      bytes += written;
      length -= (size_t)written;
    }
  }
  return 0;
}

static bool option(lua_State *L, const char *name) {
  return !lua_isnoneornil(L, 3) && binding_get_boolean(L, 3, name);
}

static int files_write(lua_State *L) {
  const char *path = binding_check_text(L, 1);
  size_t length = 0;
  const char *bytes = luaL_checklstring(L, 2, &length);
  int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (option(L, "append") ? O_APPEND : O_TRUNC);
  if (option(L, "exclusive"))
    flags |= O_EXCL;
  bool durable = option(L, "sync");

  int file = open(path, flags, option(L, "executable") ? 0777 : 0666);
  if (file < 0)
    return binding_fail(L, path, errno);
  int error = write_all(file, bytes, length);
  if (error == 0 && durable && fdatasync(file) != 0)
    error = errno;
  /* NFS reports a full disk only here. */
  if (close(file) != 0 && error == 0)
    error = errno;
  if (error != 0)
    return binding_fail(L, path, error);
  lua_pushboolean(L, true);
  return 1;
}

static int refuse(lua_State *L, const char *code) {
  luaL_pushfail(L);
  lua_insert(L, -2);
  lua_pushstring(L, code);
  return 3;
}

/* The functions below return 0, an errno value, or one of these. */
enum { NOT_REGULAR = -1, TOO_LARGE = -2 };

/* `expected` is only a guess: the file may grow, and those of /proc claim to be empty. */
static int read_to_end(int file, size_t expected, size_t wanted, Buffer *content, size_t most) {
  expected = expected < wanted ? expected : wanted;
  while (expected <= most && content->length <= most) {
    size_t room = content->length > expected ? LARGE_READ : expected - content->length + SMALL_READ;
    char *fresh = buffer_reserve(content, room);
    if (fresh == NULL)
      return ENOMEM;
    size_t missing = wanted - content->length;
    ssize_t length = read(file, fresh, room < missing ? room : missing);
    if (length == 0)
      return 0;
    if (length > 0)
      content->length += (size_t)length;
    else if (errno != EINTR)
      return errno;
  }
  return TOO_LARGE;
}

static int read_regular(int file, off_t from, size_t wanted, Buffer *content, size_t most) {
  struct stat status;
  if (fstat(file, &status) != 0)
    return errno;
  if (!S_ISREG(status.st_mode))
    return S_ISDIR(status.st_mode) ? EISDIR : NOT_REGULAR;
  off_t start = from < 0 ? status.st_size + from : from;
  start = start < 0 ? 0 : start;
  if (start > 0 && lseek(file, start, SEEK_SET) < 0)
    return errno;
  size_t expected = status.st_size > start ? (size_t)(status.st_size - start) : 0;
  return read_to_end(file, expected, wanted, content, most);
}

static int files_read(lua_State *L) {
  const char *path = binding_check_text(L, 1);
  lua_Integer from = luaL_checkinteger(L, 2);
  lua_Integer most_gib = luaL_checkinteger(L, 3);
  size_t wanted = (size_t)luaL_optinteger(L, 4, LUA_MAXINTEGER);
  Buffer *content = binding_new_buffer(L);
  /* Opening a pipe would wait for a writer. */
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (file < 0)
    return binding_fail(L, path, errno);
  int error = read_regular(file, from, wanted, content, (size_t)most_gib << 30);
  close(file);
  if (error == NOT_REGULAR) {
    lua_pushfstring(L, "%s is not a plain file", path);
    return refuse(L, "EINVAL");
  }
  if (error == TOO_LARGE) {
    lua_pushfstring(L, "%s is larger than %I GiB, and cannot be read whole", path, most_gib);
    return refuse(L, "ELIMIT");
  }
  if (error != 0)
    return binding_fail(L, path, error);
  binding_push_buffer(L, content);
  return 1;
}

static int files_mkdir(lua_State *L) {
  const char *path = binding_check_text(L, 1);
  if (mkdir(path, 0777) != 0)
    return binding_fail(L, path, errno);
  lua_pushboolean(L, true);
  return 1;
}

static int files_realpath(lua_State *L) {
  const char *path = binding_check_text(L, 1);
  char resolved[PATH_MAX];
  if (realpath(path, resolved) == NULL)
    return binding_fail(L, path, errno);
  lua_pushstring(L, resolved);
  return 1;
}

static int files_name_matches(lua_State *L) {
  lua_pushboolean(L, fnmatch(binding_check_text(L, 1), binding_check_text(L, 2), FNM_PERIOD) == 0);
  return 1;
}

static int files_is_executable(lua_State *L) {
  const char *path = binding_check_text(L, 1);
  struct stat status;
  lua_pushboolean(L,
                  access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode));
  return 1;
}

static int files_birth(lua_State *L) {
  const char *path = binding_check_text(L, 1);
#ifdef STATX_BTIME
  struct statx status;
  if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) == 0 && (status.stx_mask & STATX_BTIME) != 0) {
    lua_pushfstring(L, "%I+%Ins", (lua_Integer)status.stx_btime.tv_sec,
                    (lua_Integer)status.stx_btime.tv_nsec);
    return 1;
  }
#else
  (void)path;
#endif
  luaL_pushfail(L);
  return 1;
}

static int files_modified(lua_State *L) {
  const char *path = binding_check_text(L, 1);
  struct stat status;
  if (stat(path, &status) != 0)
    return binding_fail(L, path, errno);
  lua_pushnumber(L, (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9);
  return 1;
}

const luaL_Reg file_functions[] = {
    {"read_file", files_read},
    {"write_file", files_write},
    {"mkdir", files_mkdir},
    {"realpath", files_realpath},
    {"name_matches", files_name_matches},
    {"is_executable", files_is_executable},
    {"birth", files_birth},
    {"modified", files_modified},
    {NULL, NULL},
};
