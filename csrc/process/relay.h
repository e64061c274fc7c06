/* A process that copies the output of one local job after another to its files. It does what
   job/runtime/relays.sh does on a compute node, without starting any process for a job. It is no
   thread, because a job goes on when its driver is suspended or killed. */
#ifndef TIDEMARK_PROCESS_RELAY_H
#define TIDEMARK_PROCESS_RELAY_H

#include <stdbool.h>

/* Returns a socket to a new relay, or -1. The relay ends when that is closed and its job is done.
 */
int relay_start(void);

/* Ends the relay's last job, and fills `streams` with the three standard streams of the next. Its
   output is appended to stdout and stderr in `folder`. The job's input is a socket: when it writes
   a byte there, the copying ends, and the answer is the line "0", or "1" after a failed write. */
bool relay_connect(int relay, const char *folder, int *streams);

#endif
