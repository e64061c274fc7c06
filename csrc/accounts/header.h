/* Finds the columns of a dump of sacct from its header. */
#ifndef TIDEMARK_ACCOUNTS_HEADER_H
#define TIDEMARK_ACCOUNTS_HEADER_H

#include "accounts/dump.h"

/* These are the columns that a dump needs for every kind of report, for sacct's --format. */
#define HEADER_FORMAT                                                                              \
  "JobID,State,Start,End,ElapsedRaw,Timelimit,Partition,QOS,Account,User,AllocTRES"

enum { HEADER_MOST_COLUMNS = DUMP_MOST_CELLS / 2 };

extern const char *const header_titles[COLUMN_COUNT];

/* Fills in the layout from a line in lower case. Its width stays 0 if the line is not a header, but
   may come before one. Its delimiter points into `delimiter`. Both buffers must be empty. */
Fault header_read(Span line, Layout *layout, Buffer *delimiter, Buffer *scratch);

#endif
