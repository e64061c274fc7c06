#include "scan/reducer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* A long double is several times as slow as a double, so it is used only above this. */
#define HUGE_TERM 1e280

/* This is Neumaier's compensated summation, which also works if a term is larger than the total. */
static void add_term(Sum *sum, double term) {
  double total = sum->total + term;
  if (fabs(sum->total) >= fabs(term))
    sum->compensation += (sum->total - total) + term;
  else
    sum->compensation += (term - total) + sum->total;
  sum->total = total;
}

/* Returns false if the sum is now too large for a double. */
static bool sum_add(Sum *sum, const Number *number) {
  if (number->is_integer) {
    /* A double holds each of these two parts exactly. */
    int64_t low = number->integer % (INT64_C(1) << 32);
    add_term(sum, (double)low);
    add_term(sum, (double)(number->integer - low));
    if (__builtin_add_overflow(sum->integer, number->integer, &sum->integer))
      sum->wraps += number->integer < 0 ? -1 : 1;
    return true;
  }
  sum->has_reals = true;
  if (fabs(number->real) < HUGE_TERM) {
    add_term(sum, number->real);
    return true;
  }
  sum->huge += number->real;
  return fabsl(sum->huge) <= DBL_MAX;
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
    return sum_add(&reducer->sum, number) || reducer->reduce == REDUCE_MEAN;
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
  long double total = sum->huge + sum->total + sum->compensation;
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
