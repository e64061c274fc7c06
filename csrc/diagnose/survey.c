#include "diagnose/survey.h"

#include <math.h>
#include <stdlib.h>

#include "stats/critical.h"

enum {
  MOST_HOSTS_FOR_ALL_PAIRS = 16,
  MOST_CONFIRMING_ROUNDS = 18,
  LEAST_GROUPS_FOR_NOISE = 3,
};

static const double NORMAL_QUARTILE = 0.6745;

/* The chance that normal noise makes any group of one kind look extreme. */
static const double FALSE_EXTREME = 0.02;

bool survey_has_all_pairs(const Survey *survey) {
  return survey->sizes[0] == 2 && survey->host_count <= MOST_HOSTS_FOR_ALL_PAIRS;
}

size_t survey_screening_rounds(const Survey *survey) {
  size_t smallest = survey->size_count > 1 ? 4 : 6;
  size_t all_pairs = survey_has_all_pairs(survey) ? (survey->host_count - 1) | 1U : 0;
  return (all_pairs > smallest ? all_pairs : smallest) + 2 * (survey->size_count - 1);
}

size_t survey_most_rounds(const Survey *survey) {
  return survey_screening_rounds(survey) + MOST_CONFIRMING_ROUNDS;
}

double survey_log_choose(const Survey *survey, size_t count, size_t chosen) {
  const double *logs = survey->log_factorials;
  return logs[count] - logs[chosen] - logs[count - chosen];
}

static size_t kind_of(const Survey *survey, const Measurement *group) {
  size_t size = 0, span = 0;
  while (survey->sizes[size] != group->size)
    size++;
  const Range *above = survey->hosts[group->hosts[0]].switches;
  while (!range_has(above[span], group->hosts[group->size - 1]))
    span++;
  return size * MOST_SPANS + span;
}

/* Lists without room only count, so that a second call can fill them. */
static void add(Measurements *list, Measurement *group) {
  if (list->items != NULL)
    list->items[list->count] = group;
  list->count++;
}

static void add_all(Survey *survey) {
  for (size_t i = 0; i < survey->measurement_count; i++) {
    Measurement *group = &survey->measurements[i];
    group->kind = kind_of(survey, group);
    add(&survey->sorted[group->kind], group);
    for (size_t at = 0; at < group->size; at++)
      add(&survey->hosts[group->hosts[at]].measured, group);
  }
}

static Measurement **make_room(Measurements *list, Measurement **room) {
  size_t count = list->count;
  *list = (Measurements){room, 0};
  return room + count;
}

static int by_adjusted(const void *one, const void *other) {
  const Measurement *a = *(Measurement *const *)one, *b = *(Measurement *const *)other;
  if (a->adjusted != b->adjusted)
    return a->adjusted < b->adjusted ? -1 : 1;
  return (a > b) - (a < b);
}

static void sort(Measurements list) {
  qsort(list.items, list.count, sizeof(Measurement *), by_adjusted);
}

/* The upper quartile and octile of `count` scores, which `see` is given in ascending order. */
typedef struct {
  size_t count, seen;
  double quartile, octile;
} Quantiles;

static void see(Quantiles *quantiles, double score) {
  if (quantiles->seen == 3 * quantiles->count / 4)
    quantiles->quartile = score;
  if (quantiles->seen == 7 * quantiles->count / 8)
    quantiles->octile = score;
  quantiles->seen++;
}

/* If about three groups in four are slow, the quartile jumps between those and the sound ones from
   round to round. The octile then stays where it is. */
static double shift_between(const Quantiles *round, const Quantiles *all, double threshold) {
  double shift = round->quartile - all->quartile, of_octile = round->octile - all->octile;
  return fabs(shift) > fabs(of_octile) + threshold ? of_octile : shift;
}

/* Other traffic slows a whole round, and a round with few groups has less congestion. So rounds are
   aligned at their upper quartiles, which even a fault in half of the groups hardly moves. */
static void align_rounds(const Survey *survey, Measurements kind) {
  Quantiles *rounds = SURVEY_NEW(survey, Quantiles, survey->rounds + 1), all = {0};
  for (size_t i = 0; i < kind.count; i++) {
    kind.items[i]->adjusted = kind.items[i]->score;
    rounds[kind.items[i]->round].count += kind.items[i]->causes == 0;
    all.count += kind.items[i]->causes == 0;
  }
  sort(kind);
  for (size_t i = 0; i < kind.count; i++) {
    const Measurement *group = kind.items[i];
    if (group->causes > 0)
      continue;
    see(&all, group->score);
    see(&rounds[group->round], group->score);
  }
  for (size_t i = 0; i < kind.count; i++) {
    const Quantiles *round = &rounds[kind.items[i]->round];
    double shift = shift_between(round, &all, survey->threshold);
    if (round->count >= LEAST_GROUPS_TO_ADJUST && isfinite(shift))
      kind.items[i]->adjusted -= shift;
  }
  sort(kind);
}

