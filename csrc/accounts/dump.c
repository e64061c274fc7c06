#include "accounts/dump.h"

#include <string.h>

/* This limits the memory that a row can take if it never ends. */
enum { LONGEST_JOINED_ROW = 1 << 20 };

const char *dump_find_delimiter(Span text, Span delimiter) {
  const char *found =
      span_length(delimiter) == 1
          ? memchr(text.at, *delimiter.at, span_length(text))
          : memmem(text.at, span_length(text), delimiter.at, span_length(delimiter));
  return found == NULL ? text.end : found;
}

/* Consumes a quoted cell, and returns the text between its quotes. */
static Span take_quoted(Span *text) {
  const char *first = ++text->at;
  do {
    span_take_until(text, "\"");
  } while (span_take(text, "\"\""));
  Span inside = {first, text->at};
  span_take(text, "\"");
  return inside;
}

static size_t split(Dump *dump, Span text) {
  const Layout *layout = &dump->layout;
  size_t count = 0;
  while (count < DUMP_MOST_CELLS) {
    bool is_quoted = layout->may_quote && !span_is_empty(text) && *text.at == '"';
    Span inside = is_quoted ? take_quoted(&text) : text;
    const char *end = dump_find_delimiter(text, layout->delimiter);
    dump->cells[count++] = is_quoted ? inside : (Span){text.at, end};
    if (end == text.end)
      break;
    text.at = end + span_length(layout->delimiter);
  }
  return count;
}

static bool is_empty_row(const Dump *dump, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!span_is_empty(span_trim(dump->cells[i])))
      return false;
  }
  return true;
}

static bool next_line(Dump *dump) {
  bool has_line = dump->is_line_unused || lines_next(&dump->lines, &dump->line);
  dump->is_line_unused = false;
  return has_line;
}

static Span line_text(const Dump *dump) {
  return (Span){dump->line.bytes, dump->line.bytes + dump->line.length};
}

static bool breaks_in_free_text(const Layout *layout, size_t count) {
  return count < layout->width && count >= layout->first_free_text &&
         count <= layout->last_free_text;
}

/* Joins the lines of a row whose free text holds line breaks. A line that would give the row too
   many cells starts the next row. */
static size_t join_lines(Dump *dump, size_t count) {
  Buffer *joined = &dump->joined;
  joined->length = 0;
  buffer_add(joined, dump->line.bytes, dump->line.length);
  while (breaks_in_free_text(&dump->layout, count) && next_line(dump)) {
    size_t own = split(dump, line_text(dump));
    buffer_add_char(joined, '\n');
    buffer_add(joined, dump->line.bytes, dump->line.length);
    if (own >= dump->layout.width || count + own - 1 > dump->layout.width || joined->failed ||
        joined->length > LONGEST_JOINED_ROW) {
      dump->is_line_unused = true;
      break;
    }
    count = split(dump, (Span){joined->data, joined->data + joined->length});
  }
  return count;
}

/* Extra cells come from delimiters in the free text, unless there are enough of them for a second
   row. */
static Fault assign_cells(const Dump *dump, size_t count, Row *row) {
  const Layout *layout = &dump->layout;
  if (count < layout->width)
    return "it has fewer fields than the header";
  size_t surplus = count - layout->width;
  if (surplus > 0 && (layout->last_free_text == 0 || surplus + 1 >= layout->width))
    return "it has more fields than the header";
  for (size_t column = 0; column < COLUMN_COUNT; column++) {
    size_t position = layout->positions[column];
    if (surplus > 0 && position > layout->first_free_text && position < layout->last_free_text)
      return "its free text holds the delimiter, so its fields cannot be told apart";
    position += position > layout->last_free_text ? surplus : 0;
    row->cells[column] = position == 0 ? span_of("") : span_trim(dump->cells[position - 1]);
  }
  return NULL;
}

bool dump_next(Dump *dump, Row *row) {
  size_t count = 0;
  do {
    if (!next_line(dump))
      return false;
    count = split(dump, line_text(dump));
  } while (is_empty_row(dump, count));
  row->line = dump->line.number;
  if (memchr(dump->line.bytes, '\0', dump->line.length) != NULL) {
    row->fault = "it holds NUL bytes";
    return true;
  }
  if (breaks_in_free_text(&dump->layout, count))
    count = join_lines(dump, count);
  row->fault = assign_cells(dump, count, row);
  return true;
}

void dump_close(Dump *dump) {
  lines_close(&dump->lines);
  buffer_free(&dump->joined);
}
