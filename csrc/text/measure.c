#include "text/measure.h"

#include "base/utf8.h"

size_t measure_characters(Span text) {
  size_t count = 0;
  for (; !span_is_empty(text); count++)
    utf8_take(&text);
  return count;
}

/* These ranges hold the East Asian scripts, their full-width forms, and emoji. */
static bool is_wide(uint32_t code) {
  return (code >= 0x2E80 && code <= 0xD7A3) || (code >= 0xFF00 && code <= 0xFF60) ||
         code >= 0x1F300;
}

size_t measure_width(Span text) {
  size_t columns = 0;
  for (; !span_is_empty(text) && (unsigned char)*text.at < 0x80; text.at++)
    columns++;
  while (!span_is_empty(text))
    columns += is_wide(utf8_take(&text)) ? 2 : 1;
  return columns;
}

static bool is_in_number(char c) {
  return is_digit(c) || c == '.';
}

/* Moves a cut that is inside a number to the number's start, unless that is the text's start. */
static const char *before_number(Span text, const char *cut) {
  const char *start = cut;
  while (cut < text.end && is_in_number(*cut) && start > text.at && is_in_number(start[-1]))
    start--;
  return start > text.at ? start : cut;
}

Span measure_take_line(Span *text, size_t width) {
  const char *cut = text->at, *space = NULL;
  Span rest = *text;
  for (size_t used = 0; !span_is_empty(rest); cut = rest.at) {
    space = *cut == ' ' && cut > text->at ? cut : space;
    used += is_wide(utf8_take(&rest)) ? 2 : 1;
    if (used > width && cut > text->at)
      break;
  }
  if (cut < text->end)
    cut = space != NULL ? space : before_number(*text, cut);
  Span line = {text->at, cut};
  text->at = cut;
  while (span_take(text, " "))
    continue;
  return line;
}

bool measure_clip(Span *text, int64_t most) {
  if ((int64_t)span_length(*text) <= most || (int64_t)measure_characters(*text) <= most)
    return false;
  Span rest = *text;
  for (int64_t count = (int64_t)strlen(MEASURE_ELLIPSIS); count < most; count++)
    utf8_take(&rest);
  text->end = before_number(*text, rest.at);
  return true;
}

static bool is_invisible(uint32_t code) {
  return code < 0x80 ? is_space((char)code)
                     : code == 0xA0 || code == 0x200B || code == 0x202F || code == 0xFEFF;
}

Span measure_visible(Span text) {
  Span visible = {text.at, text.at};
  while (!span_is_empty(text)) {
    if (!is_invisible(utf8_take(&text)))
      visible.end = text.at;
    else if (span_is_empty(visible))
      visible = (Span){text.at, text.at};
  }
  return visible;
}

static size_t least(size_t a, size_t b) {
  return a < b ? a : b;
}

/* Row i holds the edits from each prefix of `word` to the first i bytes of `other`. */
size_t measure_edits(Span word, Span other) {
  size_t rows[3][MEASURE_LONGEST_WORD + 1] = {0};
  for (size_t i = 0; i <= span_length(other); i++) {
    size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    for (size_t j = 0; j <= span_length(word); j++) {
      if (i == 0 || j == 0) {
        row[j] = i + j;
        continue;
      }
      size_t change = other.at[i - 1] != word.at[j - 1];
      row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + change);
      if (i > 1 && j > 1 && other.at[i - 1] == word.at[j - 2] && other.at[i - 2] == word.at[j - 1])
        row[j] = least(row[j], two_above[j - 2] + 1);
    }
  }
  return rows[span_length(other) % 3][span_length(word)];
}
