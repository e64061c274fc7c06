#include "base/binding.h"
#include "core.h"
#include "text/escape.h"
#include "text/figures_binding.h"
#include "text/grid_binding.h"
#include "text/measure.h"

/* Returns the first argument as printable text. This leaves a buffer on the stack if it needs one,
   so read any other arguments first. */
static Span check_printable(lua_State *L) {
  Span text = binding_check_span(L, 1);
  if (escape_is_needless(text))
    return text;
  Buffer *room = binding_new_buffer(L);
  text = escape_unprintable(text, room);
  binding_check_memory(L, room);
  return text;
}

static int text_printable(lua_State *L) {
  binding_push_span(L, check_printable(L));
  return 1;
}

static int text_markdown(lua_State *L) {
  Span text = check_printable(L);
  Buffer *out = binding_new_buffer(L);
  escape_markdown(out, text);
  binding_push_buffer(L, out);
  return 1;
}

static int text_wrap(lua_State *L) {
  double width = luaL_checknumber(L, 2);
  Span text = span_trim(check_printable(L));
  Buffer *line = binding_new_buffer(L);
  lua_newtable(L);
  while (!span_is_empty(text)) {
    line->length = 0;
    for (size_t used = 0; !span_is_empty(text); used++) {
      Span rest = text, word = span_take_until(&rest, " ");
      used += measure_characters(word);
      if (line->length > 0 && (double)used > width)
        break;
      buffer_add_text(line, line->length > 0 ? " " : "");
      buffer_add_span(line, word);
      text = span_trim(rest);
    }
    binding_push_buffer(L, line);
    binding_append(L, -2);
  }
  return 1;
}

static int text_lines(lua_State *L) {
  Span text = binding_check_span(L, 1);
  lua_newtable(L);
  do {
    binding_push_span(L, span_take_until(&text, "\n"));
    binding_append(L, -2);
  } while (span_take(&text, "\n"));
  return 1;
}

static int text_mark_lines(lua_State *L) {
  Span text = binding_check_span(L, 1), mark = binding_check_span(L, 2);
  Buffer *out = binding_new_buffer(L);
  while (!span_is_empty(text)) {
    buffer_add_span(out, mark);
    buffer_add_span(out, span_take_until(&text, "\n"));
    buffer_add_char(out, '\n');
    span_take(&text, "\n");
  }
  binding_push_buffer(L, out);
  return 1;
}

static int text_trim(lua_State *L) {
  binding_push_span(L, span_trim(binding_check_span(L, 1)));
  return 1;
}

static int text_visible(lua_State *L) {
  binding_push_span(L, measure_visible(binding_check_span(L, 1)));
  return 1;
}

static int text_width(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)measure_width(binding_check_span(L, 1)));
  return 1;
}

static int text_clip(lua_State *L) {
  Span text = binding_check_span(L, 1);
  bool is_clipped = measure_clip(&text, luaL_checkinteger(L, 2));
  binding_push_span(L, text);
  lua_pushstring(L, is_clipped ? MEASURE_ELLIPSIS : "");
  lua_concat(L, 2);
  return 1;
}

static int text_edits(lua_State *L) {
  Span word = binding_check_span(L, 1), other = binding_check_span(L, 2);
  luaL_argcheck(L, span_length(word) <= MEASURE_LONGEST_WORD, 1, "the word is too long");
  lua_pushinteger(L, (lua_Integer)measure_edits(word, other));
  return 1;
}

int open_text(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"clip", text_clip},
      {"column_width", text_column_width},
      {"edits", text_edits},
      {"grid", text_grid},
      {"number", text_number},
      {"pad_remarks", text_pad_remarks},
      {"lines", text_lines},
      {"mark_lines", text_mark_lines},
      {"markdown", text_markdown},
      {"printable", text_printable},
      {"trim", text_trim},
      {"visible", text_visible},
      {"width", text_width},
      {"wrap", text_wrap},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
