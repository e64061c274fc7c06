#include "history/hosts.h"

#include <string.h>

#include "stats/sample.h"

enum { NEIGHBOURS = 3 };

/* The stretch that is tested is the worst of many. */
static const double STRETCHES_PER_TEST = 30;

typedef struct {
  const Judging *judging;
  const HostSet *sets;
  Observation *observations;
  size_t count;
  double *scratch;
} Visits;

/* Observations on one host, from `first` to `last`, that are all off in one direction. */
typedef struct {
  uint32_t host;
  size_t first, last, count;
  double score;
} Stretch;

/* How an observation lies beside those on other hosts before and after it. */
typedef struct {
  double others, excess;
  bool is_enclosed; /* there are others on both sides */
} Contrast;

static bool is_on(const Visits *visits, size_t index, uint32_t host) {
  HostSet set = visits->sets[visits->observations[index].hosts];
  for (size_t i = 0; i < set.count; i++)
    if (set.hosts[i] == host)
      return true;
  return false;
}

static bool is_elsewhere(const Visits *visits, size_t index, uint32_t host) {
  return visits->sets[visits->observations[index].hosts].count > 0 && !is_on(visits, index, host);
}

static double level_beside(const Visits *visits, size_t index, uint32_t host, bool is_after) {
  double levels[NEIGHBOURS];
  Sample nearest = {levels, 0};
  while (nearest.count < NEIGHBOURS && (is_after ? ++index < visits->count : index-- > 0))
    if (is_elsewhere(visits, index, host))
      levels[nearest.count++] = visits->observations[index].value;
  if (nearest.count == 2)
    return sample_mean(nearest);
  return nearest.count > 0 ? sample_select(nearest, nearest.count / 2) : NAN;
}

/* The nearer side counts, so that a step of the whole series is not laid on a host. */
static Contrast contrast_of(const Visits *visits, size_t index, uint32_t host) {
  double own = visits->observations[index].value;
  double before = level_beside(visits, index, host, false);
  double after = level_beside(visits, index, host, true);
  double nearer = fmin(fmax(own, fmin(before, after)), fmax(before, after));
  return (Contrast){(isnan(before)  ? after
                     : isnan(after) ? before
                                    : (before + after) / 2),
                    own - nearer, !isnan(before) && !isnan(after)};
}

/* Finds the stretch whose excesses add up to most, by Kadane's method. Each must pay half of the
   threshold, which keeps sound observations out. Two in a row that are nearly sound end a stretch,
   so that a relapse is a change of its own. */
static Stretch stretch_of(const Visits *visits, uint32_t host, int sign) {
  Stretch best = {0}, open = {0};
  LevelScale scale = visits->judging->scale;
  double excesses = 0;
  int sound = 0;
  for (size_t i = 0; i < visits->count; i++) {
    if (!is_on(visits, i, host))
      continue;
    Contrast contrast = contrast_of(visits, i, host);
    if (isnan(contrast.others))
      break;
    if (open.score <= 0 || sound == 2)
      open = (Stretch){.host = host, .first = i}, excesses = 0;
    sound = sign * contrast.excess * (double)open.count < excesses / 4 ? sound + 1 : 0;
    excesses += sign * contrast.excess;
    double unit = scale.unit == 0 ? 1 : fabs(contrast.others);
    open.score += sign * contrast.excess - unit * scale.threshold / 2;
    open.last = i, open.count++;
    if (open.score > best.score)
      best = open;
  }
  return best;
}

static double lower_median(Sample sample) {
  return sample.count > 0 ? sample_select(sample, (sample.count - 1) / 2) : 0;
}

/* Sums over the observations of a stretch. */
typedef struct {
  double count, own, others;
} Sums;

static void add_to(Sums *sums, const Visits *visits, size_t index, uint32_t host) {
  sums->count++, sums->own += visits->observations[index].value;
  sums->others += contrast_of(visits, index, host).others;
}

static Sums sums_of(const Visits *visits, uint32_t host, size_t first, size_t end) {
  Sums sums = {0};
  for (size_t i = first; i < end; i++)
    if (is_on(visits, i, host))
      add_to(&sums, visits, i, host);
  return sums;
}

static Estimate own_level(Sums sums) {
  return (Estimate){sums.own / sums.count, 1 / sums.count};
}

static bool is_further(LevelScale scale, int sign, double before, double after) {
  return sign * (after - before) > 0 && exceeds_threshold(scale, before, after);
}

/* Returns the index from which the host has been further off than before, both by itself and beside
   the others. If it has not, that is the end of the stretch. */
static size_t further_step(const Visits *visits, const Judging *judging, Stretch stretch,
                           int sign) {
  size_t step = stretch.last + 1;
  Sums all = sums_of(visits, stretch.host, stretch.first, step), early = {0};
  double best = 0, newest = visits->observations[stretch.last].value;
  for (size_t i = stretch.first; early.count + 2 <= all.count; i++) {
    if (!is_on(visits, i, stretch.host))
      continue;
    Sums late = {all.count - early.count, all.own - early.own, all.others - early.others};
    if (early.count >= 2) {
      Estimate before = own_level(early), after = own_level(late);
      double shift = late.others / late.count - early.others / early.count;
      double score = sign * (after.level - before.level) / sqrt(before.weight + after.weight);
      if (score > best && is_further(judging->scale, sign, before.level, after.level - shift) &&
          is_further(judging->scale, sign, before.level, newest) &&
          is_change(judging, before, after))
        best = score, step = i;
    }
    add_to(&early, visits, i, stretch.host);
  }
  return step;
}

