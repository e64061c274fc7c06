/* Reads a job's output as the program wrote it, without labels of ranks, colours or NUL bytes. */
#ifndef TIDEMARK_SCAN_LOG_H
#define TIDEMARK_SCAN_LOG_H

#include "scan/lines.h"

enum { LOG_NO_RANK = -1 };

/* A line of valid UTF-8. Its text is valid until the next line is read. */
typedef struct {
  const char *text;
  size_t length;
  int64_t number;
  int64_t rank;
  bool cut; /* whether the file stops within its last word */
} LogLine;

typedef struct {
  Lines lines;
  Buffer cleaned;
  int64_t number; /* of the last line */
  int64_t rank;   /* that wrote the end of the last line */
} Log;

/* If the file cannot be opened, this sets `lines.error`, and there are no lines. */
void log_open(Log *log, const char *path);

/* Returns false at the end of the file, and after an error, which sets `lines.error`. */
bool log_next(Log *log, LogLine *line);

void log_close(Log *log);

#endif
