/* Measures memory bandwidth with four loops over three arrays: copy, scale, add and triad.
   It counts the bytes that a loop names, not those that a cache reads before it writes. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { EXIT_USAGE = 2, PASSES = 5, PAGE_BYTES = 4096, MOST_THREADS = 65536, START_VALUES = 1021 };
enum { COPY, SCALE, ADD, TRIAD, KERNEL_COUNT };

/* Other work on the machine, or on its host, takes bandwidth in spells that outlast the passes of
   small arrays. So the passes are repeated in rounds, until they have taken this long. */
static const double LEAST_SECONDS = 0.5;
enum { MOST_ROUNDS = 10 };

static const double SCALAR = 3.0;
static const double BYTES_PER_GB = 1e9;

static const struct {
  const char *name;
  int arrays_touched;
} kernels[KERNEL_COUNT] = {{"copy", 2}, {"scale", 2}, {"add", 3}, {"triad", 3}};

typedef struct {
  double *a, *b, *c;
  size_t length;
  int threads;
} Work;

static _Noreturn void refuse(const char *problem, const char *text) {
  (void)fprintf(stderr,
                "stream: %s%s\n"
                "usage: stream THREADS SIZE\n"
                "  SIZE is the bytes in each of three arrays, such as 128M (K, M and G count in "
                "1024s)\n",
                problem, text);
  exit(EXIT_USAGE);
}

/* Gives 0 unless the text starts with a number that fits. */
static unsigned long long leading_number(const char *text, char **rest) {
  errno = 0;
  unsigned long long number = strtoull(text, rest, 10);
  return isdigit((unsigned char)text[0]) && errno == 0 ? number : 0;
}

static int parse_threads(const char *text) {
  char *rest = NULL;
  unsigned long long threads = leading_number(text, &rest);
  if (threads == 0 || threads > MOST_THREADS || *rest != '\0')
    refuse("not a number of threads: ", text);
  return (int)threads;
}

static size_t parse_size(const char *text) {
  static const char units[] = "KMG";
  char *rest = NULL;
  unsigned long long count = leading_number(text, &rest);
  const char *unit = *rest != '\0' ? strchr(units, *rest) : NULL;
  int shift = unit != NULL ? 10 * (int)(unit - units + 1) : 0;
  if (count == 0 || rest[unit != NULL] != '\0' || count > SIZE_MAX >> shift)
    refuse("not a size: ", text);
  if (count << shift < PAGE_BYTES)
    refuse("too small to time, below 4K: ", text);
  return (size_t)count << shift;
}

static double *allocate(size_t bytes) {
  void *memory = NULL;
  int error = posix_memalign(&memory, PAGE_BYTES, bytes);
  if (error != 0) {
    (void)fprintf(stderr, "stream: cannot allocate %zu bytes: %s\n", bytes, strerror(error));
    exit(EXIT_FAILURE);
  }
  return memory;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* Neighbours differ, so that a misplaced element fails the validation. */
static double start_value(size_t index) {
  return (double)(1 + index % START_VALUES);
}

/* A page is placed near the thread that first writes it, so this shares out as the kernels do. */
static void fill(const Work *work) {
#pragma omp parallel for schedule(static) num_threads(work->threads)
  for (size_t i = 0; i < work->length; i++) {
    work->a[i] = start_value(i);
    work->b[i] = 0;
    work->c[i] = 0;
  }
}

/* One thread's share. Without `restrict`, the copy cannot become a memcpy, which may bypass the
   cache and so measure something else than the other three. */
static void run_share(int kernel, const Work *work) {
  double *a = work->a, *b = work->b, *c = work->c;
  size_t length = work->length;
  if (kernel == COPY) {
#pragma omp for schedule(static)
    for (size_t i = 0; i < length; i++)
      c[i] = a[i];
  } else if (kernel == SCALE) {
#pragma omp for schedule(static)
    for (size_t i = 0; i < length; i++)
      b[i] = SCALAR * c[i];
  } else if (kernel == ADD) {
#pragma omp for schedule(static)
    for (size_t i = 0; i < length; i++)
      c[i] = a[i] + b[i];
  } else {
#pragma omp for schedule(static)
    for (size_t i = 0; i < length; i++)
      a[i] = b[i] + SCALAR * c[i];
  }
}

/* Gives the seconds taken. The team is counted every time, as OpenMP may shrink it at will. */
static double time_kernel(int kernel, const Work *work, int *team) {
  int members = 0;
  double start = now();
#pragma omp parallel num_threads(work->threads) reduction(+ : members)
  {
    members++;
    run_share(kernel, work);
  }
  *team = members;
  return now() - start;
}

static bool measure(const Work *work, double best_seconds[KERNEL_COUNT], double *total_seconds) {
  int team = 0;
  for (int pass = 0; pass < PASSES; pass++) {
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
      double seconds = time_kernel(kernel, work, &team);
      if (team != work->threads) {
        (void)fprintf(stderr, "stream: asked for %d threads but had %d\n", work->threads, team);
        return false;
      }
      *total_seconds += seconds;
      /* The first pass only warms up. */
      if (pass > 0 && seconds < best_seconds[kernel])
        best_seconds[kernel] = seconds;
    }
  }
  return true;
}

/* Every value is a small whole number, so the comparison can be exact. */
static bool validate(const Work *work) {
  double a = 1, b = 0, c = 0;
  for (int pass = 0; pass < PASSES; pass++) {
    b = SCALAR * a;
    c = a + b;
    a = b + SCALAR * c;
  }
  size_t wrong = 0;
#pragma omp parallel for schedule(static) num_threads(work->threads) reduction(+ : wrong)
  for (size_t i = 0; i < work->length; i++) {
    double start = start_value(i);
    wrong += work->a[i] != a * start || work->b[i] != b * start || work->c[i] != c * start;
  }
  if (wrong > 0)
    (void)fprintf(stderr, "stream: %zu of %zu elements are wrong\n", wrong, work->length);
  return wrong == 0;
}

static bool report(const Work *work, const double best_seconds[KERNEL_COUNT]) {
  size_t bytes = work->length * sizeof(double);
  printf("threads: %d\n", work->threads);
  printf("bytes per array: %zu\n", bytes);
  for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
    double gigabytes = kernels[kernel].arrays_touched * (double)bytes / BYTES_PER_GB;
    printf("%s: %.6g GB/s\n", kernels[kernel].name, gigabytes / best_seconds[kernel]);
  }
  return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
  if (argc != 3)
    refuse("expected two arguments", "");
  int threads = parse_threads(argv[1]);
  size_t bytes = parse_size(argv[2]);
  Work work = {allocate(bytes), allocate(bytes), allocate(bytes), bytes / sizeof(double), threads};
  double best_seconds[KERNEL_COUNT] = {INFINITY, INFINITY, INFINITY, INFINITY}, seconds = 0;
  bool passed = true;
  for (int round = 0; passed && round < MOST_ROUNDS && seconds < LEAST_SECONDS; round++) {
    fill(&work);
    passed = measure(&work, best_seconds, &seconds) && validate(&work);
  }
  passed = passed && report(&work, best_seconds);
  free(work.a);
  free(work.b);
  free(work.c);
  return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
