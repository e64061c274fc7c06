/* Reads the lines that job/runtime/sampler.sh writes on one node:

     from|to|end UPTIME CLOCK
     SOURCE UPTIME CLOCK UPTIME CLOCK EXIT_CODE CSV

   The second is one call of a tool, with the times before and after it. Its CSV has tabs in place
   of newlines. Other lines are ignored. */
#ifndef TIDEMARK_TELEMETRY_RECORD_H
#define TIDEMARK_TELEMETRY_RECORD_H

#include "base/span.h"

typedef enum { SOURCE_NVIDIA, SOURCE_AMD, SOURCE_CRAY, SOURCE_RAPL, SOURCE_COUNT } Source;

extern const char *const source_names[SOURCE_COUNT];

typedef struct {
  Span word;
  Source source; /* SOURCE_COUNT for a mark */
  double began, ended;
  int64_t exit_code;
  Span csv;
} Record;

/* Start with the text in `rest`, and zeros. */
typedef struct {
  Span rest;
  double offset; /* of the time of day from the uptime */
} RecordReader;

/* Returns false at the end. A line that is damaged, or cut off, is skipped. */
bool record_next(RecordReader *reader, Record *record);

/* What one row says of a device. A number that it lacks is NAN. */
typedef struct {
  Span index, uuid;
  double watts;
  double counter, range, startup;
  double is_hot;      /* 0 or 1 */
  double hot_seconds; /* since the driver was loaded */
  double hot_count;   /* grows while it is hot, in no known unit */
} Row;

enum { ROW_MOST_COLUMNS = 512 };

typedef struct {
  Span rest;
  size_t count;
  unsigned char meanings[ROW_MOST_COLUMNS];
} RowReader;

/* Finds the header, which may follow a preamble. Returns false if there is none. */
bool rows_open(RowReader *reader, Span csv);

bool rows_next(RowReader *reader, Row *row);

#endif
