/* A span is a slice of bytes that something else owns. It is not NUL-terminated.
   The functions are inline because the parsers call them for every token. */
#ifndef TIDEMARK_BASE_SPAN_H
#define TIDEMARK_BASE_SPAN_H

#include <stdint.h>
#include <string.h>

#include "base/ascii.h"
#include "base/buffer.h"

/* Any number of this many digits fits in an int64_t. */
enum { SPAN_MOST_DIGITS = 18 };

typedef struct {
  const char *at;
  const char *end;
} Span;

/* A parser returns a fault to say why it rejects a text, and NULL if it accepts the text. */
typedef const char *Fault;

/* Initializes a constant Span from a string literal. */
#define SPAN_LITERAL(text)                                                                         \
  { (text), &(text)[sizeof(text) - 1] }

static inline Span span_sized(const char *at, size_t length) {
  return (Span){at, at + length};
}

static inline Span span_of(const char *text) {
  return span_sized(text, strlen(text));
}

/* The span is valid until the buffer grows. */
static inline Span span_of_buffer(const Buffer *buffer) {
  return span_sized(buffer->length > 0 ? buffer->data : "", buffer->length);
}

static inline size_t span_length(Span span) {
  return (size_t)(span.end - span.at);
}

static inline bool span_is_empty(Span span) {
  return span.at == span.end;
}

static inline void buffer_add_span(Buffer *buffer, Span span) {
  buffer_add(buffer, span.at, span_length(span));
}

/* Returns the character at an index, or NUL if the index is past the end. */
static inline char span_char(Span span, size_t index) {
  if (index >= span_length(span))
    return '\0';
  return span.at[index];
}

/* Returns the last character, or NUL if the span is empty. */
static inline char span_last(Span span) {
  return span_char(span, span_length(span) - 1);
}

static inline bool span_equals(Span one, Span other) {
  size_t length = span_length(one);
  return length == span_length(other) && (length == 0 || memcmp(one.at, other.at, length) == 0);
}

static inline bool span_is(Span span, const char *text) {
  return span_equals(span, span_of(text));
}

/* Compares without regard to case. Unlike strncasecmp, it does not depend on the locale. */
static inline bool span_is_any_case(Span span, const char *text) {
  if (span_length(span) != strlen(text))
    return false;
  for (; !span_is_empty(span); span.at++, text++) {
    if (to_lower(*span.at) != to_lower(*text))
      return false;
  }
  return true;
}

/* An empty span may be NULL, which memchr must not be given. */
static inline bool span_has(Span span, char c) {
  return !span_is_empty(span) && memchr(span.at, c, span_length(span)) != NULL;
}

static inline bool span_has_any(Span span, const char *set) {
  while (*set != '\0' && !span_has(span, *set))
    set++;
  return *set != '\0';
}

static inline bool span_contains(Span span, const char *text) {
  return memmem(span.at, span_length(span), text, strlen(text)) != NULL;
}

/* Returns the index of the first character, from `start` on, that is not in the class. */
static inline size_t span_skip(Span span, size_t start, bool (*in_class)(char)) {
  while (start < span_length(span) && in_class(span.at[start]))
    start++;
  return start;
}

static inline bool span_is_name(Span span) {
  return !span_is_empty(span) && !is_digit(*span.at) &&
         span_skip(span, 0, is_name_char) == span_length(span);
}

/* Each span_take function consumes from the front of the span, and consumes nothing if it fails. */
static inline bool span_take(Span *span, const char *prefix) {
  size_t length = strlen(prefix);
  if (span_length(*span) < length || memcmp(span->at, prefix, length) != 0)
    return false;
  span->at += length;
  return true;
}

static inline Span span_take_while(Span *span, bool (*in_class)(char)) {
  Span taken = {span->at, span->at};
  while (taken.end < span->end && in_class(*taken.end))
    taken.end++;
  span->at = taken.end;
  return taken;
}

/* Consumes everything before the first of the `stops`, or the whole span if it has none. */
static inline Span span_take_until(Span *span, const char *stops) {
  Span taken = {span->at, span->at};
  while (taken.end < span->end && !is_one_of(*taken.end, stops))
    taken.end++;
  span->at = taken.end;
  return taken;
}

/* Consumes any separators, and then a word. Returns false if no word is left. */
static inline bool span_take_word(Span *span, const char *separators, Span *word) {
  while (is_one_of(span_char(*span, 0), separators))
    span->at++;
  *word = span_take_until(span, separators);
  return !span_is_empty(*word);
}

/* Returns true if the span is one of the `words`, which have spaces between them. */
static inline bool span_is_listed(Span span, const char *words) {
  Span rest = span_of(words);
  for (Span word; span_take_word(&rest, " ", &word);) {
    if (span_equals(word, span))
      return true;
  }
  return false;
}

/* Consumes an integer that has no sign and at most SPAN_MOST_DIGITS digits. */
static inline bool span_take_integer(Span *span, int64_t *value) {
  Span rest = *span;
  Span digits = span_take_while(&rest, is_digit);
  if (span_is_empty(digits) || span_length(digits) > SPAN_MOST_DIGITS)
    return false;
  *value = 0;
  for (const char *digit = digits.at; digit < digits.end; digit++)
    *value = *value * 10 + (*digit - '0');
  *span = rest;
  return true;
}

/* Removes the characters of a class from the end. */
static inline Span span_strip_end(Span span, bool (*in_class)(char)) {
  while (!span_is_empty(span) && in_class(span.end[-1]))
    span.end--;
  return span;
}

/* Removes the characters of a class from both ends. */
static inline Span span_strip(Span span, bool (*in_class)(char)) {
  span_take_while(&span, in_class);
  return span_strip_end(span, in_class);
}

static inline Span span_trim(Span span) {
  return span_strip(span, is_space);
}

/* Returns the last character that is not in the class, or NUL if there is none. */
static inline char span_last_outside(Span span, bool (*in_class)(char)) {
  return span_last(span_strip_end(span, in_class));
}

#endif
