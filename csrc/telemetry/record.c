#include "telemetry/record.h"

#include <math.h>

#include "base/number.h"

const char *const source_names[SOURCE_COUNT] = {"nvidia", "amd", "cray", "rapl"};

/* The uptime counts hundredths of a second, and is not read at the same instant as the clock. */
static const double UPTIME_ERROR = 0.03;

/* Anything larger is damage, and could overflow a sum. */
static const double LARGEST = 1e19;

/* NVML's reasons for slower clocks that are heat: by software, and by hardware. */
enum { HEAT_BITS = 0x20 | 0x40 };

static double number_in(Span text) {
  Number number;
  if (!number_parse(text, &number))
    return NAN;
  double value = (double)number_value(&number);
  return value >= 0 && value < LARGEST ? value : NAN;
}

static Span take_word(Span *line) {
  Span word = span_take_until(line, " ");
  span_take(line, " ");
  return word;
}

/* The time of day is finer than the uptime, but may step. So it is followed only for as long as the
   two agree. Old releases of bash give 0 for it. */
static double take_time(RecordReader *reader, Span *line) {
  double uptime = number_in(take_word(line));
  double clock = number_in(take_word(line));
  if (isnan(uptime) || isnan(clock))
    return NAN;
  if (clock == 0)
    return uptime;
  if (fabs(clock - reader->offset - uptime) > UPTIME_ERROR)
    reader->offset = clock - uptime;
  return clock - reader->offset;
}

bool record_next(RecordReader *reader, Record *record) {
  while (span_has(reader->rest, '\n')) {
    Span line = {reader->rest.at, memchr(reader->rest.at, '\n', span_length(reader->rest))};
    reader->rest.at = line.end + 1;
    *record = (Record){.word = take_word(&line)};
    while (record->source < SOURCE_COUNT && !span_is(record->word, source_names[record->source]))
      record->source++;
    bool is_mark = span_is_listed(record->word, "from to end");
    if (!is_mark && record->source == SOURCE_COUNT)
      continue;
    record->began = take_time(reader, &line);
    record->ended = is_mark ? record->began : take_time(reader, &line);
    bool has_code = is_mark || span_take_integer(&line, &record->exit_code);
    record->csv = span_trim(line);
    if (has_code && !isnan(record->began) && !isnan(record->ended))
      return true;
  }
  return false;
}

typedef enum {
  OTHER,
  INDEX,
  UUID,
  WATTS,
  INSTANT_WATTS,
  COUNTER,
  RANGE,
  STARTUP,
  REASONS,
  HOT_MICROSECONDS,
  HOT_COUNT,
  MEANING_COUNT,
} Meaning;

static const char *const titles[MEANING_COUNT] = {
    [INDEX] = "index gpu device",
    [UUID] = "uuid",
    [WATTS] = "power.draw socket_power",
    [INSTANT_WATTS] = "power.draw.instant",
    [COUNTER] = "counter",
    [RANGE] = "range",
    [STARTUP] = "startup",
    [REASONS] = "clocks_event_reasons.active clocks_throttle_reasons.active",
    [HOT_MICROSECONDS] = ("clocks_event_reasons_counters.sw_thermal_slowdown "
                          "clocks_event_reasons_counters.hw_thermal_slowdown"),
    [HOT_COUNT] = ("prochot_accumulated socket_thermal_accumulated vr_thermal_accumulated "
                   "hbm_thermal_accumulated"),
};

/* amd-smi puts lists, which have commas, in quotes. */
static Span take_cell(Span *line) {
  Span cell = {line->at, line->at};
  for (bool is_quoted = false; cell.end < line->end && (is_quoted || *cell.end != ','); cell.end++)
    is_quoted = is_quoted != (*cell.end == '"');
  line->at = cell.end;
  span_take(line, ",");
  return span_trim(cell);
}

static Span take_line(Span *csv) {
  Span line = span_take_until(csv, "\t");
  span_take(csv, "\t");
  return line;
}

/* Reads a line as the header, if it names the column that tells the devices apart. */
static bool read_header(RowReader *reader, Span line) {
  bool has_index = false;
  for (reader->count = 0; !span_is_empty(line) && reader->count < ROW_MOST_COLUMNS;) {
    Span cell = take_cell(&line), title = take_word(&cell);
    Meaning meaning = MEANING_COUNT - 1;
    while (meaning > OTHER && !span_is_listed(title, titles[meaning]))
      meaning--;
    reader->meanings[reader->count++] = (unsigned char)meaning;
    has_index = has_index || meaning == INDEX;
  }
  return has_index && reader->count > 1;
}

bool rows_open(RowReader *reader, Span csv) {
  for (reader->rest = csv; !span_is_empty(reader->rest);) {
    if (read_header(reader, take_line(&reader->rest)))
      return true;
  }
  return false;
}

/* The bits are in the last two digits of a mask such as 0x0000000000000024. */
static double is_hot(Span mask) {
  if (!span_take(&mask, "0x") || span_is_empty(mask))
    return NAN;
  static const char digits[] = "0123456789abcdef";
  unsigned bits = 0;
  for (; !span_is_empty(mask); mask.at++) {
    const char *digit = memchr(digits, to_lower(*mask.at), sizeof digits - 1);
    if (digit == NULL)
      return NAN;
    bits = (bits << 4 | (unsigned)(digit - digits)) & 0xff;
  }
  return (bits & HEAT_BITS) != 0;
}

/* Returns false for a line that is no row, such as a warning or the header once more. */
static bool read_row(const RowReader *reader, Span line, Row *row) {
  double values[MEANING_COUNT];
  for (int i = 0; i < MEANING_COUNT; i++)
    values[i] = NAN;
  *row = (Row){.index = span_of(""), .uuid = span_of("")};
  if (!span_has(line, ','))
    return false;
  for (size_t column = 0; column < reader->count; column++) {
    Span cell = take_cell(&line);
    Meaning meaning = reader->meanings[column];
    if (meaning == INDEX)
      row->index = cell;
    else if (meaning == UUID)
      row->uuid = cell;
    else if (meaning == REASONS)
      values[meaning] = is_hot(cell);
    else if (meaning != OTHER) {
      double value = number_in(take_word(&cell));
      values[meaning] = isnan(values[meaning]) ? value : values[meaning] + fmax(value, 0);
    }
  }
  /* power.draw lags, as it is the mean of the last second on newer GPUs. */
  row->watts = values[INSTANT_WATTS] > 0 ? values[INSTANT_WATTS] : values[WATTS];
  row->counter = values[COUNTER], row->range = values[RANGE], row->startup = values[STARTUP];
  row->is_hot = values[REASONS], row->hot_count = values[HOT_COUNT];
  row->hot_seconds = values[HOT_MICROSECONDS] / 1e6;
  return !span_is_empty(row->index) && !span_is_listed(row->index, titles[INDEX]) &&
         span_skip(row->index, 0, is_name_char) == span_length(row->index);
}

bool rows_next(RowReader *reader, Row *row) {
  while (!span_is_empty(reader->rest)) {
    if (read_row(reader, take_line(&reader->rest), row))
      return true;
  }
  return false;
}
