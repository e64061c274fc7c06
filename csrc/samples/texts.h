/* Numbers distinct texts from 0, in the order in which they first come. It keeps each text once,
   with 20 to 36 bytes beside it, since a run can have a million of them. */
#ifndef TIDEMARK_SAMPLES_TEXTS_H
#define TIDEMARK_SAMPLES_TEXTS_H

#include <stdint.h>

#include "base/span.h"

typedef struct {
  uint32_t hash;
  uint32_t entry; /* one more than a text's number; 0 is free */
} TextSlot;

/* All zeros is an empty set. */
typedef struct {
  Buffer bytes;
  Buffer ends; /* a uint32_t for each text */
  TextSlot *slots;
  size_t slot_count;
  uint32_t count;
  uint32_t next; /* follows the last one asked for; each trial has its metrics in the same order */
} Texts;

#define TEXTS_FULL UINT32_MAX

/* Returns the text's number, which is the old `count` if it is new. Returns TEXTS_FULL if memory
   ran out, or if the texts would have more than 4 GiB. */
uint32_t texts_add(Texts *texts, Span text);

/* The span is valid until the next `texts_add`. */
Span texts_get(const Texts *texts, uint32_t number);

/* Frees what `texts_add` needs, which must not be called again. */
void texts_seal(Texts *texts);

void texts_free(Texts *texts);

#endif
