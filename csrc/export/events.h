/* Writes TensorBoard's event files: checksummed records, each an Event as a protocol buffer. */
#ifndef TIDEMARK_EXPORT_EVENTS_H
#define TIDEMARK_EXPORT_EVENTS_H

#include <stdint.h>

#include "base/span.h"

typedef struct {
  Span tag;
  uint64_t step;
  float value;
} Scalar;

/* Writes the record that every file starts with. */
void events_write_header(Buffer *out, double time);

void events_write_scalar(Buffer *out, double time, Scalar scalar);

/* Writes a text in Markdown, at step 0. */
void events_write_text(Buffer *out, double time, Span tag, Span text);

#endif
