/* Works out what each device of one node used between the marks. All times are the node's own. */
#ifndef TIDEMARK_TELEMETRY_NODE_H
#define TIDEMARK_TELEMETRY_NODE_H

#include "telemetry/record.h"
#include "telemetry/series.h"

enum { NODE_MOST_DEVICES = 256 };

typedef struct {
  Source source;
  Row latest;   /* inside the measured part; at first only its names count */
  size_t calls; /* inside it, that had a row for the device */
  Series power, heat;
  double least_watts, most_watts; /* also before the measured part; NAN without a reading */
  double counted;                 /* joules, by a counter */
  double hot_seconds;             /* by the driver's counters */
  const char *fault;              /* a word for why its energy is not known */
} Device;

typedef struct {
  size_t calls; /* that ended well inside the measured part */
  bool is_present, has_failed;
  Record failure; /* the first that matters */
} SourceUse;

/* Start with all zeros. */
typedef struct {
  double from, to, end; /* NAN if there is no such mark; `to` is then the last record's time */
  bool has_to;
  SourceUse sources[SOURCE_COUNT];
  bool has_too_many;
  size_t device_count;
  Device devices[NODE_MOST_DEVICES];
} Node;

/* The node points into the text afterwards. */
void node_read(Node *node, Span text);

static inline bool device_is_counter(const Device *device) {
  return device->source == SOURCE_CRAY || device->source == SOURCE_RAPL;
}

#endif
