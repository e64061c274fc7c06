/* The summary of one run: the median of each of its series on each set of hosts. The texts in it
   mean something only to Lua. Its bytes are a line that names the format, the parts of a
   Summary in their order, and a checksum. */
#ifndef TIDEMARK_HISTORY_SUMMARY_H
#define TIDEMARK_HISTORY_SUMMARY_H

#include "base/span.h"

typedef enum { LIST_POINTS, LIST_METRICS, LIST_HOSTS, LIST_COUNT } SummaryList;

typedef struct {
  uint32_t of[LIST_COUNT]; /* an index into each list */
  uint32_t unused;         /* zero, so that equal summaries have equal bytes */
  double value;
} Median;

/* Each part is a text, and so is each item of a list: its length in four bytes, then its bytes. */
typedef struct {
  Span head, facts;
  Span lists[LIST_COUNT];
  Span medians;
  uint32_t counts[LIST_COUNT]; /* of the items; only `summary_read` sets them */
} Summary;

/* A text of 4 GiB or more marks the buffer as failed. */
void summary_add_text(Buffer *buffer, Span text);

bool summary_take_text(Span *rest, Span *text);

bool summary_take_median(Span *rest, Median *median);

/* The buffer must be empty. */
void summary_write(const Summary *summary, Buffer *bytes);

/* Returns false unless the bytes are a whole summary of this format, whose medians are finite and
   refer to items that exist. */
bool summary_read(Span bytes, Summary *summary);

/* The bytes must have passed `summary_read`. */
bool summary_has_its_checksum(Span bytes);

#endif
