#include "history/summary.h"

#include <math.h>

#include "accounts/map.h"

/* The number rises with any change in the format, or in the values that go into a summary. */
static const char MAGIC[] = "tidemark summary 1\n";

/* Numbers have the byte order of the machine. On one with another order the checksum differs, and
   the summary is made again. */
typedef uint64_t Checksum;

static bool take_bytes(Span *rest, void *bytes, size_t length) {
  if (span_length(*rest) < length)
    return false;
  memcpy(bytes, rest->at, length);
  rest->at += length;
  return true;
}

void summary_add_text(Buffer *buffer, Span text) {
  uint32_t length = (uint32_t)span_length(text);
  buffer->failed |= length != span_length(text);
  buffer_add(buffer, &length, sizeof length);
  buffer_add_span(buffer, text);
}

bool summary_take_text(Span *rest, Span *text) {
  Span after = *rest;
  uint32_t length = 0;
  if (!take_bytes(&after, &length, sizeof length) || length > span_length(after))
    return false;
  *text = span_sized(after.at, length);
  rest->at = text->end;
  return true;
}

bool summary_take_median(Span *rest, Median *median) {
  return take_bytes(rest, median, sizeof *median);
}

void summary_write(const Summary *summary, Buffer *bytes) {
  buffer_add_text(bytes, MAGIC);
  summary_add_text(bytes, summary->head);
  summary_add_text(bytes, summary->facts);
  for (size_t list = 0; list < LIST_COUNT; list++)
    summary_add_text(bytes, summary->lists[list]);
  summary_add_text(bytes, summary->medians);
  Checksum checksum = map_hash(span_of_buffer(bytes));
  buffer_add(bytes, &checksum, sizeof checksum);
}

static bool take_list(Span *rest, Span *list, uint32_t *count) {
  if (!summary_take_text(rest, list))
    return false;
  Span items = *list;
  for (Span item; summary_take_text(&items, &item);)
    (*count)++;
  return span_is_empty(items);
}

static bool has_sound_medians(const Summary *summary) {
  Span rest = summary->medians;
  bool is_sound = true;
  for (Median median; summary_take_median(&rest, &median);) {
    is_sound &= isfinite(median.value) != 0;
    for (size_t list = 0; list < LIST_COUNT; list++)
      is_sound &= median.of[list] < summary->counts[list];
  }
  return is_sound && span_is_empty(rest);
}

bool summary_read(Span bytes, Summary *summary) {
  Span rest = bytes;
  *summary = (Summary){0};
  bool is_whole = span_take(&rest, MAGIC) && summary_take_text(&rest, &summary->head) &&
                  summary_take_text(&rest, &summary->facts);
  for (size_t list = 0; list < LIST_COUNT; list++)
    is_whole = is_whole && take_list(&rest, &summary->lists[list], &summary->counts[list]);
  is_whole = is_whole && summary_take_text(&rest, &summary->medians);
  return is_whole && span_length(rest) == sizeof(Checksum) && has_sound_medians(summary);
}

bool summary_has_its_checksum(Span bytes) {
  Checksum checksum = 0;
  bytes.end -= sizeof checksum;
  memcpy(&checksum, bytes.end, sizeof checksum);
  return checksum == map_hash(bytes);
}
