#include "export/csv.h"

#include <math.h>

#include "formats/number_text.h"

static bool looks_like_formula(Span text) {
  if (is_one_of(span_char(text, 0), "\t\r"))
    return true;
  Number number;
  return is_one_of(span_char(span_trim(text), 0), "=+@-") && !number_parse(text, &number);
}

void csv_write_text(Buffer *out, Span text) {
  /* A semicolon is the separator of spreadsheets in many languages. */
  bool is_quoted = span_has_any(text, "\",;\r\n");
  if (is_quoted)
    buffer_add_char(out, '"');
  /* The apostrophe keeps a spreadsheet from running the text as a formula. */
  if (looks_like_formula(text))
    buffer_add_char(out, '\'');
  if (!is_quoted) {
    buffer_add_span(out, text);
    return;
  }
  for (const char *at = text.at; at < text.end; at++) {
    if (*at == '"')
      buffer_add_char(out, '"');
    buffer_add_char(out, *at);
  }
  buffer_add_char(out, '"');
}

void csv_write_number(Buffer *out, Number number) {
  const double beyond_integers = 0x1p63;
  if (number.is_integer)
    number_write_integer(out, number.integer);
  else if (number.real == floor(number.real) && fabs(number.real) < beyond_integers)
    number_write_integer(out, (int64_t)number.real);
  else
    number_write_float(out, number.real);
}
