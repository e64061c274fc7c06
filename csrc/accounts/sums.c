#include "accounts/sums.h"

#include <math.h>

#include "base/clock.h"

enum { MOST_REQUEUED = 65536 };

void sums_open(Sums *sums) {
  sums->groups.value_size = sizeof(Sum);
  sums->requeued[0].value_size = sizeof(bool);
  sums->requeued[1].value_size = sizeof(bool);
}

void sums_close(Sums *sums) {
  map_clear(&sums->groups);
  map_clear(&sums->requeued[0]);
  map_clear(&sums->requeued[1]);
}

/* Returns the mean of the decay factor over the time from `from` to `to`. */
static double decayed(const Period *period, double from, double to) {
  double span = period->decay * (to - from);
  return exp(-period->decay * (period->until - to)) * (span > 0 ? -expm1(-span) / span : 1);
}

double sums_share(const Sums *sums, const JobRun *run) {
  const Period *period = &sums->period;
  double start = (double)run->start, end = (double)run->end;
  double from = start > period->since ? start : period->since;
  double to = end < period->until ? end : period->until;
  bool is_inside = end > start ? to > from : start >= period->since && start < period->until;
  if (!is_inside)
    return -1;
  double share = end > start ? (to - from) / (end - start) : 1;
  return period->decay > 0 ? share * decayed(period, from, to) : share;
}

bool sums_is_duplicate(Sums *sums, const Row *row, const JobRun *run) {
  if (run->start == 0 || run->seconds == 0)
    return false;
  uint64_t fingerprint = map_hash(row->cells[COLUMN_JOB]) ^ (uint64_t)run->start;
  uint64_t *slot = &sums->fingerprints[fingerprint % SUMS_FINGERPRINTS];
  bool is_duplicate = *slot == fingerprint;
  *slot = fingerprint;
  return is_duplicate;
}

static bool *find_requeued(Sums *sums, Span key) {
  bool *expects_next_run = map_find(&sums->requeued[0], key);
  return expects_next_run != NULL ? expects_next_run : map_find(&sums->requeued[1], key);
}

static bool *add_requeued(Sums *sums, Span key) {
  if (sums->requeued[0].count >= MOST_REQUEUED) {
    map_clear(&sums->requeued[1]);
    Map emptied = sums->requeued[1];
    sums->requeued[1] = sums->requeued[0];
    sums->requeued[0] = emptied;
  }
  return map_add(&sums->requeued[0], key);
}

static void add_cost(Sum *sum, const Price *price, double seconds, double share) {
  for (int i = 0; i < price->rate_count; i++) {
    const Rate *rate = &price->rates[i];
    double charged_seconds = seconds > rate->least_seconds ? seconds : rate->least_seconds;
    double amount = rate->per_hour * charged_seconds / HOUR;
    sum->cost[rate->unit] += share * (amount > rate->least_amount ? amount : rate->least_amount);
    sum->has_unit[rate->unit] = true;
  }
  sum->unpriced += price->rate_count == 0;
  sum->reads_gpus = sum->reads_gpus || price->reads_gpus;
}

bool sums_add(Sums *sums, Span group, const JobRun *run, const Price *price) {
  Sum *sum = map_find(&sums->groups, group);
  if (sum == NULL && (sum = map_add(&sums->groups, group)) == NULL)
    return false;
  bool *expects_next_run = find_requeued(sums, run->component);
  if (expects_next_run == NULL || !*expects_next_run) {
    sum->jobs += !run->is_later_component;
    sum->gpus += price->gpus;
  }
  if (expects_next_run == NULL && run->may_run_again &&
      (expects_next_run = add_requeued(sums, run->component)) == NULL)
    return false;
  if (expects_next_run != NULL)
    *expects_next_run = run->may_run_again;

  double share = sums_share(sums, run), seconds = (double)run->seconds;
  sum->cpu_seconds += share * seconds * price->cpus;
  sum->gpu_seconds += share * seconds * price->gpus;
  add_cost(sum, price, seconds, share);
  return true;
}
