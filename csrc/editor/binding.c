#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/binding.h"
#include "core.h"
#include "editor/interrupt.h"
#include "editor/libedit.h"

#define LINE_TYPE "tidemark.line"
#define SHIELD_TYPE "tidemark.interrupt_shield"

/* Dots, colons and brackets stay in the word, so that a whole path reaches the callback. */
#define WORD_BREAKS " \t\n\"'`\\@$#<>=~;,|&{}()+-*/%^"

enum { PROMPT = 1, COMPLETE = 2 };

typedef struct {
  char *text;
} Line;

typedef struct {
  bool open;
  struct sigaction before;
} Shield;

/* The Lua thread that is inside editor.read. It is global because libedit passes its callback no
   context. */
static lua_State *reader;

static const Libedit *check_libedit(lua_State *L) {
  const Libedit *edit = libedit_load();
  if (edit == NULL)
    luaL_error(L, "libedit is not installed");
  return edit;
}

/* Calls the callback with the word. Returns the replacement and then each choice, all as
   strings. */
static int ask_for_completions(lua_State *L) {
  lua_pushstring(L, lua_touserdata(L, 2));
  lua_remove(L, 2);
  lua_call(L, 1, 2);
  luaL_checkstring(L, 1);
  luaL_checktype(L, 2, LUA_TTABLE);
  int count = (int)lua_rawlen(L, 2);
  luaL_checkstack(L, count, "too many choices");
  for (int i = 1; i <= count; i++) {
    lua_rawgeti(L, 2, i);
    luaL_checkstring(L, -1);
  }
  lua_remove(L, 2);
  return lua_gettop(L);
}

/* No Lua error may jump through libedit, which would leave the terminal raw. */
static char **complete(const char *word, int start, int end) {
  (void)start;
  (void)end;
  const Libedit *edit = libedit_load();
  *edit->completion_over = 1; /* otherwise libedit goes on to offer file names */
  *edit->completion_suffix = '\0';
  lua_State *L = reader;
  int base = lua_gettop(L);
  lua_pushcfunction(L, ask_for_completions);
  lua_pushvalue(L, COMPLETE);
  lua_pushlightuserdata(L, (void *)word);
  char **matches = NULL;
  if (lua_pcall(L, 2, LUA_MULTRET, 0) == LUA_OK) {
    int count = lua_gettop(L) - base;
    /* libedit looks at the third slot even when the second ends the list. */
    matches = edit->calloc((size_t)count + 2, sizeof *matches);
    for (int i = 0; matches != NULL && i < count; i++) {
      matches[i] = edit->strdup(lua_tostring(L, base + 1 + i));
      if (matches[i] == NULL)
        break;
    }
  }
  lua_settop(L, base);
  if (matches == NULL || matches[0] != NULL)
    return matches;
  edit->free((void *)matches);
  return NULL;
}

static int line_close(lua_State *L) {
  Line *line = luaL_checkudata(L, 1, LINE_TYPE);
  if (line->text != NULL)
    libedit_load()->free(line->text);
  line->text = NULL;
  return 0;
}

static int editor_available(lua_State *L) {
  lua_pushboolean(L, isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && libedit_load() != NULL);
  return 1;
}

static int editor_read(lua_State *L) {
  const char *prompt = binding_check_text(L, PROMPT);
  luaL_checktype(L, COMPLETE, LUA_TFUNCTION);
  const Libedit *edit = check_libedit(L);
  if (reader != NULL)
    return luaL_error(L, "a line is already being read");
  Line *line = binding_new_object(L, LINE_TYPE, sizeof *line);
  lua_toclose(L, -1);
  *edit->completer = complete;
  *edit->word_breaks = WORD_BREAKS;
  (void)fflush(stdout);

  InterruptWatch watch;
  interrupt_watch_begin(&watch, NULL);
  reader = L;
  line->text = edit->readline(prompt);
  reader = NULL;
  bool interrupted = interrupt_watch_end(&watch);

  lua_pushstring(L, interrupted ? NULL : line->text);
  lua_pushboolean(L, interrupted);
  return 2;
}

static int editor_add_history(lua_State *L) {
  check_libedit(L)->add_history(binding_check_text(L, 1));
  return 0;
}

static int editor_create_private(lua_State *L) {
  static const char *const kinds[] = {"file", "directory", NULL};
  const char *path = binding_check_text(L, 1);
  if (luaL_checkoption(L, 2, NULL, kinds) == 0) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0)
      return binding_fail(L, path, errno);
    close(file);
  } else if (mkdir(path, S_IRWXU) != 0) {
    return binding_fail(L, path, errno);
  }
  lua_pushboolean(L, true);
  return 1;
}

static int editor_interruptible(lua_State *L) {
  enum { BODY = 1, HANDLER = 2 };
  luaL_checktype(L, BODY, LUA_TFUNCTION);
  bool handled = !lua_isnoneornil(L, HANDLER);
  if (handled)
    luaL_checktype(L, HANDLER, LUA_TFUNCTION);
  lua_settop(L, HANDLER);
  lua_pushvalue(L, BODY);

  InterruptWatch watch;
  interrupt_watch_begin(&watch, L);
  int status = lua_pcall(L, 0, 1, handled ? HANDLER : 0);
  if (interrupt_watch_end(&watch)) {
    lua_pushliteral(L, "interrupted");
    return 1;
  }
  lua_pushstring(L, status == LUA_OK ? "returned" : "raised");
  lua_insert(L, -2);
  return 2;
}

/* An empty handler is used because child processes would inherit SIG_IGN. */
static void ignore_signal(int number) {
  (void)number;
}

static int editor_shield(lua_State *L) {
  Shield *shield = binding_new_object(L, SHIELD_TYPE, sizeof *shield);
  struct sigaction action = {.sa_handler = ignore_signal, .sa_flags = SA_RESTART};
  shield->open = sigaction(SIGINT, &action, &shield->before) == 0;
  return 1;
}

static int shield_close(lua_State *L) {
  Shield *shield = luaL_checkudata(L, 1, SHIELD_TYPE);
  if (shield->open)
    sigaction(SIGINT, &shield->before, NULL);
  shield->open = false;
  return 0;
}

static int editor_has_terminal(lua_State *L) {
  lua_pushboolean(L, isatty(STDIN_FILENO));
  return 1;
}

int open_editor(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"has_terminal", editor_has_terminal},
      {"available", editor_available},
      {"read", editor_read},
      {"add_history", editor_add_history},
      {"create_private", editor_create_private},
      {"interruptible", editor_interruptible},
      {"shield", editor_shield},
      {NULL, NULL},
  };
  binding_define_type(L, LINE_TYPE, NULL, line_close);
  binding_define_type(L, SHIELD_TYPE, NULL, shield_close);
  luaL_newlib(L, functions);
  return 1;
}
