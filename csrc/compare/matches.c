#include "compare/matches.h"

#include "stats/sample.h"

typedef struct {
  lua_State *L;
  Matches *out;
  const uint32_t *groups;
  uint32_t first_match; /* of these groups */
} Matcher;

static uint32_t *waiting_for(const Matcher *matcher, Span name, Span key) {
  Matches *out = matcher->out;
  size_t length = span_length(name);
  out->scratch.length = 0;
  buffer_add(&out->scratch, &length, sizeof length);
  buffer_add_span(&out->scratch, name);
  buffer_add_span(&out->scratch, key);
  binding_check_memory(matcher->L, &out->scratch);
  uint32_t number = columns_intern(matcher->L, &out->names, span_of_buffer(&out->scratch));
  if (number == ITEM_COUNT(out->waiting, uint32_t))
    columns_append(matcher->L, &out->waiting, sizeof(uint32_t));
  return &ITEMS(out->waiting, uint32_t)[number];
}

static void add_value(const Matcher *matcher, MatchSide *sample, Number number) {
  Buffer *values = &matcher->out->values;
  if (sample->count == 0) {
    sample->first_value = ITEM_COUNT(*values, double);
    sample->is_integer = number.is_integer;
  }
  sample->count++;
  *(double *)columns_append(matcher->L, values, sizeof(double)) =
      number.is_integer ? (double)number.integer : number.real;
}

static void place(const Matcher *matcher, int side, MatchSide sample, Span name, Span key) {
  Buffer *matches = &matcher->out->matches;
  sample_sort((Sample){ITEMS(matcher->out->values, double) + sample.first_value, sample.count});
  uint32_t *waiting = waiting_for(matcher, name, key), number = *waiting;
  if (side == BASE || number <= matcher->first_match) {
    *(Match *)columns_append(matcher->L, matches, sizeof(Match)) =
        (Match){.groups = {matcher->groups[BASE], matcher->groups[NEW]}};
    number = ITEM_COUNT(*matches, Match);
  }
  ITEMS(*matches, Match)[number - 1].sides[side] = sample;
  *waiting = side == BASE ? number : 0;
}

static void add_wall_time(const Matcher *matcher, int side, const SampleTable *table,
                          const TableGroup *group) {
  MatchSide sample = {.series = WALL_TIME, .required = WALL_TIME};
  for (uint32_t i = 0; i < group->trial_count; i++) {
    const TableTrial *trial = &table->trials[table->trial_order[group->first_trial + i]];
    if (trial->has_values && trial->has_seconds && (group->is_unranked || !trial->is_unranked))
      add_value(matcher, &sample, trial->seconds);
  }
  if (sample.count > 0)
    place(matcher, side, sample, span_of("seconds"), span_of(""));
}

static void add_group(const Matcher *matcher, int side, const SampleTable *table) {
  const TableGroup *group = &table->groups[matcher->groups[side] - 1];
  if (group->sample_count == 0)
    add_wall_time(matcher, side, table, group);
  for (uint32_t i = 0; i < group->sample_count; i++) {
    const TableSample *own = &table->samples[group->first_sample + i];
    MatchSide sample = {.series = own->series + 1, .required = own->required + 1};
    for (uint32_t position = 0; position < own->count; position++)
      add_value(matcher, &sample, table_number(table_value(table, own, position)));
    const TableSeries *series = &table->series[own->series];
    place(matcher, side, sample, table_text(table, series->name), table_text(table, series->key));
  }
}

void matches_add(lua_State *L, Matches *out, const SampleTable tables[SIDES],
                 const uint32_t groups[SIDES]) {
  Matcher matcher = {L, out, groups, ITEM_COUNT(out->matches, Match)};
  for (int side = BASE; side < SIDES; side++)
    if (groups[side] != NO_GROUP)
      add_group(&matcher, side, &tables[side]);
}

void matches_free(Matches *matches) {
  buffer_free(&matches->matches);
  buffer_free(&matches->values);
  texts_free(&matches->names);
  buffer_free(&matches->waiting);
  buffer_free(&matches->scratch);
}
