/* Runs several probes over the lines of files, in one pass. A probe is a pattern and a way to
   reduce its matches to a number. */
#ifndef TIDEMARK_SCAN_SCAN_H
#define TIDEMARK_SCAN_SCAN_H

#include "scan/reducer.h"
#include "scan/regex.h"

typedef struct {
  const Regex *regex;
  Reducer reducer;
  Prefix prefix;
  size_t prefix_at; /* the prefix does not occur in the unread lines before this file offset */
} Probe;

typedef struct {
  Matcher matcher;
  Probe *probes;
  size_t count;
} Scan;

/* Both errors are 0 if the whole file was scanned. */
typedef struct {
  int system_error; /* an errno value */
  int regex_error;
  size_t probe; /* the index of the probe that had the regex error, on `line` */
  int64_t line;
} ScanOutcome;

/* Returns false if memory ran out. The probes start as all zeros. */
bool scan_open(Scan *scan, size_t count);

/* The reducers keep a pointer to `path`, so it must outlive them. */
ScanOutcome scan_file(Scan *scan, const char *path);

void scan_close(Scan *scan);

#endif
