/* Runs several probes over the lines of files, in one pass. */
#ifndef TIDEMARK_SCAN_SCAN_H
#define TIDEMARK_SCAN_SCAN_H

#include "scan/probe.h"

/* A source is a file, or the part of one that a rank wrote. */
typedef struct {
  const char *path;
  const char *name; /* for messages */
  int64_t offset;
  size_t size; /* the most that is read */
} Source;

typedef struct {
  Matcher matcher;
  Probe *probes;
  size_t count;
  Buffer plain; /* a line without its escapes, and then its copy in valid UTF-8 */
} Scan;

/* Both errors are 0 if the whole source was scanned. */
typedef struct {
  int system_error; /* an errno value */
  int regex_error;
  size_t probe; /* the index of the probe that had the regex error, on `line` */
  int64_t line;
} ScanOutcome;

/* Returns false if memory ran out. The probes start as all zeros. */
bool scan_open(Scan *scan, size_t count);

/* Call this once the probes are filled in. Returns false if memory ran out. */
bool scan_prepare(Scan *scan);

/* The probes keep a pointer to the source's name, so it must outlive them. */
ScanOutcome scan_source(Scan *scan, Source source);

void scan_close(Scan *scan);

#endif
