#include "accounts/map.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 64, WORD = sizeof(uint64_t) };

/* An entry is followed by its key and then its value, each padded to whole words. */
typedef struct {
  uint64_t hash;
  size_t key_length;
} Entry;

static size_t padded(size_t length) {
  return (length + WORD - 1) / WORD * WORD;
}

static size_t entry_size(const Map *map, size_t key_length) {
  return padded(sizeof(Entry)) + padded(map->value_size) + padded(key_length);
}

static Entry *entry_at(const Map *map, size_t offset) {
  return (Entry *)(map->entries.data + offset);
}

static char *value_of(Entry *entry) {
  return (char *)entry + padded(sizeof *entry) + padded(entry->key_length);
}

static Span key_of(const Entry *entry) {
  const char *key = (const char *)entry + padded(sizeof *entry);
  return (Span){key, key + entry->key_length};
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
  return hash ^ (hash >> 29);
}

uint64_t map_hash(Span key) {
  uint64_t hash = mix(0, span_length(key)), word = 0;
  bool is_long = span_length(key) >= WORD;
  for (; span_length(key) >= WORD; key.at += WORD) {
    memcpy(&word, key.at, WORD);
    hash = mix(hash, word);
  }
  if (is_long)
    memcpy(&word, key.end - WORD, WORD);
  for (; !is_long && key.at < key.end; key.at++)
    word = word << 8 | (unsigned char)*key.at;
  return mix(mix(hash, word), 0);
}

void *map_find(const Map *map, Span key) {
  if (map->count == 0)
    return NULL;
  uint64_t hash = map_hash(key);
  size_t mask = map->slot_count - 1;
  for (size_t slot = hash & mask; map->slots[slot] != 0; slot = (slot + 1) & mask) {
    Entry *entry = entry_at(map, map->slots[slot] - 1);
    if (entry->hash == hash && span_equals(key_of(entry), key))
      return value_of(entry);
  }
  return NULL;
}

static void insert_slot(Map *map, size_t offset) {
  size_t mask = map->slot_count - 1, slot = entry_at(map, offset)->hash & mask;
  while (map->slots[slot] != 0)
    slot = (slot + 1) & mask;
  map->slots[slot] = offset + 1;
}

static bool grow(Map *map) {
  size_t slot_count = map->slot_count == 0 ? FIRST_SLOT_COUNT : 2 * map->slot_count;
  size_t *slots = calloc(slot_count, sizeof *slots);
  if (slots == NULL)
    return false;
  free(map->slots);
  map->slots = slots;
  map->slot_count = slot_count;
  for (size_t offset = 0; offset < map->entries.length;) {
    insert_slot(map, offset);
    offset += entry_size(map, entry_at(map, offset)->key_length);
  }
  return true;
}

void *map_add(Map *map, Span key) {
  size_t size = entry_size(map, span_length(key));
  if (2 * map->count >= map->slot_count && !grow(map))
    return NULL;
  Entry *entry = (Entry *)buffer_reserve(&map->entries, size);
  if (entry == NULL)
    return NULL;
  memset(entry, 0, size);
  *entry = (Entry){map_hash(key), span_length(key)};
  memcpy((char *)entry + padded(sizeof *entry), key.at, span_length(key));
  insert_slot(map, map->entries.length);
  map->entries.length += size;
  map->count++;
  return value_of(entry);
}

void *map_next(const Map *map, size_t *cursor, Span *key) {
  if (*cursor >= map->entries.length)
    return NULL;
  Entry *entry = entry_at(map, *cursor);
  *key = key_of(entry);
  *cursor += entry_size(map, entry->key_length);
  return value_of(entry);
}

void map_clear(Map *map) {
  free(map->slots);
  buffer_free(&map->entries);
  *map = (Map){.value_size = map->value_size};
}
