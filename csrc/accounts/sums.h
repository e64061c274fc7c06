/* Sums the runs of jobs by group. Its memory grows with the groups, not with the rows. */
#ifndef TIDEMARK_ACCOUNTS_SUMS_H
#define TIDEMARK_ACCOUNTS_SUMS_H

#include "accounts/job_run.h"
#include "accounts/map.h"

enum { SUMS_MOST_UNITS = 8, SUMS_MOST_RATES = 4, SUMS_FINGERPRINTS = 8192 };

typedef struct {
  int unit; /* from 0 */
  double per_hour;
  double least_seconds;
  double least_amount;
} Rate;

/* The resources and the rates of all runs that have the same allocation. */
typedef struct {
  double cpus;
  double gpus; /* NaN if they are not known */
  int gpu_type;
  int rate_count; /* 0 if the price is not known */
  bool reads_gpus;
  Rate rates[SUMS_MOST_RATES];
} Price;

typedef struct {
  int64_t jobs;
  int64_t unpriced; /* the count of runs without a price */
  bool reads_gpus;
  bool has_unit[SUMS_MOST_UNITS];
  double gpus; /* a job that ran several times counts once */
  double cpu_seconds;
  double gpu_seconds;
  double cost[SUMS_MOST_UNITS];
} Sum;

typedef struct {
  double since; /* either may be infinite */
  double until; /* the first instant after the period */
  double decay; /* per second before `until`; 0 for none */
} Period;

typedef struct {
  Period period;
  Map groups;      /* of Sum */
  Map requeued[2]; /* of bool: the newer and the older jobs that may run again */
  uint64_t fingerprints[SUMS_FINGERPRINTS];
} Sums;

/* `sums` must be all zeros. */
void sums_open(Sums *sums);

/* Returns the share of the run that counts, from 0 to 1, or -1 if it is outside the period. */
double sums_share(const Sums *sums, const JobRun *run);

/* Returns true if a recent row had the same job and start. */
bool sums_is_duplicate(Sums *sums, const Row *row, const JobRun *run);

/* Returns false if memory ran out. */
bool sums_add(Sums *sums, Span group, const JobRun *run, const Price *price);

void sums_close(Sums *sums);

#endif
