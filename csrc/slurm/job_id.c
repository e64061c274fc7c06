#include "slurm/job_id.h"

#define NOT_AN_ID "expected JOB, JOB_INDEX, JOB_[RANGES] or JOB+COMPONENT, and at most a .STEP"
#define NOT_A_RANGE "expected INDEX, LOW-HIGH or LOW-HIGH:STEP in the brackets"

static Fault take_range(Span *text, Buffer *elements) {
  int64_t low = 0;
  if (!span_take_integer(text, &low))
    return NOT_A_RANGE;
  int64_t high = low;
  int64_t step = 1;
  if (span_take(text, "-")) {
    if (!span_take_integer(text, &high))
      return NOT_A_RANGE;
    if (span_take(text, ":") && !span_take_integer(text, &step))
      return NOT_A_RANGE;
  }
  if (high < low || step == 0)
    return NOT_A_RANGE;
  if ((high - low) / step >= JOB_ID_MOST_ELEMENTS - (int64_t)(elements->length / sizeof low))
    return "it has more than 4000001 elements";
  for (int64_t index = low; index <= high; index += step)
    buffer_add(elements, &index, sizeof index);
  return NULL;
}

static Fault take_elements(Span *text, Buffer *elements) {
  int64_t number = 0;
  if (span_take_integer(text, &number)) {
    buffer_add(elements, &number, sizeof number);
    return NULL;
  }
  if (!span_take(text, "["))
    return NOT_AN_ID;
  /* sacct ends a list that it has cut off with `...`, and squeue just stops. */
  if (span_contains(*text, "...") || !span_contains(*text, "]"))
    return "its list of elements is cut off";
  do {
    Fault fault = take_range(text, elements);
    if (fault != NULL)
      return fault;
  } while (span_take(text, ","));
  if (span_take(text, "%") && !span_take_integer(text, &number))
    return "expected a number after '%'";
  return span_take(text, "]") ? NULL : NOT_A_RANGE;
}

/* A heterogeneous step is written `0+1`. A bare `+` is refused: it marks a column that was cut. */
static bool take_step(Span *text, Span *step) {
  *step = span_take_while(text, is_alphanumeric);
  int64_t component = 0;
  if (span_is_empty(*step) || (span_take(text, "+") && !span_take_integer(text, &component)))
    return false;
  step->end = text->at;
  return true;
}

Fault job_id_parse(Span text, JobId *id, Buffer *elements) {
  *id = (JobId){.job = span_take_while(&text, is_digit), .component = -1};
  if (span_is_empty(id->job))
    return NOT_AN_ID;
  if (span_take(&text, "_")) {
    Fault fault = take_elements(&text, elements);
    if (fault != NULL)
      return fault;
  } else if (span_take(&text, "+") && !span_take_integer(&text, &id->component)) {
    return NOT_AN_ID;
  }
  if (span_take(&text, ".") && !take_step(&text, &id->step))
    return NOT_AN_ID;
  return span_is_empty(text) ? NULL : NOT_AN_ID;
}
