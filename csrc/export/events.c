#include "export/events.h"

#include <string.h>

typedef enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 } WireType;

/* The numbers of the fields in TensorBoard's messages, each named after its message. */
enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_NUMBER = 2, VALUE_TENSOR = 8, VALUE_METADATA = 9 };
enum { TENSOR_TYPE = 1, TENSOR_STRING = 8 };
enum { METADATA_PLUGIN = 1 };
enum { PLUGIN_NAME = 1 };

enum { TYPE_STRING = 7 };

static void add_little_endian(Buffer *out, uint64_t bits, size_t size) {
  for (size_t i = 0; i < size; i++)
    buffer_add_char(out, (char)(bits >> (8 * i)));
}

static void add_varint(Buffer *out, uint64_t number) {
  for (; number > 0x7F; number >>= 7)
    buffer_add_char(out, (char)(number | 0x80));
  buffer_add_char(out, (char)number);
}

static void add_key(Buffer *out, unsigned field, WireType type) {
  add_varint(out, field << 3 | type);
}

static void add_bytes(Buffer *out, unsigned field, Span bytes) {
  add_key(out, field, BYTES);
  add_varint(out, span_length(bytes));
  buffer_add_span(out, bytes);
}

/* Frees `message`. */
static void add_message(Buffer *out, unsigned field, Buffer *message) {
  add_bytes(out, field, span_of_buffer(message));
  out->failed |= message->failed;
  buffer_free(message);
}

/* The checksum is CRC-32C, rotated and offset as the format demands. */
static void add_with_checksum(Buffer *out, Span bytes) {
  uint32_t crc = UINT32_MAX;
  for (const char *at = bytes.at; at < bytes.end; at++) {
    crc ^= (unsigned char)*at;
    for (int bit = 0; bit < 8; bit++)
      crc = crc >> 1 ^ (crc & 1) * UINT32_C(0x82F63B78);
  }
  crc = ~crc;
  buffer_add_span(out, bytes);
  add_little_endian(out, (crc >> 15 | crc << 17) + UINT32_C(0xA282EAD8), sizeof crc);
}

/* Frees `event`. */
static void add_record(Buffer *out, Buffer *event) {
  Buffer length = {0};
  add_little_endian(&length, event->length, sizeof(uint64_t));
  add_with_checksum(out, span_of_buffer(&length));
  add_with_checksum(out, span_of_buffer(event));
  out->failed |= length.failed || event->failed;
  buffer_free(&length);
  buffer_free(event);
}

static Buffer new_event(double time) {
  Buffer event = {0};
  uint64_t bits = 0;
  memcpy(&bits, &time, sizeof bits);
  add_key(&event, EVENT_WALL_TIME, FIXED64);
  add_little_endian(&event, bits, sizeof bits);
  return event;
}

void events_write_header(Buffer *out, double time) {
  Buffer event = new_event(time);
  add_bytes(&event, EVENT_FILE_VERSION, span_of("brain.Event:2"));
  add_record(out, &event);
}

/* Frees `value`. */
static void add_summary(Buffer *out, double time, Buffer *value, uint64_t step) {
  Buffer summary = {0}, event = new_event(time);
  add_message(&summary, SUMMARY_VALUE, value);
  add_key(&event, EVENT_STEP, VARINT);
  add_varint(&event, step);
  add_message(&event, EVENT_SUMMARY, &summary);
  add_record(out, &event);
}

void events_write_scalar(Buffer *out, double time, Scalar scalar) {
  Buffer value = {0};
  uint32_t bits = 0;
  memcpy(&bits, &scalar.value, sizeof bits);
  add_bytes(&value, VALUE_TAG, scalar.tag);
  add_key(&value, VALUE_NUMBER, FIXED32);
  add_little_endian(&value, bits, sizeof bits);
  add_summary(out, time, &value, scalar.step);
}

void events_write_text(Buffer *out, double time, Span tag, Span text) {
  Buffer value = {0}, tensor = {0}, metadata = {0}, plugin = {0};
  add_key(&tensor, TENSOR_TYPE, VARINT);
  add_varint(&tensor, TYPE_STRING);
  add_bytes(&tensor, TENSOR_STRING, text);
  add_bytes(&plugin, PLUGIN_NAME, span_of("text"));
  add_message(&metadata, METADATA_PLUGIN, &plugin);
  add_bytes(&value, VALUE_TAG, tag);
  add_message(&value, VALUE_TENSOR, &tensor);
  add_message(&value, VALUE_METADATA, &metadata);
  add_summary(out, time, &value, 0);
}
