/* Expands and compresses host lists such as `n[01-03],gpu7`. */
#ifndef TIDEMARK_SLURM_HOSTLIST_H
#define TIDEMARK_SLURM_HOSTLIST_H

#include "base/buffer.h"
#include "base/span.h"

/* Adds each host to `names`, with a comma after it. */
Fault hostlist_expand(Span text, Buffer *names);

/* Returns true if a host list can hold this name. */
bool hostlist_accepts(Span name);

void hostlist_compress(const Span *hosts, size_t count, Buffer *text);

#endif
