#include "diagnose/evidence.h"

#include <math.h>
#include <stdlib.h>

/* A part that is slow in fewer of some groups than one in so many is taken not to affect them. */
enum { AFFECTED_ONE_IN = 5 };

/* A fault that comes and goes may show in any number of a part's groups. The tests for all those
   numbers tend to err together, and count as this many; bench/ measures the resulting rate. */
static const double TRIES_FOR_SOME = 3;

Workspace evidence_workspace(Survey *survey) {
  return (Workspace){
      .survey = survey,
      .own = {SURVEY_NEW(survey, Measurement *, survey->measurement_count), 0},
      .graded = SURVEY_NEW(survey, Graded, survey->measurement_count),
  };
}

static bool stays_within(const Measurement *group, Range range) {
  return range_has(range, group->hosts[0]) && range_has(range, group->hosts[group->size - 1]);
}

/* Returns the group's first host in the range, or else one that is outside it. */
static size_t first_in(const Measurement *group, Range range) {
  size_t at = 0;
  while (at + 1 < group->size && group->hosts[at] < range.first)
    at++;
  return group->hosts[at];
}

bool part_affects(const Part *part, const Measurement *group) {
  if (group->size < part->least_size)
    return false;
  if (part->kind == PART_SWITCH)
    return group->size > 1 && range_has(part->range, first_in(group, part->range)) &&
           !(part->is_uplink && stays_within(group, part->range));
  size_t found = 0;
  for (size_t at = 0; at < group->size && found < part->host_count; at++)
    found += group->hosts[at] == part->hosts[found];
  return found == part->host_count;
}

void evidence_gather(Workspace *workspace, const Part *part, bool is_all) {
  Range range = part->kind == PART_SWITCH ? part->range : (Range){part->hosts[0], 1};
  workspace->own.count = 0;
  for (size_t host = range.first; range_has(range, host); host++) {
    Measurements measured = workspace->survey->hosts[host].measured;
    for (size_t i = 0; i < measured.count; i++) {
      Measurement *group = measured.items[i];
      bool is_wanted = (is_all || group->causes == 0) && first_in(group, range) == host;
      if (is_wanted && part_affects(part, group))
        workspace->own.items[workspace->own.count++] = group;
    }
  }
}

Graded evidence_grade(const Measurement *group, Reference reference) {
  Graded graded = {group, GRADE_FINE, reference.level - group->adjusted};
  if (!isfinite(reference.level))
    graded.grade = GRADE_UNKNOWN;
  else if (group->adjusted < reference.extreme)
    graded.grade = GRADE_EXTREME;
  else if (group->adjusted < reference.slow)
    graded.grade = GRADE_SLOW;
  return graded;
}

static int by_ranking(const void *one, const void *other) {
  const Measurement *a = *(Measurement *const *)one, *b = *(Measurement *const *)other;
  if (a->kind != b->kind)
    return a->kind < b->kind ? -1 : 1;
  return (a->position > b->position) - (a->position < b->position);
}

/* If the part is sound, its groups take their places in the ranking at random, whatever the noise
   is like. This bounds the chance that some number of them are as near the bottom as they are. */
static double surprise_of(const Survey *survey, const Graded *own, size_t count) {
  size_t total = survey->ranking[own->group->kind].count;
  double most = 0;
  for (size_t worst = 1; worst <= count && own[worst - 1].loss > survey->threshold / 2; worst++) {
    double tries = worst == count ? 1 : TRIES_FOR_SOME;
    double chance = log(tries) + survey_log_choose(survey, count, worst) +
                    survey_log_choose(survey, own[worst - 1].group->rank, worst) -
                    survey_log_choose(survey, total, worst);
    most = fmax(most, -chance);
  }
  return most;
}

/* Combines independent surprises by Fisher's method. */
static double combine(double sum, size_t count) {
  double term = 1, terms = 1;
  for (size_t i = 1; i < count; i++) {
    term *= sum / (double)i;
    terms += term;
  }
  return sum - log(terms);
}

static void grade_by_kind(Workspace *workspace, Evidence *evidence) {
  Measurements all = workspace->own;
  qsort(all.items, all.count, sizeof(Measurement *), by_ranking);
  double sum = 0, most = -1;
  size_t kinds = 0;
  for (size_t first = 0, end = 0; first < all.count; first = end) {
    size_t kind = all.items[first]->kind;
    while (end < all.count && all.items[end]->kind == kind)
      end++;
    Measurements own = {all.items + first, end - first};
    Reference reference = survey_reference(workspace->survey, kind, own);
    for (size_t i = first; i < end; i++)
      workspace->graded[i] = evidence_grade(all.items[i], reference);
    if (!isfinite(reference.level))
      continue;
    double surprise = surprise_of(workspace->survey, workspace->graded + first, own.count);
    sum += surprise;
    kinds++;
    if (surprise > most && workspace->graded[first].grade >= GRADE_SLOW) {
      most = surprise;
      evidence->kind = kind;
    }
  }
  evidence->surprise = combine(sum, kinds);
}

static void narrow(const Workspace *workspace, Part *part) {
  size_t groups[MOST_SIZES] = {0}, slow[MOST_SIZES] = {0}, within = 0, slow_within = 0;
  for (size_t i = 0; i < workspace->own.count; i++) {
    Graded graded = workspace->graded[i];
    if (graded.grade == GRADE_UNKNOWN)
      continue;
    groups[graded.group->kind / MOST_SPANS]++;
    slow[graded.group->kind / MOST_SPANS] += graded.grade >= GRADE_SLOW;
    if (part->kind == PART_SWITCH && stays_within(graded.group, part->range)) {
      within++;
      slow_within += graded.grade >= GRADE_SLOW;
    }
  }
  part->is_uplink = slow_within * AFFECTED_ONE_IN < within;
  for (size_t size = MOST_SIZES; size-- > 0;)
    if (slow[size] > 0 && slow[size] * AFFECTED_ONE_IN >= groups[size])
      part->least_size = workspace->survey->sizes[size];
}

static void count_groups(const Workspace *workspace, Evidence *evidence) {
  size_t screening = survey_screening_rounds(workspace->survey), last_slow = screening;
  Grade notable = survey_has_all_pairs(workspace->survey) ? GRADE_SLOW : GRADE_EXTREME;
  double loss = 0;
  for (size_t i = 0; i < workspace->own.count; i++) {
    Graded graded = workspace->graded[i];
    if (graded.grade == GRADE_UNKNOWN || !part_affects(&evidence->part, graded.group))
      continue;
    size_t round = graded.group->round;
    evidence->groups++;
    evidence->in_confirming += round > screening;
    loss += graded.loss;
    if (graded.grade == GRADE_FINE)
      continue;
    evidence->slow++;
    evidence->slow_in_confirming += round > screening;
    evidence->extreme += graded.grade == GRADE_EXTREME;
    evidence->is_worth_a_look |= graded.grade >= notable && round <= screening;
    last_slow = round > last_slow ? round : last_slow;
  }
  for (size_t i = 0; i < workspace->own.count; i++) {
    const Measurement *group = workspace->graded[i].group;
    evidence->fine_since_slow += group->round > last_slow && part_affects(&evidence->part, group);
  }
  evidence->mean_loss = evidence->groups > 0 ? loss / (double)evidence->groups : 0;
}

Evidence evidence_weigh(Workspace *workspace, Part part) {
  Evidence evidence = {.part = part};
  evidence_gather(workspace, &part, false);
  grade_by_kind(workspace, &evidence);
  narrow(workspace, &evidence.part);
  count_groups(workspace, &evidence);
  return evidence;
}
