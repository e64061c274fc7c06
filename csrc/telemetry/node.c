#include "telemetry/node.h"

#include <math.h>

/* No zone of RAPL draws this much, so a counter that seems to was reset and has not wrapped. */
static const double RAPL_MOST_WATTS = 2000;

/* The measured part runs from the first `from` to the last `to`. A mark in the last line of output
   may arrive just after the command's end, and then counts as that. Without `to`, as after a crash,
   the part ends with the last record, so that heat is still seen. */
static void find_marks(Node *node, Span text) {
  node->from = node->to = node->end = NAN;
  double last = NAN;
  RecordReader reader = {.rest = text};
  for (Record record; record_next(&reader, &record);) {
    last = fmin(record.ended, node->end);
    if (span_is(record.word, "from") && isnan(node->from))
      node->from = last;
    else if (span_is(record.word, "to"))
      node->to = last;
    else if (span_is(record.word, "end") && isnan(node->end))
      node->end = record.ended;
  }
  node->has_to = !isnan(node->to);
  node->to = node->has_to ? node->to : last;
}

static Device *device_of(Node *node, Source source, const Row *row) {
  for (size_t i = 0; i < node->device_count; i++) {
    Device *device = &node->devices[i];
    if (device->source == source && span_equals(device->latest.index, row->index) &&
        span_equals(device->latest.uuid, row->uuid))
      return device;
  }
  if (node->device_count == NODE_MOST_DEVICES) {
    node->has_too_many = true;
    return NULL;
  }
  node->devices[node->device_count] =
      (Device){.source = source, .latest = *row, .least_watts = NAN, .most_watts = NAN};
  return &node->devices[node->device_count++];
}

static void add_count(Device *device, const Row *row, double time) {
  const Row *before = &device->latest;
  if (isnan(row->counter)) {
    device->fault = "no_value";
  } else if (device->power.count > 0) {
    double joules = row->counter - before->counter;
    bool is_reset = row->startup < before->startup || row->startup > before->startup;
    if (device->source == SOURCE_RAPL) {
      joules = (joules < 0 ? joules + row->range : joules) / 1e6;
      is_reset = joules > RAPL_MOST_WATTS * (time - device->power.last_time[0] + 1);
    }
    if (joules >= 0 && !is_reset)
      device->counted += joules;
    else if (device->fault == NULL)
      device->fault = "reset";
  }
  series_add(&device->power, time, 0);
}

static void add_sample(Device *device, const Row *row, double time) {
  const Row *before = &device->latest;
  if (row->watts > 0)
    series_add(&device->power, time, row->watts);
  else
    device->fault = "no_value";
  if (!isnan(row->is_hot) || !isnan(row->hot_count))
    series_add(&device->heat, time, row->is_hot > 0);
  if (device->calls > 0 && device->heat.count > 1) {
    double elapsed = device->heat.last_time[0] - device->heat.last_time[1];
    if (row->hot_count > before->hot_count)
      device->hot_seconds += elapsed;
    else if (row->hot_seconds > before->hot_seconds)
      device->hot_seconds += row->hot_seconds - before->hot_seconds;
  }
}

static void add_call(Node *node, const Record *record) {
  SourceUse *use = &node->sources[record->source];
  RowReader rows;
  bool is_inside = record->began >= node->from && record->ended <= node->to;
  bool is_good = record->exit_code == 0 && rows_open(&rows, record->csv);
  /* The first call finds the devices, so its failure matters too. */
  bool matters = !use->is_present || (record->ended > node->from && record->began < node->to);
  use->is_present = true;
  if (!is_good && matters && !use->has_failed)
    use->has_failed = true, use->failure = *record;
  if (!is_good || record->began > node->to)
    return;
  use->calls += is_inside;
  for (Row row; rows_next(&rows, &row);) {
    Device *device = device_of(node, record->source, &row);
    if (device == NULL)
      continue;
    device->least_watts = fmin(device->least_watts, row.watts);
    device->most_watts = fmax(device->most_watts, row.watts);
    if (!is_inside)
      continue;
    /* A tool reads its sensors last, after the time that it takes to start. */
    (device_is_counter(device) ? add_count : add_sample)(device, &row, record->ended);
    device->latest = row;
    device->calls++;
  }
}

void node_read(Node *node, Span text) {
  find_marks(node, text);
  RecordReader reader = {.rest = text};
  for (Record record; record_next(&reader, &record);) {
    if (record.source != SOURCE_COUNT)
      add_call(node, &record);
  }
  for (size_t i = 0; i < node->device_count; i++) {
    Device *device = &node->devices[i];
    const Series *power = &device->power;
    bool has_both_ends = power->first_time[0] <= node->from && power->last_time[0] >= node->to;
    if (device->calls != node->sources[device->source].calls ||
        (device_is_counter(device) && !has_both_ends))
      device->fault = "missing";
  }
}
