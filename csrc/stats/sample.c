#include "stats/sample.h"

#include <math.h>
#include <stdlib.h>

static int compare_values(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

void sample_sort(Sample sample) {
  qsort(sample.values, sample.count, sizeof *sample.values, compare_values);
}

/* This is Hoare's selection. */
double sample_select(Sample sample, size_t index) {
  double *values = sample.values;
  ptrdiff_t wanted = (ptrdiff_t)index, first = 0, last = (ptrdiff_t)sample.count - 1;
  while (first < last) {
    double pivot = values[wanted];
    ptrdiff_t left = first, right = last;
    while (left <= right) {
      while (values[left] < pivot)
        left++;
      while (values[right] > pivot)
        right--;
      if (left <= right) {
        double held = values[left];
        values[left++] = values[right], values[right--] = held;
      }
    }
    first = right < wanted ? left : first, last = left > wanted ? right : last;
  }
  return values[wanted];
}

/* Summing the differences keeps the mean of equal values exact. */
double sample_mean(Sample sample) {
  long double first = sample.values[0], difference = 0;
  for (size_t i = 0; i < sample.count; i++)
    difference += sample.values[i] - first;
  return (double)(first + difference / (long double)sample.count);
}

double sample_deviation(Sample sample) {
  long double mean = sample_mean(sample), squares = 0;
  for (size_t i = 0; i < sample.count; i++)
    squares += (sample.values[i] - mean) * (sample.values[i] - mean);
  return (double)sqrtl(squares / (long double)(sample.count - 1));
}

double sample_median(Sample sorted) {
  double below = sorted.values[(sorted.count - 1) / 2], above = sorted.values[sorted.count / 2];
  /* Halving first cannot overflow. */
  return below == above ? below : below / 2 + above / 2;
}

double sample_median_deviation(Sample sorted) {
  double median = sample_median(sorted);
  for (size_t i = 0; i < sorted.count; i++)
    sorted.values[i] = fabs(sorted.values[i] - median);
  sample_sort(sorted);
  return sample_median(sorted);
}
