#include "scan/escapes.h"

static bool is_intermediate(char c) {
  return c >= ' ' && c <= '/';
}

static bool is_parameter(char c) {
  return c >= '0' && c <= '?';
}

/* A control string, such as a window's title or a link, ends with BEL or with "ESC \". If it has no
   end, only its number is taken, so that it cannot hide a result. */
static void take_control_string(Span *text) {
  Span rest = *text;
  span_take_until(&rest, "\a\x1B\r\n");
  if (span_take(&rest, "\a") || span_take(&rest, "\x1B\\"))
    *text = rest;
  else
    span_take_while(text, is_digit);
}

static void take_sequence(Span *text) {
  if (span_take(text, "["))
    span_take_while(text, is_parameter);
  span_take_while(text, is_intermediate);
  if (span_char(*text, 0) >= '0' && span_char(*text, 0) <= '~')
    text->at++;
  /* On some terminals, tput ends a colour with the control character SI. */
  span_take(text, "\x0F");
}

Span escapes_find(Span text) {
  const char *start = span_is_empty(text) ? NULL : memchr(text.at, ESCAPE, span_length(text));
  if (start == NULL)
    return (Span){text.end, text.end};
  Span rest = {start + 1, text.end};
  if (is_one_of(span_char(rest, 0), "]PX^_")) {
    rest.at++;
    take_control_string(&rest);
  } else {
    take_sequence(&rest);
  }
  return (Span){start, rest.at};
}

static bool moves_cursor(Span escape) {
  if (span_char(escape, 1) == '[')
    return is_one_of(span_last(escape), "ABCDEFGHIZ`adefu");
  return is_one_of(span_char(escape, 1), "8DEM");
}

size_t escapes_drop(Span text, char *out) {
  size_t length = 0;
  bool has_moved = false;
  while (!span_is_empty(text)) {
    Span escape = escapes_find(text);
    Span before = {text.at, escape.at};
    if (!span_is_empty(before)) {
      if (has_moved && length > 0 && is_digit(out[length - 1]) && is_digit(*before.at))
        out[length++] = ' ';
      memmove(out + length, before.at, span_length(before));
      length += span_length(before);
      has_moved = false;
    }
    has_moved = has_moved || moves_cursor(escape);
    text.at = escape.end;
  }
  return length;
}
