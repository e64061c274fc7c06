#include "stats/rate.h"

#include <math.h>

/* Returns the logarithm of the number of ways to choose. */
static double log_choices(int64_t total, int64_t chosen) {
  double sum = 0;
  for (int64_t i = 1; i <= chosen; i++)
    sum += log((double)(total - chosen + i) / (double)i);
  return sum;
}

double rate_chance_of_rise(Rate before, Rate after) {
  int64_t hits = before.hits + after.hits;
  double all = log_choices(before.count + after.count, hits), chance = 0;
  for (int64_t own = after.hits; own <= hits && own <= after.count; own++)
    chance += exp(log_choices(after.count, own) + log_choices(before.count, hits - own) - all);
  return chance;
}
