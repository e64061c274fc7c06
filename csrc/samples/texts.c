#include "samples/texts.h"

#include <stdlib.h>

#include "accounts/map.h"

enum { FIRST_SLOT_COUNT = 64 };

Span texts_get(const Texts *texts, uint32_t number) {
  const uint32_t *ends = (const uint32_t *)texts->ends.data;
  return (Span){texts->bytes.data + (number > 0 ? ends[number - 1] : 0),
                texts->bytes.data + ends[number]};
}

static TextSlot *free_slot(TextSlot *slots, size_t slot_count, uint32_t hash) {
  size_t place = hash & (slot_count - 1);
  while (slots[place].entry != 0)
    place = (place + 1) & (slot_count - 1);
  return &slots[place];
}

static bool grow(Texts *texts) {
  size_t slot_count = texts->slot_count == 0 ? FIRST_SLOT_COUNT : 2 * texts->slot_count;
  TextSlot *slots = calloc(slot_count, sizeof *slots);
  if (slots == NULL)
    return false;
  for (size_t i = 0; i < texts->slot_count; i++) {
    if (texts->slots[i].entry != 0)
      *free_slot(slots, slot_count, texts->slots[i].hash) = texts->slots[i];
  }
  free(texts->slots);
  texts->slots = slots;
  texts->slot_count = slot_count;
  return true;
}

/* Returns one more than the text's number, or 0 if there is no room for it. */
static uint32_t find_or_add(Texts *texts, Span text) {
  if (2 * (size_t)texts->count >= texts->slot_count && !grow(texts))
    return 0;
  uint32_t hash = (uint32_t)map_hash(text);
  size_t mask = texts->slot_count - 1, place = hash & mask;
  for (; texts->slots[place].entry != 0; place = (place + 1) & mask) {
    TextSlot slot = texts->slots[place];
    if (slot.hash == hash && span_equals(texts_get(texts, slot.entry - 1), text))
      return slot.entry;
  }
  if (span_length(text) >= UINT32_MAX - texts->bytes.length)
    return 0;
  buffer_add_span(&texts->bytes, text);
  uint32_t end = (uint32_t)texts->bytes.length;
  buffer_add(&texts->ends, &end, sizeof end);
  if (texts->bytes.failed || texts->ends.failed)
    return 0;
  texts->slots[place] = (TextSlot){hash, ++texts->count};
  return texts->count;
}

uint32_t texts_add(Texts *texts, Span text) {
  bool is_next = texts->next < texts->count && span_equals(texts_get(texts, texts->next), text);
  texts->next = is_next ? texts->next + 1 : find_or_add(texts, text);
  return texts->next > 0 ? texts->next - 1 : TEXTS_FULL;
}

void texts_seal(Texts *texts) {
  free(texts->slots);
  texts->slots = NULL;
  texts->slot_count = 0;
}

void texts_free(Texts *texts) {
  buffer_free(&texts->bytes);
  buffer_free(&texts->ends);
  free(texts->slots);
  *texts = (Texts){0};
}
