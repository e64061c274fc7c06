#include "stats/pairs.h"

#include <math.h>

/* How many differences are at most a limit, and the nearest difference on each side of it. */
typedef struct {
  size_t count_within;
  double greatest_within, least_beyond;
} Partition;

static Partition partition_at(Sample before, Sample after, double limit) {
  Partition partition = {0, -INFINITY, INFINITY};
  size_t within = 0;
  for (size_t i = 0; i < before.count; i++) {
    double from = before.values[i];
    while (within < after.count && after.values[within] - from <= limit)
      within++;
    partition.count_within += within;
    if (within > 0)
      partition.greatest_within = fmax(partition.greatest_within, after.values[within - 1] - from);
    if (within < after.count)
      partition.least_beyond = fmin(partition.least_beyond, after.values[within] - from);
  }
  return partition;
}

/* This is a bisection. Both ends are always differences that occur, so they meet exactly. */
double pairs_difference(Sample before, Sample after, size_t rank) {
  double low = after.values[0] - before.values[before.count - 1];
  double high = after.values[after.count - 1] - before.values[0];
  while (low < high) {
    double middle = low / 2 + high / 2;
    Partition partition = partition_at(before, after, low < middle && middle < high ? middle : low);
    if (partition.count_within >= rank)
      high = partition.greatest_within;
    else
      low = partition.least_beyond;
  }
  return low;
}
