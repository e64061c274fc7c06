#include "process/child.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum { READ_SIZE = 65536, LONGEST_POLL_SECONDS = 3600 };

/* Signalling the process group is not enough: timeout and mpirun put their children in groups of
   their own. */
void signal_session(pid_t leader, int number) {
  kill(-leader, number);
  DIR *processes = opendir("/proc");
  if (processes == NULL)
    return;
  for (struct dirent *entry = readdir(processes); entry != NULL; entry = readdir(processes)) {
    pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (pid > 0 && getsid(pid) == leader && getpgid(pid) != leader)
      kill(pid, number);
  }
  closedir(processes);
}

void child_stop(Child *child) {
  if (!child->running || isfinite(child->kill_at))
    return;
  signal_session(child->pid, SIGTERM);
  child->sweep = true;
  child->term_at = INFINITY;
  child->kill_at = clock_seconds(CLOCK_MONOTONIC) + child->grace;
}

static void close_pipe(Child *child, int stream) {
  if (child->pipes[stream] >= 0)
    close(child->pipes[stream]);
  child->pipes[stream] = -1;
}

/* Reads at most the pipe's capacity, so that endless output cannot keep the caller here. */
static void read_pipe(Child *child, int stream) {
  Buffer *output = &child->output[stream];
  int capacity = fcntl(child->pipes[stream], F_GETPIPE_SZ);
  size_t size = capacity > 0 ? (size_t)capacity : READ_SIZE;
  char *end = buffer_reserve(output, size);
  ssize_t length = end == NULL ? 0 : read(child->pipes[stream], end, size);
  if (length > 0)
    output->length += (size_t)length;
  else if (length == 0 || (errno != EAGAIN && errno != EINTR))
    close_pipe(child, stream);
}

static bool has_exited(const Child *child) {
  siginfo_t info = {0};
  /* WNOWAIT keeps the pid in use, so that killing its session cannot hit an unrelated process. */
  int result = waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT);
  return result != 0 || info.si_pid != 0;
}

static void reap(Child *child) {
  if (child->sweep)
    signal_session(child->pid, SIGKILL);
  struct rusage usage = {0};
  /* If other code has already reaped the child, its status must not look like success. */
  child->status = W_EXITCODE(EXIT_FAILURE, 0);
  while (wait4(child->pid, &child->status, 0, &usage) < 0 && errno == EINTR)
    continue;
  /* Linux starts a child's peak at its parent's, so a smaller peak cannot be seen. */
  child->peak_kib = usage.ru_maxrss > child->inherited_peak_kib ? usage.ru_maxrss : 0;
  child->running = false;
  /* The pipes now hold all that the program wrote. They are read only once, because a daemon that
     it started may keep them open for ever. */
  for (int stream = 0; stream < CHILD_OUTPUTS; stream++) {
    if (child->pipes[stream] >= 0)
      read_pipe(child, stream);
    close_pipe(child, stream);
  }
}

void child_free(Child *child) {
  if (child->running) {
    child->sweep = true;
    reap(child);
  }
  for (int stream = 0; stream < CHILD_OUTPUTS; stream++) {
    close_pipe(child, stream);
    buffer_free(&child->output[stream]);
  }
}

/* Reaps the child or enforces its deadlines; returns when it next needs attention. */
static double check_child(Child *child, double now) {
  if (child->running && has_exited(child))
    reap(child);
  if (!child->running)
    return now;
  if (now >= child->term_at) {
    child->timed_out = true;
    child_stop(child);
  }
  if (now >= child->kill_at) {
    signal_session(child->pid, SIGKILL);
    return INFINITY;
  }
  return fmin(child->term_at, child->kill_at);
}

static volatile sig_atomic_t child_signalled;

static void note_child(int number) {
  (void)number;
  child_signalled = 1;
}

/* Sleeps until there is output, and reads it. Returns false if a signal other than CHLD came. */
static bool poll_outputs(Child *const *children, size_t count, struct pollfd *watched,
                         double seconds, const sigset_t *mask) {
  for (size_t i = 0; i < count * CHILD_OUTPUTS; i++) {
    int descriptor = children[i / CHILD_OUTPUTS]->pipes[i % CHILD_OUTPUTS];
    watched[i] = (struct pollfd){.fd = descriptor, .events = POLLIN};
  }
  seconds = fmin(seconds, LONGEST_POLL_SECONDS);
  struct timespec span = {(time_t)seconds, (long)((seconds - floor(seconds)) * 1e9)};
  child_signalled = 0;
  if (ppoll(watched, count * CHILD_OUTPUTS, &span, mask) < 0)
    return child_signalled != 0;
  for (size_t i = 0; i < count * CHILD_OUTPUTS; i++) {
    if (watched[i].revents != 0)
      read_pipe(children[i / CHILD_OUTPUTS], (int)(i % CHILD_OUTPUTS));
  }
  return true;
}

/* CHLD is handled only during this call, since the host program may have its own use for it. It is
   blocked outside ppoll, so that an exit between a check and the sleep is not missed. */
void children_wait(Child *const *children, size_t count, struct pollfd *watched, double seconds) {
  sigset_t blocked;
  sigset_t mask_before;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  sigprocmask(SIG_BLOCK, &blocked, &mask_before);
  sigset_t mask_asleep = mask_before;
  sigdelset(&mask_asleep, SIGCHLD);
  struct sigaction action = {.sa_handler = note_child, .sa_flags = SA_NOCLDSTOP};
  struct sigaction action_before;
  sigaction(SIGCHLD, &action, &action_before);

  double end = clock_seconds(CLOCK_MONOTONIC) + seconds;
  bool waiting = true;
  while (waiting) {
    double now = clock_seconds(CLOCK_MONOTONIC);
    double wake = end;
    for (size_t i = 0; i < count; i++)
      wake = fmin(wake, check_child(children[i], now));
    waiting =
        poll_outputs(children, count, watched, fmax(wake - now, 0), &mask_asleep) && now < end;
    for (size_t i = 0; i < count; i++)
      waiting = waiting && children[i]->running;
  }

  sigaction(SIGCHLD, &action_before, NULL);
  sigprocmask(SIG_SETMASK, &mask_before, NULL);
}
