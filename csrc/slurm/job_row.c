#include "slurm/job_row.h"

#include "slurm/hostlist.h"
#include "slurm/quantity.h"
#include "slurm/unset.h"
#include "slurm/values.h"

enum { CODE_OF_SIGNAL_ZERO = 128 };

static bool read_integer(Span text, int64_t *value) {
  text = span_trim(text);
  return span_take_integer(&text, value) && span_is_empty(text);
}

/* A name or a comment may well be "None", so only an empty one is absent. */
static bool decode_verbatim(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  if (span_is_empty(cells[0]))
    return false;
  binding_push_span(L, cells[0]);
  return true;
}

static bool decode_text(lua_State *L, const Span *cells, Buffer *scratch) {
  return !slurm_is_unset(cells[0]) && decode_verbatim(L, cells, scratch);
}

static bool is_state_char(char c) {
  return is_upper(c) || c == '_';
}

/* sacct adds to the state, as in "CANCELLED by 1000". */
static bool decode_state(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  Span text = cells[0];
  Span state = span_take_while(&text, is_state_char);
  binding_push_span(L, slurm_is_unset(cells[0]) ? span_of("UNKNOWN") : state);
  return true;
}

/* A time is seconds since 1970, because the commands run with SLURM_TIME_FORMAT=%s. */
static bool decode_time(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  int64_t time = 0;
  if (!read_integer(cells[0], &time))
    return false;
  lua_pushinteger(L, time);
  return true;
}

static bool decode_count(lua_State *L, const Span *cells, Buffer *scratch) {
  if (!decode_time(L, cells, scratch))
    lua_pushinteger(L, 0);
  return true;
}

static bool decode_limit(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  double seconds = 0;
  if (quantity_duration(span_trim(cells[0]), &seconds) != NULL)
    return false;
  values_push_seconds(L, seconds);
  return true;
}

/* squeue prints INVALID when the clocks disagree, which counts as no time. */
static bool decode_time_used(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  double seconds = 0;
  bool known = quantity_duration(span_trim(cells[0]), &seconds) == NULL && isfinite(seconds);
  values_push_seconds(L, known ? seconds : 0);
  return true;
}

/* With --noconvert, a number without a unit is bytes. */
static bool decode_bytes(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  Quantity bytes;
  if (quantity_count(span_trim(cells[0]), &bytes) != NULL)
    return false;
  lua_pushinteger(L, bytes.whole);
  return true;
}

/* Slurm prints CODE:SIGNAL, but squeue up to 22.05 prints the status that wait(2) gives. */
static bool decode_exit_code(lua_State *L, const Span *cells, Buffer *scratch) {
  (void)scratch;
  Span text = span_trim(cells[0]);
  int64_t code = 0;
  int64_t signal = 0;
  if (!span_take_integer(&text, &code))
    return false;
  if (span_is_empty(text)) {
    signal = code & 0x7f;
    code = (code >> 8) & 0xff;
  } else if (!span_take(&text, ":") || !read_integer(text, &signal)) {
    return false;
  }
  lua_pushinteger(L, signal > 0 ? CODE_OF_SIGNAL_ZERO + signal : code);
  return true;
}

static bool decode_hosts(lua_State *L, const Span *cells, Buffer *scratch) {
  if (slurm_is_unset(cells[0]) || hostlist_expand(cells[0], scratch) != NULL)
    scratch->length = 0;
  values_push_hosts(L, scratch);
  return true;
}

/* For a job without nodes, squeue's tres-alloc shows the request and not an allocation. */
static bool decode_tres_if_placed(lua_State *L, const Span *cells, Buffer *scratch) {
  return !slurm_is_unset(cells[0]) && decode_text(L, cells + 1, scratch);
}

/* Every spelling here exists from Slurm 20.11 on. */
// clang-format off
const JobField job_fields[] = {
  {"id", TEXT_OF_SLURM,
   {{{"ArrayJobID", "ArrayTaskID"}, NULL},               {{"JobID"}, NULL}}},
  {"state", TEXT_OF_SLURM,
   {{{"State"}, decode_state},                           {{"State"}, decode_state}}},
  {"reason", TEXT_OF_SLURM,
   {{{"Reason"}, decode_text},                           {{NULL}, NULL}}},
  {"restarts", TEXT_OF_SLURM,
   {{{"RestartCnt"}, decode_count},                      {{NULL}, NULL}}},
  {"exit_code", TEXT_OF_SLURM,
   {{{"exit_code"}, decode_exit_code},                   {{"ExitCode"}, decode_exit_code}}},
  {"start", TEXT_OF_SLURM,
   {{{"StartTime"}, decode_time},                        {{"Start"}, decode_time}}},
  {"ended", TEXT_OF_SLURM,
   {{{"EndTime"}, decode_time},                          {{"End"}, decode_time}}},
  {"preempted", TEXT_OF_SLURM,
   {{{"PreemptTime"}, decode_time},                      {{NULL}, NULL}}},
  {"seconds", TEXT_OF_SLURM,
   {{{"TimeUsed"}, decode_time_used},                    {{"ElapsedRaw"}, decode_count}}},
  {"limit_seconds", TEXT_OF_SLURM,
   {{{"TimeLimit"}, decode_limit},                       {{"Timelimit"}, decode_limit}}},
  {"nodelist", TEXT_OF_SLURM,
   {{{"NodeList"}, decode_text},                         {{"NodeList"}, decode_text}}},
  {"hosts", TEXT_OF_SLURM,
   {{{"NodeList"}, decode_hosts},                        {{"NodeList"}, decode_hosts}}},
  {"tres", TEXT_OF_SLURM,
   {{{"NodeList", "tres-alloc"}, decode_tres_if_placed}, {{"AllocTRES"}, decode_text}}},
  {"requested_tres", TEXT_OF_SLURM,
   {{{"tres-alloc"}, decode_text},                       {{NULL}, NULL}}},
  {"peak_memory_bytes", TEXT_OF_SLURM,
   {{{NULL}, NULL},                                      {{"MaxRSS"}, decode_bytes}}},
  {"partition", TEXT_OF_SLURM,
   {{{"Partition"}, decode_text},                        {{"Partition"}, decode_text}}},
  {"qos", TEXT_OF_SLURM,
   {{{"QOS"}, decode_text},                              {{"QOS"}, decode_text}}},
  {"account", TEXT_OF_SLURM,
   {{{"Account"}, decode_text},                          {{"Account"}, decode_text}}},
  {"user", TEXT_OF_SLURM,
   {{{"UserName"}, decode_text},                         {{"User"}, decode_text}}},
  {"admin_comment", TEXT_OF_COMMENT,
   {{{NULL}, NULL},                                      {{"AdminComment"}, decode_verbatim}}},
  {"system_comment", TEXT_OF_COMMENT,
   {{{NULL}, NULL},                                      {{"SystemComment"}, decode_verbatim}}},
  {"work_dir", TEXT_OF_COMMENT,
   {{{"WorkDir"}, decode_verbatim},                      {{"WorkDir"}, decode_verbatim}}},
  {"log", TEXT_OF_COMMENT,
   {{{"STDOUT"}, decode_verbatim},                       {{NULL}, NULL}}},
  {"name", TEXT_OF_NAME,
   {{{"Name"}, decode_verbatim},                         {{"JobName"}, decode_verbatim}}},
  {NULL, TEXT_OF_SLURM, {{{NULL}, NULL}, {{NULL}, NULL}}},
};
// clang-format on

_Static_assert(sizeof job_fields / sizeof *job_fields <= MOST_JOB_FIELDS, "raise MOST_JOB_FIELDS");
