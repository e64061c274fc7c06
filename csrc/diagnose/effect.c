#include "diagnose/effect.h"

#include <math.h>

#include "stats/critical.h"

enum { LEAST_GROUPS_TO_SPARE = 3, EXTREME_TO_DOUBT = 3 };

typedef struct {
  double count, sum, squares;
  double reference_variance; /* summed over the groups */
} Sums;

/* Grades the groups that this cause affects, and no other if there are enough of those. */
static size_t grade_own(Workspace *workspace, const Part *part, const Reference *references) {
  size_t count = 0;
  evidence_gather(workspace, part, true);
  for (int may_share = 0; may_share <= 1 && count < 2; may_share++) {
    count = 0;
    for (size_t i = 0; i < workspace->own.count; i++) {
      const Measurement *group = workspace->own.items[i];
      workspace->graded[count] = evidence_grade(group, references[group->kind]);
      count += workspace->graded[count].grade != GRADE_UNKNOWN && (may_share || group->causes == 1);
    }
  }
  return count;
}

static Sums sum_losses(const Workspace *workspace, size_t count, const Reference *references,
                       Grade least) {
  Sums sums = {0};
  for (size_t i = 0; i < count; i++) {
    Graded graded = workspace->graded[i];
    if (graded.grade < least || !isfinite(graded.loss))
      continue;
    double noise = references[graded.group->kind].noise;
    double sound = (double)workspace->survey->ranking[graded.group->kind].count;
    sums.count++;
    sums.sum += graded.loss;
    sums.squares += graded.loss * graded.loss;
    sums.reference_variance += M_PI_2 * noise * noise / sound;
  }
  return sums;
}

static bool spares_small_groups(Workspace *workspace, Part part) {
  evidence_gather(workspace, &part, true);
  size_t affected = workspace->own.count;
  part.least_size = 0;
  evidence_gather(workspace, &part, true);
  return workspace->own.count >= affected + LEAST_GROUPS_TO_SPARE;
}

Effect effect_of(Workspace *workspace, const Cause *cause) {
  Reference references[KIND_COUNT];
  survey_references(workspace->survey, references);
  Effect effect = {.loss = NAN, .margin = NAN};
  effect.groups = grade_own(workspace, &cause->evidence.part, references);
  Sums slow = sum_losses(workspace, effect.groups, references, GRADE_SLOW);
  double slight = slow.count > 0 ? slow.sum / slow.count / 3 : INFINITY;
  size_t unaffected = 0, extreme = 0;
  for (size_t i = 0; i < effect.groups; i++) {
    Graded graded = workspace->graded[i];
    effect.failed += !isfinite(graded.loss);
    extreme += graded.grade == GRADE_EXTREME;
    unaffected += graded.grade == GRADE_FINE && graded.loss < slight;
  }
  effect.slow = (size_t)slow.count;
  effect.is_intermittent = 5 * unaffected >= effect.groups && 2 * extreme > effect.slow;
  Sums sums = effect.is_intermittent || effect.slow == 0
                  ? slow
                  : sum_losses(workspace, effect.groups, references, GRADE_FINE);
  if (sums.count > 0)
    effect.loss = sums.sum / sums.count;
  if (sums.count > 1) {
    double variance = fmax(0, sums.squares - sums.sum * effect.loss) / (sums.count - 1);
    double error = sqrt((variance + sums.reference_variance) / sums.count);
    effect.margin = critical_student(0.025, sums.count - 1) * error;
  }
  effect.spares_small_groups =
      !effect.is_intermittent && spares_small_groups(workspace, cause->evidence.part);
  return effect;
}

/* A host that is in all groups of a kind would be compared only with itself. Returns the kind that
   it has to keep up with instead, whose groups cross fewer switches. */
static size_t kind_to_match(const Survey *survey, size_t kind, size_t own_groups) {
  if (own_groups < survey->sorted[kind].count)
    return kind;
  for (size_t nearer = kind; nearer % MOST_SPANS > 0;)
    if (survey->ranking[--nearer].count > 0)
      return nearer;
  return kind;
}

size_t *effect_count_fine(const Survey *survey) {
  Reference references[KIND_COUNT];
  survey_references(survey, references);
  size_t *fine = SURVEY_NEW(survey, size_t, survey->host_count);
  for (size_t host = 0; host < survey->host_count; host++) {
    Measurements measured = survey->hosts[host].measured;
    size_t of_kind[KIND_COUNT] = {0};
    for (size_t i = 0; i < measured.count; i++)
      of_kind[measured.items[i]->kind]++;
    for (size_t i = 0; i < measured.count; i++) {
      const Measurement *group = measured.items[i];
      size_t kind = kind_to_match(survey, group->kind, of_kind[group->kind]);
      fine[host] += evidence_grade(group, references[kind]).grade == GRADE_FINE;
    }
  }
  return fine;
}

bool effect_is_always_slow(const Host *host, const Reference references[KIND_COUNT]) {
  size_t fine[MOST_SIZES] = {0}, extreme[MOST_SIZES] = {0};
  for (size_t i = 0; i < host->measured.count; i++) {
    const Measurement *group = host->measured.items[i];
    Grade grade = evidence_grade(group, references[group->kind]).grade;
    fine[group->kind / MOST_SPANS] += grade == GRADE_FINE;
    extreme[group->kind / MOST_SPANS] += grade == GRADE_EXTREME && group->causes == 0;
  }
  for (size_t size = 0; size < MOST_SIZES; size++)
    if (fine[size] == 0 && extreme[size] >= EXTREME_TO_DOUBT)
      return true;
  return false;
}
