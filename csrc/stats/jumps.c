#include "stats/jumps.h"

#include <math.h>
#include <stdlib.h>

/* One stall among six values seldom means that a sixth of all trials stall, so each level is
   credited with this many values fewer than it has. */
static const double DISCOUNT = 0.75;

/* Takes the least value off the front of two sorted samples. */
static double take_least(Sample *a, Sample *b) {
  Sample *from = b->count == 0 || (a->count > 0 && a->values[0] <= b->values[0]) ? a : b;
  from->count--;
  return *from->values++;
}

Jump jump_find(Sample sorted, Sample other_sorted) {
  size_t count = sorted.count + other_sorted.count;
  double origin = sorted.values[0], sum = 0, squares = 0;
  Sample a = sorted, b = other_sorted;
  for (size_t i = 0; i < count; i++) {
    double value = take_least(&a, &b) - origin;
    sum += value;
    squares += value * value;
  }
  squares -= sum * sum / (double)count;
  Jump best = {.squares = INFINITY};
  double lower_sum = 0;
  for (size_t i = 1; i < count; i++) {
    lower_sum += take_least(&sorted, &other_sorted) - origin;
    double lower = (double)i, upper = (double)(count - i);
    double size = (sum - lower_sum) / upper - lower_sum / lower;
    double left = fmax(0, squares - size * size * lower * upper / (double)count);
    if (left < best.squares)
      best = (Jump){size, (upper - DISCOUNT) / ((double)count - 2 * DISCOUNT), left};
  }
  return best;
}

static int largest_first(const void *left, const void *right) {
  const Jump *a = left, *b = right;
  return (a->size < b->size) - (a->size > b->size);
}

void jumps_sort(Jump *jumps, size_t count) {
  qsort(jumps, count, sizeof *jumps, largest_first);
}

double jumps_likely_size(const Jump *sorted, size_t count, size_t repeats, double limit) {
  double chance = 0;
  for (size_t i = 0; i < count; i++) {
    chance += pow(sorted[i].upper_chance * (1 - sorted[i].upper_chance), (double)repeats);
    if (chance > limit)
      return sorted[i].size;
  }
  return 0;
}
