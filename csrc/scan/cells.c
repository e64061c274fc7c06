#include "scan/cells.h"

bool cells_next_word(Span *rest, Span *word) {
  *rest = span_strip(*rest, is_blank);
  word->at = rest->at;
  while (rest->at < rest->end && !is_blank(*rest->at))
    rest->at++;
  word->end = rest->at;
  return word->end > word->at;
}

bool cells_next_title(Span *rest, Span *title) {
  if (!cells_next_word(rest, title))
    return false;
  Span word;
  while (span_length(*rest) >= 2 && rest->at[0] == ' ' && !is_blank(rest->at[1])) {
    cells_next_word(rest, &word);
    title->end = word.end;
  }
  return true;
}

bool cells_split_pair(Span line, char separator, Span *key, Span *value) {
  const char *middle = memchr(line.at, separator, span_length(line));
  if (middle == NULL)
    return false;
  *key = span_strip((Span){line.at, middle}, is_blank);
  *value = span_strip((Span){middle + 1, line.end}, is_blank);
  return span_length(*key) > 0;
}
