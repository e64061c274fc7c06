#include "gaussian/process.h"

#include <math.h>

/* Keeps the likelihood finite when all values are equal. */
static const double LEAST_VARIANCE = 1e-12;

static double correlation(const Gaussian *model, const double *a, const double *b) {
  double squares = 0, shared = 0;
  for (size_t i = 0; i < model->axis_count; i++) {
    Axis axis = model->axes[i];
    double gap = axis.ordered ? a[i] - b[i] : (double)(a[i] != b[i]);
    squares += gap * gap / (axis.length * axis.length);
    shared += (double)(gap == 0);
  }
  double distance = sqrt(5 * squares);
  double smooth = (1 + distance + distance * distance / 3) * exp(-distance);
  return (smooth + model->effect_variance * shared) /
         (1 + model->effect_variance * (double)model->axis_count);
}

static double dot(const double *a, const double *b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; i++)
    sum += a[i] * b[i];
  return sum;
}

/* Solves in place by forward substitution, with the first `count` rows of the Cholesky factor. */
static void solve(const Gaussian *model, double *vector, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const double *row = model->factor + i * model->count;
    vector[i] = (vector[i] - dot(row, vector, i)) / row[i];
  }
}

/* Computes the correlations of an input with the first `count` known inputs, and solves them with
   the Cholesky factor. */
static void project(const Gaussian *model, const double *input, double *vector, size_t count) {
  for (size_t i = 0; i < count; i++)
    vector[i] = correlation(model, input, model->inputs + i * model->axis_count);
  solve(model, vector, count);
}

static bool factorize(Gaussian *model) {
  for (size_t i = 0; i < model->count; i++) {
    double *row = model->factor + i * model->count;
    project(model, model->inputs + i * model->axis_count, row, i);
    double unexplained = 1 + model->noise - dot(row, row, i);
    if (!(unexplained > 0))
      return false;
    row[i] = sqrt(unexplained);
  }
  return true;
}

bool gaussian_fit(Gaussian *model) {
  if (!factorize(model))
    return false;
  size_t count = model->count;
  double *ones = model->scratch, *residuals = model->residuals;
  for (size_t i = 0; i < count; i++) {
    ones[i] = 1;
    residuals[i] = model->values[i];
  }
  solve(model, ones, count);
  solve(model, residuals, count);
  model->mean = dot(ones, residuals, count) / dot(ones, ones, count);

  double half_log_determinant = 0;
  for (size_t i = 0; i < count; i++) {
    residuals[i] -= model->mean * ones[i];
    half_log_determinant += log(model->factor[i * count + i]);
  }
  model->variance = fmax(dot(residuals, residuals, count) / (double)count, LEAST_VARIANCE);
  model->log_likelihood =
      -(double)count / 2 * (log(2 * M_PI * model->variance) + 1) - half_log_determinant;
  return true;
}

Prediction gaussian_predict(const Gaussian *model, const double *input) {
  double *weights = model->scratch;
  project(model, input, weights, model->count);
  double unexplained = fmax(1 - dot(weights, weights, model->count), 0);
  return (Prediction){
      .mean = model->mean + dot(weights, model->residuals, model->count),
      .deviation = sqrt(model->variance * unexplained),
  };
}

double gaussian_improvement(Prediction prediction, double threshold) {
  double margin = prediction.mean - threshold;
  if (prediction.deviation == 0)
    return fmax(margin, 0);
  double score = margin / prediction.deviation;
  double chance = erfc(-score / M_SQRT2) / 2, density = exp(-score * score / 2) / sqrt(2 * M_PI);
  return fmax(margin * chance + prediction.deviation * density, 0);
}
