/* A hash table from bytes to values of one size. */
#ifndef TIDEMARK_ACCOUNTS_MAP_H
#define TIDEMARK_ACCOUNTS_MAP_H

#include "base/buffer.h"
#include "base/span.h"

/* An empty map is all zeros, apart from `value_size`. */
typedef struct {
  size_t value_size;
  size_t count;
  size_t slot_count; /* a power of two */
  size_t *slots;     /* one more than an entry's offset; 0 is free */
  Buffer entries;
} Map;

uint64_t map_hash(Span key);

/* Returns NULL if the key is absent. The pointer is valid until the next `map_add`. */
void *map_find(const Map *map, Span key);

/* Adds a key that is absent, and returns its zeroed value, or NULL if memory ran out. */
void *map_add(Map *map, Span key);

/* Returns the next value in the order of insertion, or NULL after the last. Start the cursor at
   0. */
void *map_next(const Map *map, size_t *cursor, Span *key);

void map_clear(Map *map);

#endif
