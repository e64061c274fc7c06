#include "accounts/job_run.h"

#include <math.h>

#include "slurm/quantity.h"
#include "slurm/unset.h"

/* When daylight saving time ends, an hour repeats, so a local time can be wrong by this much. */
enum { CLOCK_CHANGE = 3600 };

/* This is ten years. A larger number must have come from another column. */
enum { LONGEST_RUN = 315360000 };

static bool is_absent(Span cell) {
  return span_is_empty(cell) || (!is_digit(*cell.at) && slurm_is_unset(cell));
}

static Fault read_id(const Row *row, JobRun *run, bool *is_step) {
  Span id = row->cells[COLUMN_JOB];
  int64_t number = 0, component = 0;
  run->component = run->job = id;
  if (!span_take_integer(&id, &number)) {
    bool is_header = span_is_any_case(id, "JOBID") || span_is_any_case(id, "JOBIDRAW");
    return is_header ? "it is a second header; a job that is in both dumps would count twice"
                     : "its JobID is not a job's id";
  }
  if (span_is_empty(id) || span_take(&id, "_["))
    return NULL;
  if (span_take(&id, "_") && !span_take_integer(&id, &number))
    return "its JobID is not a job's id";
  run->job.end = id.at;
  if (span_take(&id, "+") && !span_take_integer(&id, &component))
    return "its JobID is not a job's id";
  run->is_later_component = component > 0;
  /* A dot marks a step only if the row has no partition, since a spreadsheet can turn a job's id
     into 1.2E+07. */
  *is_step = span_take(&id, ".") && span_is_empty(row->cells[COLUMN_PARTITION]);
  return *is_step || id.at == row->cells[COLUMN_JOB].end ? NULL : "its JobID is not a job's id";
}

/* Sets `seconds` to -1 if the dump has neither ElapsedRaw nor Elapsed. */
static Fault read_seconds(const Row *row, const Layout *layout, int64_t *seconds) {
  Span raw = row->cells[COLUMN_SECONDS];
  double elapsed = 0;
  *seconds = -1;
  if (layout->positions[COLUMN_SECONDS] != 0) {
    if (!span_take_integer(&raw, seconds) || !span_is_empty(raw) || *seconds > LONGEST_RUN)
      return "its ElapsedRaw is not a number of seconds";
  } else if (layout->positions[COLUMN_ELAPSED] != 0) {
    Span written = row->cells[COLUMN_ELAPSED];
    bool is_time = span_contains(written, ":") && quantity_duration(written, &elapsed) == NULL;
    if (!is_time || elapsed > LONGEST_RUN)
      return "its Elapsed is not a time such as 1-02:03:04";
    *seconds = llround(elapsed);
  }
  return NULL;
}

static Fault read_times(const Row *row, const Layout *layout, ZoneCache *zone, JobRun *run) {
  if (layout->positions[COLUMN_START] == 0)
    return NULL;
  if (!timestamp_read(row->cells[COLUMN_START], zone, &run->start))
    return "its Start is not a time such as 2027-01-31T08:00:00";
  if (is_absent(row->cells[COLUMN_END])) {
    run->is_running = layout->positions[COLUMN_END] != 0;
    if (run->seconds < 0)
      return "it has not ended, and the dump has no Elapsed to say how long it had run";
  } else if (!timestamp_read(row->cells[COLUMN_END], zone, &run->end)) {
    return "its End is not a time such as 2027-01-31T08:00:00";
  } else if (run->seconds < 0 ? run->end < run->start
                              : run->end + CLOCK_CHANGE < run->start + run->seconds) {
    return "its End is too early for its Start and its elapsed time";
  } else if (run->seconds < 0) {
    run->seconds = run->end - run->start;
  }
  if (run->end < run->start + run->seconds)
    run->end = run->start + run->seconds;
  return NULL;
}

static bool may_run_again(Span state) {
  if (span_is_empty(state) || *state.at == 'C')
    return false;
  return span_is(state, "REQUEUED") || span_is(state, "NODE_FAIL") || span_is(state, "PREEMPTED") ||
         span_is(state, "RESIZING");
}

Fault job_run_read(const Row *row, const Layout *layout, ZoneCache *zone, JobRun *run) {
  bool is_step = false;
  *run = (JobRun){0};
  Fault fault = read_id(row, run, &is_step);
  if (fault != NULL || is_step)
    return fault;
  fault = read_seconds(row, layout, &run->seconds);
  if (fault != NULL)
    return fault;
  if (span_is_empty(row->cells[COLUMN_TRES]))
    return run->seconds > 0 ? "it has run, but its AllocTRES is empty" : NULL;
  bool lacks_start = layout->positions[COLUMN_START] != 0 && is_absent(row->cells[COLUMN_START]);
  if (lacks_start && run->seconds <= 0)
    return NULL;
  run->has_run = true;
  run->may_run_again = may_run_again(row->cells[COLUMN_STATE]);
  return read_times(row, layout, zone, run);
}
