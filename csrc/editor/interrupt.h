/* Lets Ctrl-C interrupt a piece of work without ending the process. */
#ifndef TIDEMARK_EDITOR_INTERRUPT_H
#define TIDEMARK_EDITOR_INTERRUPT_H

#include <lua.h>
#include <signal.h>
#include <stdbool.h>

typedef struct InterruptWatch {
  lua_State *thread;
  volatile sig_atomic_t received;
  volatile sig_atomic_t unhandled; /* signals since an error was last raised */
  struct InterruptWatch *outer;
  struct sigaction interrupt_before;
  struct sigaction alarm_before;
  lua_Hook hook_before;
  int hook_mask_before;
  int hook_count_before;
} InterruptWatch;

/* Until the watch ends, SIGINT interrupts blocking system calls. Unless `thread` is NULL, it also
   raises "interrupted" in that thread at a safe point. Watches can nest. The caller must catch Lua
   errors, so that it always ends the watch. */
void interrupt_watch_begin(InterruptWatch *watch, lua_State *thread);

/* Returns true if a SIGINT came. */
bool interrupt_watch_end(InterruptWatch *watch);

#endif
