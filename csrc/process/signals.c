/* Turns the signals that end a program into a flag, for as long as a guard is open. */
#include <signal.h>

#include "base/binding.h"
#include "core.h"

#define GUARD_TYPE "tidemark.signal_guard"

/* PIPE and XFSZ are not reported. They are caught only so that a write fails with an error instead
   of ending the process. */
static const struct {
  int number;
  const char *name;
} caught[] = {
    {SIGINT, "INT"}, {SIGTERM, "TERM"}, {SIGHUP, "HUP"}, {SIGPIPE, NULL}, {SIGXFSZ, NULL},
};

enum { CAUGHT_COUNT = sizeof caught / sizeof *caught };

typedef struct {
  bool open;
  struct sigaction before[CAUGHT_COUNT];
} Guard;

static volatile sig_atomic_t received;

static void note_signal(int number) {
  if (number != SIGPIPE && number != SIGXFSZ)
    received = number;
}

static int signals_catch(lua_State *L) {
  Guard *guard = binding_new_object(L, GUARD_TYPE, sizeof *guard);
  received = 0;
  for (int i = 0; i < CAUGHT_COUNT; i++) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(caught[i].number, NULL, &guard->before[i]);
    /* HUP stays ignored under nohup. */
    if (caught[i].number != SIGHUP || guard->before[i].sa_handler != SIG_IGN)
      sigaction(caught[i].number, &action, NULL);
  }
  guard->open = true;
  return 1;
}

static int guard_close(lua_State *L) {
  Guard *guard = luaL_checkudata(L, 1, GUARD_TYPE);
  for (int i = 0; guard->open && i < CAUGHT_COUNT; i++)
    sigaction(caught[i].number, &guard->before[i], NULL);
  guard->open = false;
  return 0;
}

static int guard_received(lua_State *L) {
  const char *name = NULL;
  for (int i = 0; i < CAUGHT_COUNT; i++) {
    if (caught[i].number == received)
      name = caught[i].name;
  }
  lua_pushstring(L, name);
  return 1;
}

static int signals_raise(lua_State *L) {
  static const char *const names[] = {"INT", "TERM", "HUP", NULL};
  (void)raise(caught[luaL_checkoption(L, 1, NULL, names)].number);
  return 0;
}

int open_signals(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"received", guard_received},
      {"close", guard_close},
      {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"catch", signals_catch},
      {"raise", signals_raise},
      {NULL, NULL},
  };
  binding_define_type(L, GUARD_TYPE, methods, guard_close);
  luaL_newlib(L, functions);
  return 1;
}
