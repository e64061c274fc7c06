#include "editor/interrupt.h"

#include <stddef.h>
#include <sys/time.h>

enum { TIMER_MICROSECONDS = 5000, UNHANDLED_LIMIT = 3 };

static InterruptWatch *volatile current;

/* A signal that comes just before a blocking call does not interrupt it, so a timer keeps
   interrupting calls until the SIGINT has been handled. */
static void set_timer(bool on) {
  struct timeval period = {.tv_usec = on ? TIMER_MICROSECONDS : 0};
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void on_timer(int number) {
  (void)number;
}

static void restore_hook(const InterruptWatch *watch) {
  lua_sethook(watch->thread, watch->hook_before, watch->hook_mask_before, watch->hook_count_before);
}

/* The first signal raises one error, so that the code can clean up. After a second signal the hook
   keeps raising, which also ends a loop around pcall. */
static void raise_interrupted(lua_State *L, lua_Debug *event) {
  (void)event;
  InterruptWatch *watch = current;
  /* A coroutine inherits the hook, and may outlive the signal that set it. */
  if (watch == NULL || watch->thread != L) {
    lua_sethook(L, NULL, 0, 0);
    return;
  }
  set_timer(false);
  watch->unhandled = 0;
  if (watch->received == 1)
    restore_hook(watch);
  lua_pushliteral(L, "interrupted");
  lua_error(L);
}

static void on_interrupt(int number) {
  InterruptWatch *watch = current;
  watch->received++;
  set_timer(true);
  if (watch->thread == NULL)
    return;
  lua_sethook(watch->thread, raise_interrupted, LUA_MASKCALL | LUA_MASKRET | LUA_MASKCOUNT, 1);
  /* No hook runs inside a C function or another coroutine, so repeated signals end the process. */
  if (++watch->unhandled >= UNHANDLED_LIMIT) {
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    (void)raise(number);
  }
}

void interrupt_watch_begin(InterruptWatch *watch, lua_State *thread) {
  *watch = (InterruptWatch){.thread = thread, .outer = current};
  if (thread != NULL) {
    watch->hook_before = lua_gethook(thread);
    watch->hook_mask_before = lua_gethookmask(thread);
    watch->hook_count_before = lua_gethookcount(thread);
  }
  current = watch;
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, &watch->alarm_before);
  sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, &watch->interrupt_before);
}

bool interrupt_watch_end(InterruptWatch *watch) {
  sigaction(SIGINT, &watch->interrupt_before, NULL);
  current = watch->outer;
  bool interrupted = watch->received > 0;
  if (interrupted)
    set_timer(false);
  if (interrupted && watch->thread != NULL)
    restore_hook(watch);
  sigaction(SIGALRM, &watch->alarm_before, NULL);
  return interrupted;
}
