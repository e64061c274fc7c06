/* The storage of a table of samples, and how it is filled from Lua's trials and metrics. Every
   function here that takes `L` raises if memory runs out. */
#ifndef TIDEMARK_SAMPLES_COLUMNS_H
#define TIDEMARK_SAMPLES_COLUMNS_H

#include "base/binding.h"
#include "samples/table.h"
#include "samples/texts.h"

#define COLUMNS_TYPE "tidemark.columns"

/* A buffer that holds structs of one type serves as their array. */
#define ITEMS(buffer, Type) ((Type *)(buffer).data)
#define ITEM_COUNT(buffer, Type) ((uint32_t)((buffer).length / sizeof(Type)))

typedef struct {
  Buffer trials, values, series, points, text;
  Texts series_keys; /* by series: its JSON if it came from a journal, or else a NUL and a digest */
  Texts identities, keys, point_keys, bounds;
  Buffer first_by_bounds; /* a series for each text in `bounds` */
  Buffer scratch;
} Columns;

extern const char *const TRIAL_STATUS_NAMES[TRIAL_STATUSES];

Columns *columns_push_new(lua_State *L);

/* Adds a zeroed item to an array, and returns it. */
void *columns_append(lua_State *L, Buffer *array, size_t size);

/* Gives an empty buffer this many zeros, and returns them. */
void *columns_zeroed(lua_State *L, Buffer *buffer, size_t size);

uint32_t columns_intern(lua_State *L, Texts *texts, Span text);

TableText columns_add_text(lua_State *L, Buffer *texts, Span text);

/* Returns a value that has no trial yet. */
TableValue columns_value(uint32_t series, Number number);

/* Adds the series of the Metric on top of the stack. Its key must be the newest in
   `series_keys`. */
void columns_add_series(lua_State *L, Columns *columns);

/* The value belongs to the trial that is added next. */
void columns_add_value(lua_State *L, Columns *columns, uint32_t series, Number number);

/* Returns the number of a run's point, and adds it if it is new. */
uint32_t columns_find_point(lua_State *L, Columns *columns, Span run, Span id, Span params);

/* Reads the status and the flags of the TrialResult on top of the stack. `has_values` is the stack
   slot of the function that says whether its values count. */
void columns_read_shared(lua_State *L, TableTrial *trial, int has_values);

/* Adds the TrialResult on top of the stack, with its values. The list in the stack slot `series`
   gets a Metric for each new series. */
void columns_add_trial(lua_State *L, Columns *columns, uint32_t shared, int has_values, int series);

/* Frees what only the adding of trials needs. */
void columns_finish(Columns *columns);

#endif
