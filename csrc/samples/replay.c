#include "samples/replay.h"

#include "samples/cutter.h"

/* A `submit` needs no check by its shape if it has only `event`, `jobs`, `name` and `time`. */
enum { MEMBERS_OF_BARE_SUBMIT = 4 };

static ReplayTrial *trial_with_id(const Replay *replay, int64_t id) {
  bool is_known = id >= 1 && id <= ITEM_COUNT(replay->trials, ReplayTrial);
  return is_known ? &ITEMS(replay->trials, ReplayTrial)[id - 1] : NULL;
}

const ReplayTrial *replay_routine(const Replay *replay, int64_t id) {
  const ReplayTrial *trial = trial_with_id(replay, id);
  return trial != NULL && trial->stage == ROUTINE ? trial : NULL;
}

static uint32_t id_of(const Replay *replay, const ReplayTrial *trial) {
  return (uint32_t)(trial - ITEMS(replay->trials, ReplayTrial)) + 1;
}

/* Reads the id of a trial that has been declared. Returns NULL for a build or a warm-up. */
static ReplayTrial *take_trial(const Replay *replay, JsonReader *reader) {
  if (*reader->at == '"') {
    skip_value(reader);
    return NULL;
  }
  int64_t id = 0;
  ReplayTrial *trial = take_integer(reader, 1, INT64_MAX, &id) ? trial_with_id(replay, id) : NULL;
  if (trial != NULL && trial->stage != UNDECLARED)
    return trial;
  json_fail(reader, "no such trial");
  return NULL;
}

static void mark_unusual(ReplayTrial *trial) {
  if (trial != NULL)
    trial->stage = UNUSUAL;
}

/* Returns false unless the trial waits for a build or a warm-up that has been declared. */
static bool take_after(lua_State *L, Replay *replay, JsonReader *reader, uint32_t *after) {
  Span id;
  if (*reader->at != '"') {
    mark_unusual(take_trial(replay, reader));
    return false;
  }
  uint32_t declared = replay->text_ids.count;
  *after = take_unescaped(reader, &id) ? columns_intern(L, &replay->text_ids, id) + 1 : 0;
  return *after > declared ? json_fail(reader, "no such trial") : *after > 0;
}

/* A row is `[id, point, repetition, after]`. */
static void declare_row(lua_State *L, Replay *replay, JsonReader *reader) {
  Items row = items_open(reader, '[');
  int64_t id = 0, point = 0, repetition = 0;
  uint32_t after = 0;
  Span text_id = {0};
  if (!items_next(&row) ||
      !(*reader->at == '"' ? take_unescaped(reader, &text_id)
                           : take_integer(reader, 1, replay->most_trials, &id)))
    json_fail(reader, "not an id");
  bool is_usual = true;
  int place = 1;
  for (; items_next(&row); place++) {
    if (place == 1)
      is_usual = take_integer(reader, 1, INT32_MAX, &point);
    else if (place == 2)
      is_usual = take_integer(reader, 1, INT32_MAX, &repetition) && is_usual;
    else
      is_usual = take_after(L, replay, reader, &after) && is_usual && place == 3;
  }
  if (reader->problem != NULL)
    return;
  if (id == 0) {
    columns_intern(L, &replay->text_ids, text_id);
    return;
  }
  while (trial_with_id(replay, id) == NULL)
    columns_append(L, &replay->trials, sizeof(ReplayTrial));
  ReplayTrial *trial = trial_with_id(replay, id);
  trial->stage = is_usual && place >= 3 && trial->stage == UNDECLARED ? DECLARED : UNUSUAL;
  trial->point = (uint32_t)point;
  trial->repetition = (int32_t)repetition;
  trial->after = after;
}

static void submit_job(lua_State *L, Replay *replay, JsonReader *reader, ReplayJob job) {
  uint32_t position = 0;
  for (Items ids = items_open(reader, '['); items_next(&ids); position++) {
    ReplayTrial *trial = take_trial(replay, reader);
    if (trial != NULL && trial->stage == DECLARED) {
      trial->stage = SUBMITTED;
      trial->job = ITEM_COUNT(replay->jobs, ReplayJob) + 1;
      trial->position = position;
    } else {
      mark_unusual(trial);
      job.has_unusual = true;
    }
  }
  if (position == 0)
    json_fail(reader, "an empty job");
  *(ReplayJob *)columns_append(L, &replay->jobs, sizeof job) = job;
}

