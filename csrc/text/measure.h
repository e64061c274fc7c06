/* Measures and shortens UTF-8 text. A byte that is not UTF-8 counts as one character. */
#ifndef TIDEMARK_TEXT_MEASURE_H
#define TIDEMARK_TEXT_MEASURE_H

#include "base/span.h"

#define MEASURE_ELLIPSIS "..."

size_t measure_characters(Span text);

/* Returns how many columns the text takes in a terminal. */
size_t measure_width(Span text);

/* Returns false if the text has at most `most` characters. Otherwise it shortens the text so that
   it has that many with MEASURE_ELLIPSIS after it. */
bool measure_clip(Span *text, int64_t most);

/* Removes white space from both ends, and the invisible spaces that come with pasting from a web
   page. */
Span measure_visible(Span text);

/* The longest word that `measure_edits` takes as its first. */
enum { MEASURE_LONGEST_WORD = 64 };

/* Counts the edits that turn one word into another. Swapping two neighbours counts as one edit. */
size_t measure_edits(Span word, Span other);

#endif
