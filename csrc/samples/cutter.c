#include "samples/cutter.h"

enum { DEEPEST = 100 };

static const char UNUSUAL[] = "unusual";

Items items_open(JsonReader *reader, char opener) {
  if (!json_take(reader, opener))
    json_fail(reader, UNUSUAL);
  return (Items){.reader = reader, .closer = opener == '[' ? ']' : '}'};
}

bool items_next(Items *items) {
  JsonReader *reader = items->reader;
  if (reader->problem != NULL || json_take(reader, items->closer))
    return false;
  if (items->has_begun && !json_take(reader, ','))
    return json_fail(reader, UNUSUAL);
  items->has_begun = true;
  json_peek(reader);
  return true;
}

static bool next_name(Items *items, JsonString *name) {
  JsonReader *reader = items->reader;
  if (!items_next(items))
    return false;
  if (*reader->at != '"' || !json_read_string(reader, name) || !json_take(reader, ':'))
    return json_fail(reader, UNUSUAL);
  json_peek(reader);
  return true;
}

bool items_next_member(Items *items, const Span *wanted, int *found) {
  JsonString name = {0};
  if (!next_name(items, &name))
    return false;
  if (name.escaped)
    return json_fail(items->reader, UNUSUAL);
  for (*found = 0; wanted[*found].at != NULL; ++*found) {
    if (span_equals(wanted[*found], span_sized(name.text, name.length))) {
      uint32_t before = items->seen;
      items->seen |= UINT32_C(1) << *found;
      return items->seen != before || json_fail(items->reader, UNUSUAL);
    }
  }
  *found = OTHER_NAME;
  return true;
}

static void skip_at_depth(JsonReader *reader, int depth) {
  JsonString string;
  Number number;
  char first = json_peek(reader);
  if (first == '"') {
    json_read_string(reader, &string);
  } else if (first == '-' || is_digit(first)) {
    json_read_number(reader, &number);
  } else if (first != '[' && first != '{') {
    json_read_word(reader, first == 't' ? "true" : first == 'f' ? "false" : "null");
  } else if (depth == DEEPEST) {
    json_fail(reader, UNUSUAL);
  } else {
    Items items = items_open(reader, first);
    while (first == '[' ? items_next(&items) : next_name(&items, &string))
      skip_at_depth(reader, depth + 1);
  }
}

void skip_value(JsonReader *reader) {
  skip_at_depth(reader, 0);
}

bool take_number(JsonReader *reader, Number *number) {
  if (*reader->at == '-' || is_digit(*reader->at))
    return json_read_number(reader, number);
  skip_value(reader);
  return false;
}

bool take_integer(JsonReader *reader, int64_t least, int64_t most, int64_t *integer) {
  Number number;
  if (!take_number(reader, &number) || !number.is_integer)
    return false;
  *integer = number.integer;
  return *integer >= least && *integer <= most;
}

bool take_unescaped(JsonReader *reader, Span *text) {
  JsonString string;
  if (*reader->at != '"') {
    skip_value(reader);
    return false;
  }
  if (!json_read_string(reader, &string))
    return false;
  *text = span_sized(string.text, string.length);
  return !string.escaped;
}

Cutter cutter_start(JsonReader *reader, Buffer *out) {
  out->length = 0;
  return (Cutter){reader, reader->at, out};
}

void cutter_replace(Cutter *cutter, const char *start, const char *replacement) {
  buffer_add_span(cutter->out, (Span){cutter->copied, start});
  buffer_add_text(cutter->out, replacement);
  cutter->copied = cutter->reader->at;
}

Span cutter_end(Cutter *cutter) {
  cutter_replace(cutter, cutter->reader->at, "");
  return span_of_buffer(cutter->out);
}
