/* A running program: its output, its deadline and its end. */
#ifndef TIDEMARK_PROCESS_CHILD_H
#define TIDEMARK_PROCESS_CHILD_H

#include <poll.h>
#include <sys/types.h>

#include "base/buffer.h"

enum { CHILD_OUTPUTS = 2 };

typedef struct {
  pid_t pid;
  bool running;
  int pipes[CHILD_OUTPUTS]; /* stdout and stderr; -1 if not captured, or at their end */
  Buffer output[CHILD_OUTPUTS];
  double term_at; /* monotonic seconds; INFINITY for never */
  double kill_at;
  double grace;
  bool timed_out;
  bool sweep; /* whether to kill what the program leaves running */
  int status;
  long inherited_peak_kib;
  long peak_kib; /* 0 if unknown */
} Child;

/* Signals every process of the session that `leader` started. */
void signal_session(pid_t leader, int number);

/* Sends TERM now. `children_wait` sends KILL when the grace period has passed. */
void child_stop(Child *child);

/* Kills and reaps the program if it still runs, and frees everything. */
void child_free(Child *child);

/* Collects output and enforces deadlines until a child has ended, the time is up or a signal
   arrives. `watched` is working space for CHILD_OUTPUTS entries per child. */
void children_wait(Child *const *children, size_t count, struct pollfd *watched, double seconds);

#endif
