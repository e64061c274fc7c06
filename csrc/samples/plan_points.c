#include "samples/plan_points.h"

#include "samples/cutter.h"

static TableText place_in(Span text, Span part) {
  return (TableText){(uint32_t)(part.at - text.at), (uint32_t)span_length(part)};
}

static void read_point(lua_State *L, PlanPoints *plan, JsonReader *reader, Span text) {
  enum { ID, PARAMS };
  static const Span wanted[] = {WANTED("id"), WANTED("params"), WANTED("digest"), {0}};
  Cutter cutter = cutter_start(reader, &plan->scratch);
  const char *first = reader->at;
  Span id = {0}, params = {0}, digest;
  int found = 0;
  for (Items items = items_open(reader, '{'); items_next_member(&items, wanted, &found);) {
    const char *start = reader->at;
    if (found == OTHER_NAME || found == PARAMS)
      skip_value(reader);
    else if (!take_unescaped(reader, found == ID ? &id : &digest))
      json_fail(reader, "not a plain text");
    if (found != OTHER_NAME)
      cutter_replace(&cutter, start, "");
    params = found == PARAMS ? (Span){start, reader->at} : params;
  }
  uint32_t kind_count = plan->kinds.count, id_count = plan->ids.count;
  if (reader->problem != NULL || id.at == NULL || params.at == NULL || *params.at != '{' ||
      columns_intern(L, &plan->ids, id) != id_count) {
    json_fail(reader, "not a point with an id of its own");
    return;
  }
  Span rest = cutter_end(&cutter);
  binding_check_memory(L, &plan->scratch);
  PlanPoint point = {place_in(text, id), place_in(text, params),
                     columns_intern(L, &plan->kinds, rest)};
  *(PlanPoint *)columns_append(L, &plan->points, sizeof point) = point;
  if (point.kind == kind_count) {
    buffer_add_text(&plan->outline, kind_count > 0 ? "," : "");
    buffer_add_span(&plan->outline, (Span){first, reader->at});
  }
}

bool plan_points_read(lua_State *L, PlanPoints *plan, Span text) {
  static const Span wanted[] = {WANTED("points"), {0}};
  JsonReader reader = {.at = text.at, .end = text.end};
  Cutter cutter = cutter_start(&reader, &plan->outline);
  int found = 0;
  if (span_length(text) > UINT32_MAX)
    return false;
  for (Items members = items_open(&reader, '{'); items_next_member(&members, wanted, &found);) {
    if (found == OTHER_NAME) {
      skip_value(&reader);
      continue;
    }
    cutter_replace(&cutter, reader.at, "[");
    for (Items points = items_open(&reader, '['); items_next(&points);)
      read_point(L, plan, &reader, text);
    cutter_replace(&cutter, cutter.copied, "]");
  }
  reader.at = reader.end;
  cutter_end(&cutter);
  binding_check_memory(L, &plan->outline);
  texts_free(&plan->ids);
  texts_free(&plan->kinds);
  return reader.problem == NULL;
}

void plan_points_free(PlanPoints *plan) {
  buffer_free(&plan->points);
  buffer_free(&plan->outline);
  buffer_free(&plan->scratch);
  texts_free(&plan->kinds);
  texts_free(&plan->ids);
}
