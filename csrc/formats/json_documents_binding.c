/* Finds the JSON documents in output that has other lines between them. */
#include "base/binding.h"
#include "formats/json_binding.h"

enum { TEXT = 1, REPEATED, DECODE, DOCUMENTS };

/* Adds the text's value to DOCUMENTS, and returns false if the text is not JSON. */
static bool add_document(lua_State *L, Span text) {
  lua_pushvalue(L, DECODE);
  binding_push_span(L, text);
  lua_pushvalue(L, REPEATED);
  lua_call(L, 2, 1);
  bool is_json = !lua_isnil(L, -1);
  binding_append(L, DOCUMENTS);
  return is_json;
}

/* A line such as "[INFO] starting" begins with a bracket, but opens no document. */
static bool opens_document(Span line) {
  bool is_array = span_take(&line, "[");
  line = span_trim(line);
  return span_is_empty(line) ? is_array : *line.at == '{';
}

/* Returns by how many the line changes the open brackets. No string of JSON spans lines. */
static int64_t depth_change(Span line) {
  int64_t change = 0;
  bool in_string = false;
  for (size_t i = 0; i < span_length(line); i++) {
    if (line.at[i] == '\\')
      i++;
    else if (line.at[i] == '"')
      in_string = !in_string;
    else if (!in_string)
      change += is_one_of(line.at[i], "{[") - is_one_of(line.at[i], "}]");
  }
  return change;
}

/* Consumes the other lines of a document. The last one has its bracket at the left margin. */
static bool take_to_end(Span *text, int64_t depth) {
  while (span_take(text, "\n")) {
    Span line = span_take_until(text, "\n");
    depth += depth_change(line);
    if (depth <= 0 && is_one_of(span_char(line, 0), "}]"))
      return true;
  }
  return false;
}

int json_documents(lua_State *L) {
  Span text = binding_check_span(L, TEXT);
  lua_settop(L, REPEATED);
  lua_pushvalue(L, JSON_ARRAY_METATABLE);
  lua_pushvalue(L, JSON_MAPPED_METATABLE);
  lua_pushcclosure(L, json_decode_output, 2);
  lua_newtable(L);
  if (add_document(L, text))
    return 1;
  do {
    Span line = span_take_until(&text, "\n");
    bool has_bracket = is_one_of(span_char(span_trim(line), 0), "{[");
    if (!has_bracket || add_document(L, line) || !opens_document(line))
      continue;
    if (!take_to_end(&text, depth_change(line)) || !add_document(L, (Span){line.at, text.at})) {
      luaL_pushfail(L);
      return 1;
    }
  } while (span_take(&text, "\n"));
  return 1;
}
