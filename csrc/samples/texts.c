#include "samples/texts.h"

#include <stdlib.h>

#include "accounts/map.h"

enum { FIRST_SLOT_COUNT = 64 };

Span texts_get(const Texts *texts, uint32_t number) {
  const uint32_t *ends = (const uint32_t *)texts->ends.data;
  return (Span){texts->bytes.data + (number > 0 ? ends[number - 1] : 0),
                texts->bytes.data + ends[number]};
}

/* Returns the slot that has the text, or else the free one where it belongs. */
static uint32_t *find_slot(const Texts *texts, Span text) {
  size_t mask = texts->slot_count - 1, slot = map_hash(text) & mask;
  while (texts->slots[slot] != 0 && !span_equals(texts_get(texts, texts->slots[slot] - 1), text))
    slot = (slot + 1) & mask;
  return &texts->slots[slot];
}

static bool grow(Texts *texts) {
  size_t slot_count = texts->slot_count == 0 ? FIRST_SLOT_COUNT : 2 * texts->slot_count;
  uint32_t *slots = calloc(slot_count, sizeof *slots);
  if (slots == NULL)
    return false;
  free(texts->slots);
  texts->slots = slots;
  texts->slot_count = slot_count;
  for (uint32_t number = 0; number < texts->count; number++)
    *find_slot(texts, texts_get(texts, number)) = number + 1;
  return true;
}

uint32_t texts_add(Texts *texts, Span text) {
  if (2 * (size_t)texts->count >= texts->slot_count && !grow(texts))
    return TEXTS_FULL;
  uint32_t *slot = find_slot(texts, text);
  if (*slot != 0)
    return *slot - 1;
  if (span_length(text) >= UINT32_MAX - texts->bytes.length)
    return TEXTS_FULL;
  buffer_add_span(&texts->bytes, text);
  uint32_t end = (uint32_t)texts->bytes.length;
  buffer_add(&texts->ends, &end, sizeof end);
  if (texts->bytes.failed || texts->ends.failed)
    return TEXTS_FULL;
  *slot = ++texts->count;
  return *slot - 1;
}

void texts_free(Texts *texts) {
  buffer_free(&texts->bytes);
  buffer_free(&texts->ends);
  free(texts->slots);
  *texts = (Texts){0};
}
