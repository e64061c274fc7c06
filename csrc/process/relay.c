#include "process/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/spawn.h"

/* The descriptors that the driver sends for a job, and then the driver's own socket. */
enum { CONTROL, OUTPUT, ERRORS, FOLDER, SENT, DRIVER = FOLDER, WATCHED };

enum { BLOCK = 65536, POLL_MILLISECONDS = 10 };

/* A process that the command left behind, such as its `tee`, gets so long to finish. */
static const double GRACE_SECONDS = 0.15;

typedef struct {
  struct pollfd watched[WATCHED];
  int files[SENT]; /* for OUTPUT and ERRORS; -1 once the copying has ended */
  double end_at;   /* of the copying; INFINITY until the job asks for it */
  bool is_copying;
  bool has_failed;
} Relay;

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(SENT * sizeof(int))];
} Descriptors;

static void close_once(int *descriptor) {
  if (*descriptor >= 0)
    close(*descriptor);
  *descriptor = -1;
}

static bool write_all(int file, const char *bytes, ssize_t length) {
  while (length > 0) {
    ssize_t written = write(file, bytes, (size_t)length);
    if (written <= 0)
      return false;
    bytes += written;
    length -= written;
  }
  return true;
}

/* After a failed write the pipe is closed, which stops a command that goes on printing. */
static void copy_waiting(Relay *relay, int stream) {
  static char block[BLOCK];
  int *pipe = &relay->watched[stream].fd;
  int waiting = 0;
  ioctl(*pipe, FIONREAD, &waiting);
  if (waiting == 0 && (relay->watched[stream].revents & POLLHUP) != 0)
    close_once(pipe);
  while (waiting > 0 && *pipe >= 0) {
    ssize_t length = read(*pipe, block, sizeof block);
    waiting -= (int)length;
    if (length <= 0 || (relay->is_copying && !write_all(relay->files[stream], block, length))) {
      relay->has_failed = true;
      close_once(pipe);
    }
  }
}

/* NFS may report a failed write only when the file is closed. */
static void end_copying(Relay *relay) {
  for (int stream = OUTPUT; stream <= ERRORS; stream++) {
    copy_waiting(relay, stream);
    if (close(relay->files[stream]) != 0)
      relay->has_failed = true;
  }
  relay->is_copying = false;
  write_all(relay->watched[CONTROL].fd, relay->has_failed ? "1\n" : "0\n", 2);
}

static void take_job(Relay *relay) {
  char byte = 0;
  Descriptors descriptors = {0};
  struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                           .msg_iovlen = 1,
                           .msg_control = &descriptors,
                           .msg_controllen = sizeof descriptors};
  if (recvmsg(relay->watched[DRIVER].fd, &message, 0) <= 0 ||
      descriptors.header.cmsg_len != CMSG_LEN(SENT * sizeof(int))) {
    close_once(&relay->watched[DRIVER].fd);
    return;
  }
  if (relay->is_copying)
    end_copying(relay);
  int sent[SENT];
  memcpy(sent, CMSG_DATA(&descriptors.header), sizeof sent);
  for (int stream = CONTROL; stream <= ERRORS; stream++) {
    close_once(&relay->watched[stream].fd);
    relay->watched[stream] = (struct pollfd){.fd = sent[stream], .events = POLLIN};
  }
  int flags = O_WRONLY | O_APPEND | O_CREAT;
  relay->files[OUTPUT] = openat(sent[FOLDER], "stdout", flags, 0666);
  relay->files[ERRORS] = openat(sent[FOLDER], "stderr", flags, 0666);
  close(sent[FOLDER]);
  relay->end_at = INFINITY;
  relay->is_copying = true;
  relay->has_failed = false;
}

static void serve(int driver) {
  Relay relay = {.watched = {{.fd = -1}, {.fd = -1}, {.fd = -1}, {driver, POLLIN, 0}}};
  struct pollfd *watched = relay.watched;
  while (relay.is_copying || watched[DRIVER].fd >= 0) {
    poll(watched, WATCHED, relay.is_copying && isfinite(relay.end_at) ? POLL_MILLISECONDS : -1);
    for (int stream = OUTPUT; stream <= ERRORS; stream++) {
      if (watched[stream].revents != 0)
        copy_waiting(&relay, stream);
    }
    double now = clock_seconds(CLOCK_MONOTONIC);
    if (watched[CONTROL].revents != 0) {
      char byte = 0;
      if (read(watched[CONTROL].fd, &byte, 1) <= 0)
        close_once(&watched[CONTROL].fd);
      relay.end_at = fmin(relay.end_at, now + GRACE_SECONDS);
    }
    bool is_closed = watched[OUTPUT].fd < 0 && watched[ERRORS].fd < 0;
    if (relay.is_copying && (is_closed || now >= relay.end_at))
      end_copying(&relay);
    if (watched[DRIVER].revents != 0)
      take_job(&relay);
  }
}

/* The relay keeps nothing of the driver's that another process might wait on or signal. */
static _Noreturn void become_relay(int driver) {
  setsid();
  prctl(PR_SET_NAME, "relay");
  dup2(driver, STDIN_FILENO);
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  close_other_descriptors();
  if (chdir("/") == 0)
    serve(STDIN_FILENO);
  _exit(0);
}

/* The second fork leaves the driver no child to reap. The relay keeps every signal blocked. */
int relay_start(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return -1;
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  pid_t pid = fork();
  if (pid == 0 && fork() == 0)
    become_relay(ends[1]);
  if (pid == 0)
    _exit(0);
  if (pid < 0)
    close_once(&ends[0]);
  else
    waitpid(pid, NULL, 0);
  sigprocmask(SIG_SETMASK, &before, NULL);
  close(ends[1]);
  return above_standard(ends[0]);
}

static bool send_job(int relay, const int *sent) {
  Descriptors descriptors = {.header = {.cmsg_len = CMSG_LEN(SENT * sizeof(int)),
                                        .cmsg_level = SOL_SOCKET,
                                        .cmsg_type = SCM_RIGHTS}};
  memcpy(CMSG_DATA(&descriptors.header), sent, SENT * sizeof(int));
  struct msghdr message = {.msg_iov = &(struct iovec){"j", 1},
                           .msg_iovlen = 1,
                           .msg_control = &descriptors,
                           .msg_controllen = sizeof descriptors};
  return sendmsg(relay, &message, MSG_NOSIGNAL) == 1;
}

bool relay_connect(int relay, const char *folder, int *streams) {
  int sent[SENT] = {-1, -1, -1, open(folder, O_PATH | O_CLOEXEC)};
  bool is_ready = sent[FOLDER] >= 0;
  for (int stream = CONTROL; is_ready && stream <= ERRORS; stream++) {
    int ends[2] = {-1, -1};
    if (stream == CONTROL)
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    else
      is_ready = pipe2(ends, O_CLOEXEC) == 0;
    sent[stream] = ends[0];
    streams[stream] = above_standard(ends[1]);
    is_ready = is_ready && streams[stream] >= 0;
  }
  is_ready = is_ready && send_job(relay, sent);
  int error = errno;
  for (int i = 0; i < SENT; i++)
    close_once(&sent[i]);
  errno = error;
  return is_ready;
}
