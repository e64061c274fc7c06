/* Walks JSON without building it, and copies it with some values replaced. What is left of a trial,
   a metric or a point once its own numbers are cut out is the same for many, so Lua decodes and
   checks it only once.

   Any trouble sets `reader.problem`, which ends every loop. */
#ifndef TIDEMARK_SAMPLES_CUTTER_H
#define TIDEMARK_SAMPLES_CUTTER_H

#include "formats/json_text.h"

typedef struct {
  JsonReader *reader;
  const char *copied; /* the text before this is in `out` */
  Buffer *out;
} Cutter;

/* A list or an object that is being walked. */
typedef struct {
  JsonReader *reader;
  char closer;
  bool has_begun;
  uint32_t seen; /* a bit for each wanted name */
} Items;

enum { OTHER_NAME = -1 };

/* The opener is '[' or '{'. */
Items items_open(JsonReader *reader, char opener);

/* Moves to the start of the next item of a list. */
bool items_next(Items *items);

/* Moves to the start of the next member's value. `found` is the place of its name in `wanted`,
   which ends with an empty span, or OTHER_NAME. A wanted name that comes twice is trouble, and so
   is any name with an escape, which might spell one. */
bool items_next_member(Items *items, const Span *wanted, int *found);

#define WANTED(name)                                                                               \
  { (name), &(name)[sizeof(name) - 1] }

/* Checks a value and passes over it. It refuses a deep nesting sooner than the decoder does. */
void skip_value(JsonReader *reader);

/* These pass over a value too, and return false if it is of another kind. */
bool take_number(JsonReader *reader, Number *number);
bool take_integer(JsonReader *reader, int64_t least, int64_t most, int64_t *integer);
bool take_unescaped(JsonReader *reader, Span *text);

/* Empties `out`, and starts to copy at the reader's place. */
Cutter cutter_start(JsonReader *reader, Buffer *out);

/* Replaces the text from `start` up to the reader's place. */
void cutter_replace(Cutter *cutter, const char *start, const char *replacement);

/* Copies up to the reader's place, and returns all of the copy. */
Span cutter_end(Cutter *cutter);

#endif
