#include "text/escape.h"

#include "base/utf8.h"

static bool is_printable_ascii(char c) {
  return c >= ' ' && c <= '~';
}

static bool is_unprintable(uint32_t code) {
  bool is_control = code < ' ' || (code >= 0x7F && code <= 0x9F);
  bool breaks_line = code == 0x2028 || code == 0x2029;
  bool reverses_text = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  bool is_invalid_in_xml = code == 0xFFFE || code == 0xFFFF;
  return is_control || breaks_line || reverses_text || is_invalid_in_xml;
}

static void add_escape(Buffer *out, char byte) {
  static const char digits[] = "0123456789abcdef";
  unsigned char value = (unsigned char)byte;
  if (byte == '\n')
    buffer_add_text(out, "\\n");
  else if (byte == '\r')
    buffer_add_text(out, "\\r");
  else if (byte == '\t')
    buffer_add_text(out, "\\t");
  else
    buffer_add(out, (char[]){'\\', 'x', digits[value / 16], digits[value % 16]}, 4);
}

bool escape_is_needless(Span text) {
  return span_skip(text, 0, is_printable_ascii) == span_length(text);
}

Span escape_unprintable(Span text, Buffer *room) {
  if (escape_is_needless(text))
    return text;
  size_t length = span_length(text);
  bool is_utf8 = utf8_valid_length(text.at, length) == length;
  room->length = 0;
  while (!span_is_empty(text)) {
    const char *at = text.at;
    bool is_shown = is_utf8 ? !is_unprintable(utf8_take(&text)) : is_printable_ascii(*text.at++);
    for (; at < text.at; at++)
      (is_shown ? buffer_add_char : add_escape)(room, *at);
  }
  return span_of_buffer(room);
}

/* Markdown makes a link of what has "://" or "www." in it. */
static bool makes_link(Span text, const char *at) {
  if (*at == '.')
    return at - text.at >= 3 && span_is_any_case((Span){at - 3, at}, "WWW");
  return span_take(&(Span){at, text.end}, "://");
}

void escape_markdown(Buffer *out, Span text) {
  for (const char *at = text.at; at < text.end; at++) {
    if (is_one_of(*at, "\\`*_<>|&[]~$#") || makes_link(text, at))
      buffer_add_char(out, '\\');
    buffer_add_char(out, *at);
  }
}
