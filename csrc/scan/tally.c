#include "scan/tally.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Neumaier's summation, which also holds where a term is larger than the total. */
static void sum_add(Sum *sum, const Number *number) {
  long double term = number_value(number);
  long double total = sum->total + term;
  if (fabsl(sum->total) >= fabsl(term))
    sum->lost += (sum->total - total) + term;
  else
    sum->lost += (term - total) + sum->total;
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

/* False if the number takes the result beyond what a double holds. */
static bool take(Tally *tally, const Number *number) {
  switch (tally->reduce) {
  case REDUCE_MIN:
  case REDUCE_MAX: {
    int better = tally->reduce == REDUCE_MIN ? -1 : 1;
    if (tally->count == 1 || compare(number, &tally->chosen) == better)
      tally->chosen = *number;
    return true;
  }
  case REDUCE_MEAN:
  case REDUCE_SUM:
    sum_add(&tally->sum, number);
    return fabsl(tally->sum.total + tally->sum.lost) <=
           (tally->reduce == REDUCE_SUM ? DBL_MAX : LDBL_MAX);
  case REDUCE_MEDIAN:
  case REDUCE_ALL:
    buffer_add(&tally->kept, number, sizeof *number);
    return true;
  default:
    tally->chosen = *number;
    return true;
  }
}

static bool next_match_matters(const Tally *tally) {
  if (tally->reduce == REDUCE_FIRST)
    return tally->count == 0;
  return tally->reduce == REDUCE_LAST || (tally->reduce != REDUCE_COUNT && !tally->bad);
}

void tally_add(Tally *tally, Span text, bool is_fragment, Place place) {
  if (tally->skip > 0) {
    tally->skip--;
    return;
  }
  bool matters = next_match_matters(tally);
  tally->count++;
  if (!matters)
    return;
  Number number;
  tally->bad = is_fragment || !number_parse(text, &number) || !take(tally, &number);
  if (tally->bad) {
    tally->bad_text.length = 0;
    buffer_add_span(&tally->bad_text, text);
    tally->bad_is_fragment = is_fragment;
    tally->bad_place = place;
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

bool tally_value(Tally *tally, Number *value) {
  if (tally->reduce == REDUCE_COUNT) {
    *value = integer(tally->count);
    return true;
  }
  if (tally->count == 0 || tally->bad || tally->kept.failed || tally->reduce == REDUCE_ALL)
    return false;
  const Sum *sum = &tally->sum;
  long double total = sum->total + sum->lost;
  if (tally->reduce == REDUCE_SUM)
    *value = sum->has_reals || sum->wraps != 0 ? real(total) : integer(sum->integer);
  else if (tally->reduce == REDUCE_MEAN)
    *value = real(total / (long double)tally->count);
  else if (tally->reduce == REDUCE_MEDIAN)
    *value = median(&tally->kept);
  else
    *value = tally->chosen;
  return true;
}

void tally_free(Tally *tally) {
  buffer_free(&tally->kept);
  buffer_free(&tally->bad_text);
}
