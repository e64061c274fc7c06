/* Tells whether a run folder has changed, without reading its files. */
#ifndef TIDEMARK_HISTORY_STAMP_H
#define TIDEMARK_HISTORY_STAMP_H

#include <stdint.h>

/* Returns a hash of the name, inode, size and time of all that the run's results are made from. It
   differs for a copy of the folder, and once any of those files has been written or has become
   unreadable. */
uint64_t stamp_of_run(const char *path);

#endif
