#include "stats/critical.h"

#include <math.h>

enum { MOST_STEPS = 10000, MOST_EXACT_PAIRS = 2500 };

static const double PRECISION = 1e-13;

/* A tail probability is convex, so Newton's method approaches the root from below and never
   overshoots. The same holds in `critical_student`. */
double critical_normal(double tail) {
  double z = 0;
  for (int i = 0; i < MOST_STEPS; i++) {
    double density = exp(-z * z / 2) / sqrt(2 * M_PI);
    double step = (erfc(z / M_SQRT2) / 2 - tail) / density;
    z += step;
    if (step <= PRECISION * z)
      break;
  }
  return z;
}

static double beta_term(double a, double b, double x, int index) {
  double m = floor(index / 2.0);
  if (index % 2 == 0)
    return m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
  return -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
}

/* The regularized incomplete beta function, as a continued fraction by Lentz's method. It
   converges quickly for x below (a + 1) / (a + b + 2). */
static double incomplete_beta(double a, double b, double x) {
  double fraction = 1, numerators = 1, denominators = 0;
  for (int index = 1; index < MOST_STEPS; index++) {
    double term = beta_term(a, b, x, index);
    numerators = 1 + term / numerators;
    denominators = 1 / (1 + term * denominators);
    fraction *= numerators * denominators;
    if (fabs(numerators * denominators - 1) < PRECISION)
      break;
  }
  double log_beta = lgamma(a) + lgamma(b) - lgamma(a + b);
  return exp(a * log(x) + b * log1p(-x) - log_beta) / (a * fraction);
}

static double student_tail(double t, double degrees) {
  double a = degrees / 2, b = 0.5, x = degrees / (degrees + t * t);
  if (x < (a + 1) / (a + b + 2))
    return incomplete_beta(a, b, x) / 2;
  return (1 - incomplete_beta(b, a, t * t / (degrees + t * t))) / 2;
}

double critical_student(double tail, double degrees) {
  double peak = exp(lgamma((degrees + 1) / 2) - lgamma(degrees / 2)) / sqrt(degrees * M_PI);
  double t = critical_normal(tail);
  for (int i = 0; i < MOST_STEPS; i++) {
    double density = peak * pow(1 + t * t / degrees, -(degrees + 1) / 2);
    double step = (student_tail(t, degrees) - tail) / density;
    t += step;
    if (step <= PRECISION * t)
      break;
  }
  return t;
}

size_t critical_sign_rank(double tail, size_t count) {
  /* The chance is kept as a logarithm, since 2 to the power of -count can underflow a double. */
  double log_chance = -(double)count * M_LN2, total = exp(log_chance);
  size_t rank = 0;
  while (total <= tail) {
    log_chance += log((double)(count - rank) / (double)(rank + 1));
    total += exp(log_chance);
    rank++;
  }
  return rank;
}

/* The number of orderings that give each value of U is a coefficient of a Gaussian binomial, which
   this builds one factor at a time. */
static size_t exact_pair_rank(double tail, size_t fewer, size_t more) {
  double orderings[MOST_EXACT_PAIRS / 2 + 1] = {1}, all = 1;
  size_t middle = fewer * more / 2;
  for (size_t i = 1; i <= fewer; i++) {
    for (size_t u = middle; u >= more + i; u--)
      orderings[u] -= orderings[u - more - i];
    for (size_t u = i; u <= middle; u++)
      orderings[u] += orderings[u - i];
    all = all * (double)(more + i) / (double)i;
  }
  size_t rank = 0;
  double total = orderings[0];
  while (rank < middle && total <= tail * all)
    total += orderings[++rank];
  return rank;
}

size_t critical_pair_rank(double tail, size_t first_count, size_t second_count) {
  size_t fewer = first_count < second_count ? first_count : second_count;
  size_t more = first_count + second_count - fewer;
  double pairs = (double)fewer * (double)more;
  if (pairs <= MOST_EXACT_PAIRS)
    return exact_pair_rank(tail, fewer, more);
  /* U has thinner tails than the normal curve, so this errs towards wider intervals. */
  double deviation = sqrt(pairs * (double)(fewer + more + 1) / 12);
  return (size_t)fmax(0, floor(pairs / 2 - critical_normal(tail) * deviation));
}
