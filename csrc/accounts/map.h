/* A hash table from bytes to values of one size. */
#ifndef TIDEMARK_ACCOUNTS_MAP_H
#define TIDEMARK_ACCOUNTS_MAP_H

#include "base/buffer.h"
#include "base/span.h"

/* Empty when all is zero but `value_size`. */
typedef struct {
  size_t value_size;
  size_t count;
  size_t slot_count; /* a power of two */
  size_t *slots;     /* one more than an entry's offset; 0 is free */
  Buffer entries;
} Map;

uint64_t map_hash(Span key);

/* NULL if there is none. A value stays where it is until the next one is added. */
void *map_find(const Map *map, Span key);

/* A zeroed value for a key that is not there yet; NULL without memory. */
void *map_add(Map *map, Span key);

/* The values in the order of their adding, from a cursor of 0; NULL after the last. */
void *map_next(const Map *map, size_t *cursor, Span *key);

void map_clear(Map *map);

#endif