/* Returns false if the name is new although it should not be, or the other way round. */
static bool find_submission(lua_State *L, Replay *replay, Span name, bool is_new, uint32_t *found) {
  uint32_t count = replay->names.count;
  *found = name.at != NULL ? columns_intern(L, &replay->names, name) : 0;
  return name.at != NULL && (*found == count) == is_new;
}

static bool submit(lua_State *L, Replay *replay, const Event *event, JsonReader *reader,
                   ReplayLine *line) {
  ReplayJob job = {0};
  if (!find_submission(L, replay, event->name, true, &job.submission))
    return false;
  for (Items jobs = items_open(reader, '['); items_next(&jobs); job.element++)
    submit_job(L, replay, reader, job);
  ReplaySubmission *submission = columns_append(L, &replay->submissions, sizeof *submission);
  submission->is_kept =
      replay->is_priced || event->members != MEMBERS_OF_BARE_SUBMIT || !event->has_time;
  line->kind = LINE_OF_SUBMISSION;
  line->owner = job.submission;
  return job.element > 0;
}

static bool withdraw(lua_State *L, Replay *replay, const Event *event) {
  uint32_t submission = 0;
  if (!find_submission(L, replay, event->name, false, &submission))
    return false;
  ITEMS(replay->submissions, ReplaySubmission)[submission].is_withdrawn = true;
  return true;
}

static void pass(lua_State *L, Replay *replay, const Event *event, ReplayTrial *trial,
                 uint32_t first_value) {
  trial->stage = ROUTINE;
  trial->verdict = columns_intern(L, &replay->events, event->rest);
  trial->seconds = event->seconds;
  trial->peak_memory_bytes = event->peak_memory_bytes;
  trial->first_value = first_value;
  trial->value_count = ITEM_COUNT(replay->store.values, TableValue) - first_value;
  if (event->has_job)
    trial->job_id = columns_add_text(L, &replay->job_ids, event->job);
}

static void settle_attempt(lua_State *L, Replay *replay, const Event *event, ReplayTrial *trial,
                           uint32_t first_value) {
  bool is_verdict = span_is(event->kind, "verdict");
  bool is_usual = event->is_first_attempt && !event->is_odd;
  if (is_usual && is_verdict && trial->stage == SUBMITTED && event->has_passed && event->counts) {
    pass(L, replay, event, trial, first_value);
    return;
  }
  if (is_usual && !is_verdict && trial->stage == ROUTINE && trial->usage == 0 && event->has_peak &&
      !event->has_seconds && !event->has_metrics) {
    trial->usage = columns_intern(L, &replay->events, event->rest) + 1;
    trial->peak_memory_bytes = event->peak_memory_bytes;
  } else {
    trial->stage = UNUSUAL;
  }
  replay->store.values.length = first_value * sizeof(TableValue);
}

/* Takes an event whose member `trials` is a list. */
static bool name_trials(lua_State *L, Replay *replay, Span kind, JsonReader *reader) {
  bool is_declaration = span_is(kind, "declare"), changes = span_is_listed(kind, "stop reopen");
  for (Items items = items_open(reader, '['); items_next(&items);) {
    if (is_declaration) {
      declare_row(L, replay, reader);
    } else {
      ReplayTrial *trial = take_trial(replay, reader);
      mark_unusual(changes ? trial : NULL);
    }
  }
  return is_declaration || changes || span_is_listed(kind, "missed gone completing");
}

bool replay_line(lua_State *L, Replay *replay, Span text, int64_t offset) {
  uint32_t first_value = ITEM_COUNT(replay->store.values, TableValue);
  ReplayLine line = {.offset = offset, .length = (uint32_t)span_length(text)};
  JsonReader reader = {.end = text.end};
  Event event;
  if (!event_read(L, text, &replay->store, &event))
    return false;
  bool is_known = true;
  if (event.trial != NULL && (span_is(event.kind, "verdict") || span_is(event.kind, "usage"))) {
    reader.at = event.trial;
    ReplayTrial *trial = take_trial(replay, &reader);
    if (trial != NULL) {
      settle_attempt(L, replay, &event, trial, first_value);
      line.kind = LINE_OF_TRIAL;
      line.owner = id_of(replay, trial);
    }
  } else if (event.jobs != NULL && span_is(event.kind, "submit")) {
    reader.at = event.jobs;
    line.list = (uint32_t)(reader.at - text.at);
    is_known = submit(L, replay, &event, &reader, &line);
  } else if (event.trials != NULL) {
    reader.at = event.trials;
    line.list = (uint32_t)(reader.at - text.at);
    line.kind = LINE_WITH_LIST;
    is_known = name_trials(L, replay, event.kind, &reader);
  } else if (span_is(event.kind, "withdraw")) {
    is_known = withdraw(L, replay, &event);
  } else {
    is_known = span_is_listed(event.kind, "member accept charge budget");
  }
  *(ReplayLine *)columns_append(L, &replay->lines, sizeof line) = line;
  return is_known && reader.problem == NULL;
}