void survey_align(Survey *survey) {
  for (size_t kind = 0; kind < KIND_COUNT; kind++)
    align_rounds(survey, survey->sorted[kind]);
  survey_rank(survey);
}

void survey_prepare(Survey *survey) {
  size_t places = 0, most = survey->measurement_count + survey->host_count;
  survey->log_factorials = SURVEY_NEW(survey, double, most + 1);
  for (size_t i = 1; i <= most; i++)
    survey->log_factorials[i] = survey->log_factorials[i - 1] + log((double)i);
  add_all(survey);
  for (size_t i = 0; i < survey->measurement_count; i++)
    places += survey->measurements[i].size + 1;
  Measurement **room = SURVEY_NEW(survey, Measurement *, places);
  for (size_t kind = 0; kind < KIND_COUNT; kind++)
    room = make_room(&survey->sorted[kind], room);
  for (size_t host = 0; host < survey->host_count; host++)
    room = make_room(&survey->hosts[host].measured, room);
  add_all(survey);
  for (size_t kind = 0; kind < KIND_COUNT; kind++)
    survey->ranking[kind].items = SURVEY_NEW(survey, Measurement *, survey->sorted[kind].count);
  survey_align(survey);
}

void survey_rank(Survey *survey) {
  for (size_t kind = 0; kind < KIND_COUNT; kind++) {
    Measurements all = survey->sorted[kind], kept = {survey->ranking[kind].items, 0};
    for (size_t i = 0; i < all.count; i++)
      if (all.items[i]->causes == 0)
        add(&kept, all.items[i]);
    for (size_t i = kept.count; i-- > 0;) {
      Measurement *group = kept.items[i], *next = i + 1 < kept.count ? kept.items[i + 1] : NULL;
      group->position = i;
      group->rank = next != NULL && next->adjusted == group->adjusted ? next->rank : i + 1;
    }
    survey->ranking[kind] = kept;
  }
}

static double score_at(Measurements ranking, Measurements own, size_t index) {
  for (size_t i = 0; i < own.count && own.items[i]->position <= index; i++)
    index++;
  return ranking.items[index]->adjusted;
}

/* With several faults, most groups are slow and their median is no reference. That shows as a gap
   which sets an eighth of the groups or more above it. Returns the index of the first above. */
static size_t first_above_gap(const Survey *survey, Measurements ranking, Measurements own) {
  size_t count = ranking.count - own.count;
  double best = score_at(ranking, own, count - 1);
  double lowest = score_at(ranking, own, (count - 1) / 2);
  for (size_t above = count < 16 ? 2 : count / 8; 2 * above <= count; above++) {
    double last = score_at(ranking, own, count - above);
    double gap = last - score_at(ranking, own, count - above - 1);
    if (isfinite(last) && gap > fmax(best - last, (above > 2 ? 1 : 2) * survey->threshold))
      return count - above;
    /* No later gap can be wide enough. This ends the loop at once in a large, sound ranking. */
    if (last - lowest <= best - last)
      break;
    /* Groups that are all within the threshold of each other have no gap between them. */
    size_t leap = count / 2 - above;
    while (leap > 1 && !(last - score_at(ranking, own, count - above - leap) <= survey->threshold))
      leap /= 2;
    above += leap > 1 ? leap - 1 : 0;
  }
  return 0;
}

/* Faults that are still unexplained widen the worse half, so that half may only lower the noise. */
Reference survey_reference(const Survey *survey, size_t kind, Measurements own) {
  Measurements ranking = survey->ranking[kind];
  if (ranking.count == own.count)
    return (Reference){NAN, 0, NAN, NAN};
  size_t first = first_above_gap(survey, ranking, own), count = ranking.count - own.count - first;
  double level = score_at(ranking, own, first + count / 2), noise = 0;
  if (count >= LEAST_GROUPS_FOR_NOISE && isfinite(level)) {
    double high = score_at(ranking, own, first + 3 * count / 4);
    double low = score_at(ranking, own, first + count / 4);
    noise = fmin(high - level, (high - low) / 2) / NORMAL_QUARTILE;
  }
  double deviations = critical_normal(FALSE_EXTREME / (double)ranking.count);
  return (Reference){
      .level = level,
      .noise = noise,
      .slow = level - fmax(survey->threshold, 2 * noise),
      .extreme = level - fmax(survey->threshold, deviations * noise),
  };
}

void survey_references(const Survey *survey, Reference references[KIND_COUNT]) {
  for (size_t kind = 0; kind < KIND_COUNT; kind++)
    references[kind] = survey_reference(survey, kind, (Measurements){0});
}