/* The stretch is cut wherever the host got further off, since a mean would hide that. */
static void add_parts(const Visits *visits, const Judging *judging, Stretch stretch, int sign,
                      Change change, double others_weight) {
  Estimate before = {NAN, others_weight};
  while (stretch.first <= stretch.last) {
    size_t end = further_step(visits, judging, stretch, sign);
    Sums sums = sums_of(visits, stretch.host, stretch.first, end);
    /* If all hosts have moved meanwhile, both levels are given as they were at the end. */
    double others = sums.others / sums.count;
    double last = level_beside(visits, end - 1, stretch.host, false);
    double shift = exceeds_threshold(judging->scale, others, last) ? last - others : 0;
    sums.own += shift * sums.count;
    before.level = (isnan(before.level) ? others : before.level) + shift;
    change.run = visits->observations[stretch.first].run;
    if (is_further(judging->scale, sign, before.level, own_level(sums).level))
      add_change(judging, change, before, own_level(sums));
    before = own_level(sums), change.was_sound = true, stretch.first = end;
  }
}

/* Only an enclosed observation tells the host from a step, so those must be off by themselves. */
static bool report(const Visits *visits, Stretch stretch, int sign) {
  Judging judging = *visits->judging;
  Sample all = {visits->scratch, 0}, enclosed = {visits->scratch + visits->count, 0};
  for (size_t i = stretch.first; i <= stretch.last; i++) {
    if (!is_on(visits, i, stretch.host))
      continue;
    Contrast contrast = contrast_of(visits, i, stretch.host);
    all.values[all.count++] = sign * contrast.excess;
    if (contrast.is_enclosed)
      enclosed.values[enclosed.count++] = sign * contrast.excess;
  }
  double least = fmin(lower_median(all), lower_median(enclosed));
  if (least <= 0 ||
      visits->observations[stretch.first].run == visits->observations[stretch.last].run)
    return false;
  Sample rest = {visits->scratch, 0};
  size_t earlier = 0, later = 0;
  for (size_t i = 0; i < visits->count; i++) {
    if (is_elsewhere(visits, i, stretch.host))
      rest.values[rest.count++] = visits->observations[i].value;
    else if (is_on(visits, i, stretch.host))
      earlier += stretch.first > i, later += i > stretch.last;
  }
  Sums sums = sums_of(visits, stretch.host, stretch.first, stretch.last + 1);
  Estimate others = {sums.others / sums.count,
                     1 / fmin((double)rest.count, NEIGHBOURS * sums.count)};
  if (rest.count < HISTORY_LEAST_RUNS ||
      !exceeds_threshold(judging.scale, others.level, others.level + sign * least))
    return false;
  judging.noise = noise_of(rest.values, rest.count, visits->scratch + visits->count);
  judging.tail /= STRETCHES_PER_TEST;
  if (!is_change(&judging, others, own_level(sums)))
    return false;
  /* One observation can fall outside the stretch by chance. */
  Change change = {CHANGE_HOST, .host = stretch.host, .was_sound = earlier > 1};
  change.is_sound = later > 1;
  add_parts(visits, &judging, stretch, sign, change, others.weight);
  return true;
}

static bool jumps_with_hosts(const Visits *visits, size_t index) {
  const Observation *at = &visits->observations[index];
  return at[0].hosts != at[1].hosts &&
         exceeds_threshold(visits->judging->scale, at[0].value, at[1].value);
}

/* A host that is off makes the series jump on the way to it and on the way back. Only the hosts at
   the far end of two jumps are tried, which saves most of the time. */
static Stretch worst_stretch(const Visits *visits, int sign, uint8_t *jumps) {
  Stretch worst = {0};
  for (size_t i = 0; i + 1 < visits->count; i++) {
    if (!jumps_with_hosts(visits, i))
      continue;
    bool has_risen = visits->observations[i + 1].value > visits->observations[i].value;
    HostSet set = visits->sets[visits->observations[i + (has_risen == (sign > 0))].hosts];
    for (size_t j = 0; j < set.count; j++) {
      if (jumps[set.hosts[j]] == 2 || ++jumps[set.hosts[j]] < 2)
        continue;
      Stretch stretch = stretch_of(visits, set.hosts[j], sign);
      worst = stretch.count > 1 && stretch.score > worst.score ? stretch : worst;
    }
  }
  return worst;
}

/* Hosts that only ran together have the same stretch, and nothing tells them apart. */
static bool report_with_partners(const Visits *visits, Stretch worst, int sign) {
  HostSet set = visits->sets[visits->observations[worst.first].hosts];
  bool is_reported = false;
  for (size_t i = 0; i < set.count; i++) {
    Stretch stretch = stretch_of(visits, set.hosts[i], sign);
    if (stretch.score == worst.score && report(visits, stretch, sign))
      is_reported = true;
  }
  return is_reported;
}

static void take_out(Visits *visits, Stretch stretch) {
  size_t kept = stretch.first;
  for (size_t i = stretch.first; i < visits->count; i++)
    if (i > stretch.last || !is_on(visits, i, stretch.host))
      visits->observations[kept++] = visits->observations[i];
  visits->count = kept;
}

/* Of two hosts that differ, either could be called odd, so the worse side is tried first. */
size_t hosts_take_out(Judging judging, const History *history, Observation *observations,
                      size_t count, double *scratch, uint8_t *jumps) {
  Visits visits = {&judging, history->host_sets, observations, count, NULL};
  visits.scratch = scratch;
  int sign = history->series[judging.series].better < 0 ? 1 : -1;
  for (int side = 0; side < 2;) {
    memset(jumps, 0, history->host_count);
    Stretch worst = worst_stretch(&visits, sign, jumps);
    if (worst.count > 0 && report_with_partners(&visits, worst, sign))
      take_out(&visits, worst);
    else
      side++, sign = -sign;
  }
  return visits.count;
}
