/* The words that Slurm prints for a field that has no value. */
#ifndef TIDEMARK_SLURM_UNSET_H
#define TIDEMARK_SLURM_UNSET_H

#include "base/span.h"

/* Case matters: `unknown` is a node's state, and `none` may be a name. */
static inline bool slurm_is_unset(Span value) {
  static const Span words[] = {
      SPAN_LITERAL(""),     SPAN_LITERAL("(null)"),        SPAN_LITERAL("N/A"),
      SPAN_LITERAL("n/a"),  SPAN_LITERAL("n/s"),           SPAN_LITERAL("None"),
      SPAN_LITERAL("NONE"), SPAN_LITERAL("None assigned"), SPAN_LITERAL("Unknown"),
  };
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    if (span_equals(value, words[i]))
      return true;
  }
  return false;
}

#endif
