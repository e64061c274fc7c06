#include "accounts/header.h"

const char *const header_titles[COLUMN_COUNT] = {
    [COLUMN_JOB] = "JobID",       [COLUMN_TRES] = "AllocTRES",      [COLUMN_SECONDS] = "ElapsedRaw",
    [COLUMN_ELAPSED] = "Elapsed", [COLUMN_START] = "Start",         [COLUMN_END] = "End",
    [COLUMN_STATE] = "State",     [COLUMN_PARTITION] = "Partition", [COLUMN_QOS] = "QOS",
    [COLUMN_ACCOUNT] = "Account", [COLUMN_USER] = "User",           [COLUMN_LIMIT] = "Timelimit",
};

static const char free_text_titles[] = "jobname comment admincomment systemcomment submitline "
                                       "workdir constraints extra wckey container stdin stdout "
                                       "stderr";

/* UTF-16 has NUL bytes. The other marks are those of gzip and zip. */
static bool is_binary(Span line) {
  return span_has(line, '\0') || span_take(&line, "\037\213") || span_take(&line, "pk\003\004");
}

static bool is_not_letter(char c) {
  return !is_letter(c);
}

/* A line with "sacct " is the command that made the dump, which may name JobID too. */
static bool is_header(Span line) {
  bool names_job = false;
  for (Span rest = line; !names_job && !span_is_empty(rest);) {
    span_take_while(&rest, is_not_letter);
    Span word = span_take_while(&rest, is_letter);
    names_job = span_take(&word, "jobid");
  }
  return names_job && !span_contains(line, "sacct ");
}

static Span copy_without(Span text, const char *unwanted, Buffer *copy) {
  copy->length = 0;
  for (; !span_is_empty(text); text.at++) {
    if (!is_one_of(*text.at, unwanted))
      buffer_add_char(copy, *text.at);
  }
  return span_of_buffer(copy);
}

/* The delimiter is what stands between the first two titles, apart from quotes and spaces. */
static Span find_delimiter(Span line, Buffer *copy) {
  Span rest = copy_without(line, "\" ", copy);
  span_take_while(&rest, is_not_letter);
  span_take_while(&rest, is_letter);
  Span delimiter = span_take_while(&rest, is_not_letter);
  return span_is_empty(rest) ? rest : delimiter;
}

static void add_column(Layout *layout, Span title) {
  for (size_t column = 0; column < COLUMN_COUNT; column++) {
    if (layout->positions[column] == 0 && span_is_any_case(title, header_titles[column]))
      layout->positions[column] = layout->width;
  }
  /* Free text may hold the delimiter. Commas are left out, since AllocTRES holds those too. */
  if (span_is_listed(title, free_text_titles) && !span_is(layout->delimiter, ",")) {
    if (layout->first_free_text == 0)
      layout->first_free_text = layout->width;
    layout->last_free_text = layout->width;
  }
}

static void add_columns(Layout *layout, Span line, Buffer *scratch) {
  size_t raw_id = 0;
  for (bool has_cell = true; has_cell && layout->width <= HEADER_MOST_COLUMNS;) {
    const char *end = dump_find_delimiter(line, layout->delimiter);
    Span title = span_trim(copy_without((Span){line.at, end}, "\"", scratch));
    layout->width++;
    add_column(layout, title);
    if (raw_id == 0 && span_is(title, "jobidraw"))
      raw_id = layout->width;
    has_cell = end < line.end;
    line.at = has_cell ? end + span_length(layout->delimiter) : end;
  }
  if (layout->positions[COLUMN_JOB] == 0)
    layout->positions[COLUMN_JOB] = raw_id;
}

static Fault check_columns(const Layout *layout) {
  const size_t *at = layout->positions;
  bool has_times = at[COLUMN_START] > 0 && at[COLUMN_END] > 0;
  if (layout->width > HEADER_MOST_COLUMNS)
    return "it has too many columns";
  if (at[COLUMN_JOB] == 0)
    return "the header lacks JobID";
  if (at[COLUMN_TRES] == 0)
    return "the header lacks AllocTRES";
  if (at[COLUMN_SECONDS] == 0 && at[COLUMN_ELAPSED] == 0 && !has_times)
    return "the header lacks ElapsedRaw";
  return NULL;
}

Fault header_read(Span line, Layout *layout, Buffer *delimiter, Buffer *scratch) {
  *layout = (Layout){0};
  if (is_binary(line))
    return "this is not plain text, but UTF-16, a workbook or an archive";
  if (!is_header(line))
    return NULL;
  layout->delimiter = find_delimiter(line, delimiter);
  if (span_is_empty(layout->delimiter))
    return "sacct cuts the values in columns of fixed width";
  bool is_of_spreadsheet =
      span_length(layout->delimiter) == 1 && is_one_of(*layout->delimiter.at, ",;\t");
  layout->may_quote = is_of_spreadsheet || span_has(line, '"');
  add_columns(layout, line, scratch);
  return check_columns(layout);
}