uint32_t replay_settle(Replay *replay) {
  ReplayTrial *trials = ITEMS(replay->trials, ReplayTrial);
  ReplayJob *jobs = ITEMS(replay->jobs, ReplayJob);
  ReplaySubmission *submissions = ITEMS(replay->submissions, ReplaySubmission);
  uint32_t trial_count = ITEM_COUNT(replay->trials, ReplayTrial), dropped = 0;
  for (uint32_t i = 0; i < trial_count; i++) {
    ReplayJob *job = trials[i].job > 0 ? &jobs[trials[i].job - 1] : NULL;
    if (job != NULL && (trials[i].stage != ROUTINE || submissions[job->submission].is_withdrawn)) {
      trials[i].stage = UNUSUAL;
      job->has_unusual = true;
    }
  }
  for (uint32_t i = 0; replay->is_priced && i < trial_count; i++) {
    if (trials[i].stage == ROUTINE && jobs[trials[i].job - 1].has_unusual)
      trials[i].stage = UNUSUAL;
  }
  for (uint32_t i = 0; i < ITEM_COUNT(replay->jobs, ReplayJob); i++) {
    if (jobs[i].has_unusual)
      submissions[jobs[i].submission].is_kept = true;
  }
  for (uint32_t i = 0; i < ITEM_COUNT(replay->submissions, ReplaySubmission); i++)
    dropped += !submissions[i].is_kept;
  return dropped;
}

bool replay_keeps(const Replay *replay, const ReplayLine *line) {
  if (line->kind == LINE_OF_SUBMISSION)
    return ITEMS(replay->submissions, ReplaySubmission)[line->owner].is_kept;
  return line->kind != LINE_OF_TRIAL || replay_routine(replay, line->owner) == NULL;
}

/* An item is an id, or a row that starts with one. */
static bool is_routine_item(const Replay *replay, JsonReader reader) {
  int64_t id = 0;
  json_take(&reader, '[');
  json_peek(&reader);
  return take_integer(&reader, 1, INT64_MAX, &id) && replay_routine(replay, id) != NULL;
}

/* A job stays even if nothing is left in it, since charges name jobs by their places. */
static uint32_t filter_list(const Replay *replay, JsonReader *reader, bool has_jobs, Buffer *out) {
  uint32_t routine = 0, kept = 0;
  buffer_add_char(out, '[');
  for (Items items = items_open(reader, '['); items_next(&items);) {
    const char *start = reader->at;
    bool is_routine = !has_jobs && is_routine_item(replay, *reader);
    routine += is_routine;
    if (!is_routine && kept++ > 0)
      buffer_add_char(out, ',');
    if (has_jobs)
      routine += filter_list(replay, reader, false, out);
    else
      skip_value(reader);
    if (!has_jobs && !is_routine)
      buffer_add_span(out, (Span){start, reader->at});
  }
  buffer_add_char(out, ']');
  return routine;
}

uint32_t replay_filter(const Replay *replay, const ReplayLine *line, Span text, Buffer *out) {
  JsonReader reader = {.at = text.at + line->list, .end = text.end};
  uint32_t routine = 0;
  buffer_add_span(out, (Span){text.at, reader.at});
  if (line->list > 0)
    routine = filter_list(replay, &reader, line->kind == LINE_OF_SUBMISSION, out);
  buffer_add_span(out, (Span){reader.at, text.end});
  return routine;
}

void replay_free(Replay *replay) {
  Buffer *buffers[] = {&replay->store.values, &replay->store.event, &replay->store.metric,
                       &replay->trials,       &replay->jobs,        &replay->submissions,
                       &replay->lines,        &replay->job_ids};
  for (size_t i = 0; i < sizeof buffers / sizeof(Buffer *); i++)
    buffer_free(buffers[i]);
  texts_free(&replay->store.metrics);
  texts_free(&replay->events);
  texts_free(&replay->text_ids);
  texts_free(&replay->names);
}
