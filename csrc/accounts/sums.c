#include "accounts/sums.h"

#include <math.h>

#include "base/clock.h"

enum { MOST_RECURRING = 65536 };

void sums_open(Sums *sums) {
  sums->groups.value_size = sizeof(Sum);
  sums->recurring[0].value_size = sizeof(bool);
  sums->recurring[1].value_size = sizeof(bool);
}

void sums_close(Sums *sums) {
  map_clear(&sums->groups);
  map_clear(&sums->recurring[0]);
  map_clear(&sums->recurring[1]);
}

/* The mean of the decay over the time from `from` to `to`. */
static double decayed(const Period *period, double from, double to) {
  double span = period->decay * (to - from);
  return exp(-period->decay * (period->until - to)) * (span > 0 ? -expm1(-span) / span : 1);
}

double sums_share(const Sums *sums, const Stay *stay) {
  const Period *period = &sums->period;
  double start = (double)stay->start, end = (double)stay->end;
  double from = start > period->since ? start : period->since;
  double to = end < period->until ? end : period->until;
  bool is_inside = end > start ? to > from : start >= period->since && start < period->until;
  if (!is_inside)
    return -1;
  double share = end > start ? (to - from) / (end - start) : 1;
  return period->decay > 0 ? share * decayed(period, from, to) : share;
}

bool sums_is_repeat(Sums *sums, const Row *row, const Stay *stay) {
  if (stay->start == 0 || stay->seconds == 0)
    return false;
  uint64_t fingerprint = map_hash(row->cells[COLUMN_JOB]) ^ (uint64_t)stay->start;
  uint64_t *slot = &sums->fingerprints[fingerprint % SUMS_FINGERPRINTS];
  bool is_repeat = *slot == fingerprint;
  *slot = fingerprint;
  return is_repeat;
}

static bool *find_recurring(Sums *sums, Span key) {
  bool *is_awaited = map_find(&sums->recurring[0], key);
  return is_awaited != NULL ? is_awaited : map_find(&sums->recurring[1], key);
}

static bool *add_recurring(Sums *sums, Span key) {
  if (sums->recurring[0].count >= MOST_RECURRING) {
    map_clear(&sums->recurring[1]);
    Map emptied = sums->recurring[1];
    sums->recurring[1] = sums->recurring[0];
    sums->recurring[0] = emptied;
  }
  return map_add(&sums->recurring[0], key);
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

bool sums_add(Sums *sums, Span group, const Stay *stay, const Price *price) {
  Sum *sum = map_find(&sums->groups, group);
  if (sum == NULL && (sum = map_add(&sums->groups, group)) == NULL)
    return false;
  bool *is_awaited = find_recurring(sums, stay->component);
  if (is_awaited == NULL || !*is_awaited) {
    sum->jobs += !stay->is_companion;
    sum->gpus += price->gpus;
  }
  if (is_awaited == NULL && stay->may_recur &&
      (is_awaited = add_recurring(sums, stay->component)) == NULL)
    return false;
  if (is_awaited != NULL)
    *is_awaited = stay->may_recur;

  double share = sums_share(sums, stay), seconds = (double)stay->seconds;
  sum->cpu_seconds += share * seconds * price->cpus;
  sum->gpu_seconds += share * seconds * price->gpus;
  add_cost(sum, price, seconds, share);
  return true;
}
