#include "samples/event.h"

#include "samples/cutter.h"

/* These are narrower than what the shapes allow, so that a number within them needs no check. */
static const double MOST_SECONDS = 1e11;

typedef struct {
  lua_State *L;
  EventStore *store;
  Event *event;
  JsonReader *reader;
  Cutter cutter;
} Parser;

static bool take_seconds(JsonReader *reader, Number *seconds) {
  return take_number(reader, seconds) && number_value(seconds) >= 0 &&
         number_value(seconds) <= MOST_SECONDS;
}

static void read_metric(Parser *parser) {
  static const Span wanted[] = {WANTED("value"), {0}};
  JsonReader *reader = parser->reader;
  Cutter cutter = cutter_start(reader, &parser->store->metric);
  Number number = {0};
  bool has_value = false;
  int found = 0;
  for (Items items = items_open(reader, '{'); items_next_member(&items, wanted, &found);) {
    const char *start = reader->at;
    if (found == OTHER_NAME) {
      skip_value(reader);
    } else {
      has_value = take_number(reader, &number);
      cutter_replace(&cutter, start, "0");
    }
  }
  parser->event->is_odd = parser->event->is_odd || !has_value;
  Span rest = cutter_end(&cutter);
  binding_check_memory(parser->L, cutter.out);
  uint32_t metric = columns_intern(parser->L, &parser->store->metrics, rest);
  *(TableValue *)columns_append(parser->L, &parser->store->values, sizeof(TableValue)) =
      columns_value(metric, number);
}

static bool read_metrics(Parser *parser) {
  if (*parser->reader->at != '[') {
    skip_value(parser->reader);
    return false;
  }
  for (Items items = items_open(parser->reader, '['); items_next(&items);)
    read_metric(parser);
  return true;
}

static bool take_numbers_by_name(JsonReader *reader) {
  static const Span nothing[] = {{0}};
  bool are_numbers = true;
  Number number;
  int found = 0;
  for (Items items = items_open(reader, '{'); items_next_member(&items, nothing, &found);)
    are_numbers = take_number(reader, &number) && are_numbers;
  return are_numbers;
}

/* Returns `is_usual`. */
static bool cut(Parser *parser, const char *start, bool is_usual, const char *replacement) {
  cutter_replace(&parser->cutter, start, replacement);
  parser->event->is_odd = parser->event->is_odd || !is_usual;
  return is_usual;
}

/* A writer's `false` stands for an absent member, so it stays in the rest. */
static bool is_false(const JsonReader *reader) {
  return *reader->at == 'f';
}

static void read_detail(Parser *parser) {
  enum { METRICS, SECONDS, PEAK };
  static const Span wanted[] = {
      WANTED("metrics"), WANTED("seconds"), WANTED("peak_memory_bytes"), {0}};
  JsonReader *reader = parser->reader;
  Event *event = parser->event;
  int found = 0;
  for (Items items = items_open(reader, '{'); items_next_member(&items, wanted, &found);) {
    const char *start = reader->at;
    if (found == OTHER_NAME || is_false(reader))
      skip_value(reader);
    else if (found == METRICS)
      event->has_metrics = cut(parser, start, read_metrics(parser), "[]");
    else if (found == SECONDS)
      event->has_seconds = cut(parser, start, take_seconds(reader, &event->seconds), "0");
    else
      event->has_peak =
          cut(parser, start, take_integer(reader, 0, INT64_MAX, &event->peak_memory_bytes), "0");
  }
}

enum { COUNTS, DETAIL, KIND, JOB, SERIAL, STATUS, TRIAL, JOBS, NAME, TIME, TRIALS, WATCHED };

static const Span MEMBERS[] = {WANTED("counts"),
                               WANTED("detail"),
                               WANTED("event"),
                               WANTED("job"),
                               WANTED("serial"),
                               WANTED("status"),
                               WANTED("trial"),
                               WANTED("jobs"),
                               WANTED("name"),
                               WANTED("time"),
                               WANTED("trials"),
                               WANTED("watched"),
                               {0}};

static void read_member(Parser *parser, int member) {
  JsonReader *reader = parser->reader;
  Event *event = parser->event;
  const char *start = reader->at;
  Span text = {0};
  Number number;
  int64_t serial = 0;
  if (member == DETAIL && *start == '{') {
    read_detail(parser);
  } else if (member == JOB && !is_false(reader)) {
    event->has_job = cut(parser, start, take_unescaped(reader, &event->job), "\"\"");
  } else if (member == WATCHED && *start == '{') {
    cut(parser, start, take_numbers_by_name(reader), "{}");
  } else if (member == KIND || member == NAME) {
    if (take_unescaped(reader, &text))
      *(member == KIND ? &event->kind : &event->name) = text;
  } else if (member == STATUS) {
    event->has_passed = take_unescaped(reader, &text) && span_is(text, "passed");
  } else if (member == SERIAL) {
    event->is_first_attempt = take_integer(reader, 1, 1, &serial);
  } else if (member == TIME) {
    event->has_time = take_seconds(reader, &number);
  } else {
    skip_value(reader);
  }
  if (member == TRIAL) {
    event->trial = start;
    cutter_replace(&parser->cutter, start, "1");
  }
  event->counts = member == COUNTS ? *start == 't' : event->counts;
  event->jobs = member == JOBS ? start : event->jobs;
  event->trials = member == TRIALS ? start : event->trials;
}

bool event_read(lua_State *L, Span line, EventStore *store, Event *event) {
  JsonReader reader = {.at = line.at, .end = line.end};
  Parser parser = {L, store, event, &reader, cutter_start(&reader, &store->event)};
  *event = (Event){0};
  int found = 0;
  for (Items items = items_open(&reader, '{'); items_next_member(&items, MEMBERS, &found);) {
    read_member(&parser, found);
    event->members++;
  }
  if (reader.problem != NULL)
    return false;
  event->rest = cutter_end(&parser.cutter);
  binding_check_memory(L, &store->event);
  json_peek(&reader);
  return reader.at == reader.end && event->kind.at != NULL;
}
