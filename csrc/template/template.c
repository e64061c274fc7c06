#include "template/template.h"

static bool is_padding(char c) {
  return is_one_of(c, " \t\r\n");
}

static bool is_equals(char c) {
  return c == '=';
}

/* These return the offset after the Lua string that starts at `at`, or one past the source. */
static size_t skip_short_string(Span source, size_t at) {
  char quote = source.at[at++];
  while (at < span_length(source) && source.at[at] != quote)
    at += source.at[at] == '\\' ? 2 : 1;
  return at + 1;
}

static size_t skip_long_string(Span source, size_t at, size_t level) {
  for (at += level + 2; at < span_length(source); at++) {
    if (source.at[at] == ']' && span_skip(source, at + 1, is_equals) == at + 1 + level &&
        span_char(source, at + 1 + level) == ']')
      return at + level + 2;
  }
  return at + 1;
}

static size_t skip_token(Span source, size_t at) {
  if (is_one_of(source.at[at], "\"'"))
    return skip_short_string(source, at);
  if (source.at[at] == '[') {
    size_t second = span_skip(source, at + 1, is_equals);
    if (span_char(source, second) == '[')
      return skip_long_string(source, at, second - at - 1);
  }
  return at + 1;
}

/* Returns the offset of the first closing brace that the expression did not open itself. */
static size_t find_closer(Span source, size_t at) {
  for (size_t depth = 0; at < span_length(source); at = skip_token(source, at)) {
    if (source.at[at] == '{')
      depth++;
    else if (source.at[at] == '}' && depth-- == 0)
      break;
  }
  return at;
}

/* In a run of braces the last two open the placeholder, as in ${{{name}}}. */
static size_t find_opener(Span source, size_t at) {
  const char *found = memmem(source.at + at, span_length(source) - at, "{{", 2);
  if (found == NULL)
    return span_length(source);
  at = (size_t)(found - source.at);
  while (span_char(source, at + 2) == '{')
    at++;
  return at;
}

TemplateReader template_reader(Span source) {
  return (TemplateReader){.source = source, .position = UTF8_START};
}

bool template_read_part(TemplateReader *reader, Part *part) {
  Span source = reader->source;
  size_t opener = find_opener(source, reader->at);
  *part = (Part){.literal = {source.at + reader->at, source.at + opener}};
  if (opener == span_length(source))
    return false;
  reader->position =
      utf8_advance(reader->position, (Span){source.at + reader->counted, source.at + opener});
  reader->counted = opener;
  part->position = reader->position;

  size_t start = span_skip(source, opener + 2, is_padding);
  size_t closer = find_closer(source, start);
  if (span_char(source, closer + 1) != '}') {
    reader->problem = "'{{' is not closed by '}}'; for the braces themselves, write {{\"{{\"}}";
    return false;
  }
  if (closer == start) {
    reader->problem = "the placeholder is empty; for the braces themselves, write {{\"{{\"}}";
    return false;
  }
  part->expression = span_strip_end((Span){source.at + start, source.at + closer}, is_padding);
  reader->at = closer + 2;
  return true;
}
