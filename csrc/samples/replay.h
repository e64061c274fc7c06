/* Takes the routine trials out of a run's journal, so that they need no Lua tables. A trial is
   routine if it was declared, submitted once and passed, and nothing else ever happened to it but
   one `usage`. What is left of the journal is for the State, which alone knows what events mean.

   A function that returns false has met something that it is not sure of. The State must then read
   the whole journal, and will word the error if there is one. */
#ifndef TIDEMARK_SAMPLES_REPLAY_H
#define TIDEMARK_SAMPLES_REPLAY_H

#include "samples/event.h"

typedef enum { UNDECLARED, DECLARED, SUBMITTED, ROUTINE, UNUSUAL } Stage;

typedef struct {
  Number seconds;
  int64_t peak_memory_bytes;
  int32_t repetition;
  uint32_t point;    /* its place in the plan, from 1 */
  uint32_t after;    /* one more than a number in `text_ids`; 0 if it waits for nothing */
  uint32_t job;      /* one more than its place in `jobs`; 0 until it is submitted */
  uint32_t position; /* in that job */
  uint32_t verdict;  /* a number in `events` */
  uint32_t usage;    /* one more than such a number; 0 if it has none */
  uint32_t first_value, value_count;
  TableText job_id; /* in `job_ids` */
  uint8_t stage;
} ReplayTrial;

typedef struct {
  uint32_t submission, element;
  bool has_unusual;
} ReplayJob;

typedef struct {
  bool is_withdrawn;
  bool is_kept; /* its line goes to the State */
} ReplaySubmission;

typedef enum { LINE_WHOLE, LINE_OF_TRIAL, LINE_OF_SUBMISSION, LINE_WITH_LIST } LineKind;

typedef struct {
  int64_t offset;
  uint32_t length;
  uint32_t list; /* where its list of trials or jobs starts */
  uint32_t owner : 30;
  uint32_t kind : 2;
} ReplayLine;

typedef struct {
  int64_t most_trials;
  bool is_priced; /* the trials of a job share its charge, so all are routine or none is */
  EventStore store;
  Buffer trials; /* by id, from 1 */
  Buffer jobs, submissions, lines, job_ids;
  Texts events, text_ids, names;
} Replay;

/* A NUL must follow the line. */
bool replay_line(lua_State *L, Replay *replay, Span line, int64_t offset);

/* Decides which trials are routine, after the last line. Returns how many submissions the State
   will not see. */
uint32_t replay_settle(Replay *replay);

/* Returns NULL unless the trial with this id is routine. */
const ReplayTrial *replay_routine(const Replay *replay, int64_t id);

bool replay_keeps(const Replay *replay, const ReplayLine *line);

/* Writes a line that is kept, without the routine trials in its list. Returns how many of those
   there were. A NUL must follow the text. */
uint32_t replay_filter(const Replay *replay, const ReplayLine *line, Span text, Buffer *out);

void replay_free(Replay *replay);

#endif
