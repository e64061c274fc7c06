/* The table of samples, as other C code reads it. A sample is the values of one metric, unit and
   key in one group of trials. The groups are the points, unless the table was regrouped.

   Every index counts from 0 here, and from 1 in Lua. */
#ifndef TIDEMARK_SAMPLES_TABLE_H
#define TIDEMARK_SAMPLES_TABLE_H

#include <lua.h>

#include "base/number.h"

/* A place in the table's `text`. */
typedef struct {
  uint32_t offset, length;
} TableText;

typedef enum {
  TRIAL_PASSED,
  TRIAL_FAILED,
  TRIAL_CANCELLED,
  TRIAL_SKIPPED,
  TRIAL_RUNNING,
  TRIAL_PENDING,
  TRIAL_STATUSES
} TrialStatus;

typedef struct {
  Number seconds;
  int64_t peak_memory_bytes;
  int32_t id, repetition;
  uint32_t point;
  uint32_t shared; /* its other fields are those of this item of the Lua list `shared` */
  uint32_t first_value, value_count;
  TableText job, dir;
  uint8_t status;
  bool has_seconds, has_job, has_dir;
  bool has_values; /* its values count, though it may have none */
  bool is_unranked;
  bool is_expected_failure;
} TableTrial;

typedef struct {
  union {
    int64_t integer;
    double real;
  };
  uint32_t trial;
  uint32_t series : 31;
  uint32_t is_integer : 1;
} TableValue;

/* All that a value has besides its number. Lua's `series` gives it as a Metric, with the fields
   that are not here. */
typedef struct {
  TableText name, unit;
  TableText key;       /* equal for equal keys, in every table; empty if it has none */
  uint32_t identity;   /* in one table, equal for the same name, unit and key */
  uint32_t key_number; /* likewise for the same key; less than the number of series */
  uint32_t required;   /* the first series with an equal `required`, so that few are decoded */
  bool has_unit, has_required, is_hidden;
} TableSeries;

typedef struct {
  TableText id;
  TableText params; /* as JSON; empty if the point's first trial has them in `shared` */
  uint32_t first_trial;
} TablePoint;

typedef struct {
  uint32_t first_trial, trial_count; /* in `trial_order` */
  uint32_t first_sample, sample_count;
  bool is_unranked; /* only unranked trials have values; otherwise theirs are in no sample */
} TableGroup;

typedef struct {
  uint32_t group;
  uint32_t series;             /* of its first value */
  uint32_t required;           /* a series with the last `required` of its values, or `series` */
  uint32_t first_value, count; /* in `value_order`; a sample is never empty */
} TableSample;

typedef struct {
  const TableTrial *trials; /* in the order of the results */
  const TableValue *values; /* in the order of their trials */
  const TableSeries *series;
  const TablePoint *points; /* in the order of their first trials */
  const TableGroup *groups;
  const TableSample *samples; /* by group, and then in the order of their first values */
  const uint32_t *trial_order, *value_order;
  const char *text;
  size_t trial_count, value_count, series_count, point_count, group_count, sample_count;
} SampleTable;

/* Takes what `results.samples` returns. The pointers are valid for as long as Lua keeps that. */
SampleTable table_check(lua_State *L, int index);

static inline Span table_text(const SampleTable *table, TableText text) {
  return span_sized(table->text + text.offset, text.length);
}

static inline const TableValue *table_value(const SampleTable *table, const TableSample *sample,
                                            size_t position) {
  return &table->values[table->value_order[sample->first_value + position]];
}

static inline double table_real(const TableValue *value) {
  return value->is_integer ? (double)value->integer : value->real;
}

static inline Number table_number(const TableValue *value) {
  return value->is_integer ? (Number){.is_integer = true, .integer = value->integer}
                           : (Number){.real = value->real};
}

/* Writes the sample's `count` numbers, in the order of their trials. */
static inline void table_copy_values(const SampleTable *table, const TableSample *sample,
                                     double *out) {
  for (size_t i = 0; i < sample->count; i++)
    out[i] = table_real(table_value(table, sample, i));
}

#endif
