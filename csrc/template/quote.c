#include "template/quote.h"

#include <stdio.h>

#include "base/utf8.h"
#include "template/shell_grammar.h"

static bool is_plain_char(char c) {
  return is_name_char(c) || is_one_of(c, "./:@%+,=-");
}

bool is_plain_word(Span text) {
  return !span_is_empty(text) && span_skip(text, 0, is_plain_char) == span_length(text);
}

bool looks_like_assignment(Span text) {
  size_t at = span_skip(text, 0, is_name_char);
  if (span_char(text, at) == '+')
    at++;
  return span_char(text, at) == '=';
}

bool is_bare_word(Span text) {
  return is_plain_word(text) && !looks_like_assignment(text) && !shell_is_keyword(text);
}

/* Returns the length of the character at `at`, or 0 if it is not printable. */
static size_t printable_length(Span text, size_t at) {
  unsigned char byte = (unsigned char)text.at[at];
  if (byte < 0x80)
    return byte >= ' ' && byte != 0x7f;
  return utf8_length(text.at + at, text.at + span_length(text));
}

bool is_unprintable(Span text) {
  for (size_t at = 0; at < span_length(text);) {
    size_t length = printable_length(text, at);
    if (length == 0 && !is_one_of(text.at[at], "\t\n"))
      return true;
    at += length > 0 ? length : 1;
  }
  return false;
}

/* A quote is written "'", because bash 5.2 misreads \' in an array inside $(...). */
void quote_inside_single(Buffer *out, Span text) {
  const char *end = text.at + span_length(text);
  const char *at = text.at;
  for (const char *quote; (quote = memchr(at, '\'', (size_t)(end - at))) != NULL; at = quote + 1) {
    buffer_add(out, at, (size_t)(quote - at));
    buffer_add_text(out, "'\"'\"'");
  }
  buffer_add(out, at, (size_t)(end - at));
}

static void add_ansi_escape(Buffer *out, char byte) {
  char escape[sizeof "\\xff"];
  if (byte == '\n' || byte == '\t')
    (void)snprintf(escape, sizeof escape, "\\%c", byte == '\n' ? 'n' : 't');
  else
    (void)snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)byte);
  buffer_add_text(out, escape);
}

void quote_inside_ansi(Buffer *out, Span text) {
  for (size_t at = 0; at < span_length(text);) {
    size_t length = printable_length(text, at);
    if (length == 0) {
      add_ansi_escape(out, text.at[at++]);
    } else if (text.at[at] == '\'') {
      buffer_add_text(out, "'\"'\"$'");
      at++;
    } else {
      quote_with_backslashes(out, span_sized(text.at + at, length), "\\");
      at += length;
    }
  }
}

void quote_with_backslashes(Buffer *out, Span text, const char *special) {
  size_t unwritten = 0;
  for (size_t at = 0; at < span_length(text); at++) {
    if (is_one_of(text.at[at], special)) {
      buffer_add(out, text.at + unwritten, at - unwritten);
      buffer_add_char(out, '\\');
      unwritten = at;
    }
  }
  buffer_add(out, text.at + unwritten, span_length(text) - unwritten);
}

void quote_ansi(Buffer *out, Span text) {
  buffer_add_text(out, "$'");
  quote_inside_ansi(out, text);
  buffer_add_char(out, '\'');
}

void quote_always(Buffer *out, Span text) {
  if (is_unprintable(text)) {
    quote_ansi(out, text);
    return;
  }
  buffer_add_char(out, '\'');
  quote_inside_single(out, text);
  buffer_add_char(out, '\'');
}

void quote_if_needed(Buffer *out, Span text) {
  if (is_bare_word(text))
    buffer_add_span(out, text);
  else
    quote_always(out, text);
}

void quote_variable(Buffer *out, const char *before, Span name, const char *after) {
  buffer_add_text(out, before);
  buffer_add_text(out, "${");
  buffer_add_span(out, name);
  buffer_add_char(out, '}');
  buffer_add_text(out, after);
}
