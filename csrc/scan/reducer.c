#include "scan/reducer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* This is Neumaier's compensated summation, which also works if a term is larger than the total. */
static void sum_add(Sum *sum, const Number *number) {
  long double term = number_value(number);
  long double total = sum->total + term;
  if (fabsl(sum->total) >= fabsl(term))
    sum->compensation += (sum->total - total) + term;
  else
    sum->compensation += (term - total) + sum->total;
  sum->total = total;
  if (!number->is_integer)
    sum->has_reals = true;
  else if (__builtin_add_overflow(sum->integer, number->integer, &sum->integer))
    sum->wraps += number->integer < 0 ? -1 : 1;
}

static int compare(const void *one, const void *other) {
  long double left = number_value(one);
  long double right = number_value(other);
  return (left > right) - (left < right);
}

/* Returns false if the number makes the result too large for a double. */
static bool accumulate(Reducer *reducer, const Number *number) {
  switch (reducer->reduce) {
  case REDUCE_MIN:
  case REDUCE_MAX: {
    int better = reducer->reduce == REDUCE_MIN ? -1 : 1;
    if (reducer->count == 1 || compare(number, &reducer->chosen) == better)
      reducer->chosen = *number;
    return true;
  }
  case REDUCE_MEAN:
  case REDUCE_SUM:
    sum_add(&reducer->sum, number);
    return fabsl(reducer->sum.total + reducer->sum.compensation) <=
           (reducer->reduce == REDUCE_SUM ? DBL_MAX : LDBL_MAX);
  case REDUCE_MEDIAN:
  case REDUCE_ALL:
    buffer_add(&reducer->kept, number, sizeof *number);
    return true;
  default:
    reducer->chosen = *number;
    return true;
  }
}

void quote_set(Quote *quote, Span text, Location location) {
  quote->is_set = true;
  quote->text.length = 0;
  buffer_add_span(&quote->text, text);
  quote->location = location;
}

bool reducer_count(Reducer *reducer) {
  if (reducer->in_source++ < reducer->skip_each)
    return false;
  if (reducer->skip > 0) {
    reducer->skip--;
    return false;
  }
  reducer->count++;
  if (reducer->reduce == REDUCE_FIRST)
    return reducer->count == 1;
  if (reducer->reduce != REDUCE_LAST)
    return reducer->reduce != REDUCE_COUNT && !reducer->bad.is_set;
  reducer->bad.is_set = reducer->converted.is_set = false;
  return true;
}

void reducer_add(Reducer *reducer, Span text, bool is_partial, Location location) {
  Number number;
  Reading reading = is_partial ? READ_NOTHING : notation_read(text, reducer->notation, &number);
  if (reading == READ_NOTHING || !accumulate(reducer, &number)) {
    quote_set(&reducer->bad, text, location);
    reducer->bad_is_partial = is_partial;
  } else if (reading != READ_DIGITS && !reducer->converted.is_set) {
    quote_set(&reducer->converted, text, location);
    reducer->conversion = reading;
  }
}

static Number integer(int64_t value) {
  return (Number){.is_integer = true, .integer = value};
}

static Number real(long double value) {
  return (Number){.real = (double)value};
}

static Number median(Buffer *kept) {
  Number *numbers = (Number *)kept->data;
  size_t count = kept->length / sizeof *numbers;
  qsort(numbers, count, sizeof *numbers, compare);
  return real(number_value(&numbers[(count - 1) / 2]) / 2 + number_value(&numbers[count / 2]) / 2);
}

bool reducer_value(Reducer *reducer, Number *value) {
  if (reducer->reduce == REDUCE_COUNT) {
    *value = integer(reducer->count);
    return true;
  }
  if (reducer->count == 0 || reducer->bad.is_set || reducer->kept.failed ||
      reducer->reduce == REDUCE_ALL)
    return false;
  const Sum *sum = &reducer->sum;
  long double total = sum->total + sum->compensation;
  if (reducer->reduce == REDUCE_SUM)
    *value = sum->has_reals || sum->wraps != 0 ? real(total) : integer(sum->integer);
  else if (reducer->reduce == REDUCE_MEAN)
    *value = real(total / (long double)reducer->count);
  else if (reducer->reduce == REDUCE_MEDIAN)
    *value = median(&reducer->kept);
  else
    *value = reducer->chosen;
  return true;
}

void reducer_free(Reducer *reducer) {
  buffer_free(&reducer->kept);
  buffer_free(&reducer->bad.text);
  buffer_free(&reducer->converted.text);
}
