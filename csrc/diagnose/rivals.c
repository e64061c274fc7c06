#include "diagnose/rivals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The accepted chance that a link is blamed for the fault of one of its ends. */
static const double FALSE_LINK = 0.003;

/* Among so many slow groups, one may have been slow by chance, so it alone singles out no node. */
enum { SLOW_TO_ALLOW_ONE = 4 };

/* A faulty link may do well by chance in one of so many groups. */
enum { FINE_LINK_ONE_IN = 6 };

size_t rivals_companions(const Workspace *workspace, Tally *tallies, size_t *hosts) {
  Grade worst = GRADE_SLOW;
  for (size_t i = 0; i < workspace->own.count; i++)
    if (workspace->graded[i].grade > worst)
      worst = workspace->graded[i].grade;
  size_t slow = 0, count = 0;
  for (size_t i = 0; i < workspace->own.count; i++) {
    const Measurement *group = workspace->graded[i].group;
    if (workspace->graded[i].grade != worst)
      continue;
    slow++;
    for (size_t at = 0; at < group->size; at++)
      tallies[group->hosts[at]].slow++;
  }
  size_t host_count = slow > 0 ? workspace->survey->host_count : 0, in_all = 0;
  for (size_t host = 0; host < host_count; host++)
    in_all += tallies[host].slow == slow;
  size_t least = slow - (in_all == 1 && slow >= SLOW_TO_ALLOW_ONE);
  for (size_t host = 0; host < host_count; host++) {
    if (tallies[host].slow >= least)
      hosts[count++] = host;
    tallies[host].slow = 0;
  }
  return count;
}

static int by_share_of_slow(const void *one, const void *other) {
  const Tally *a = one, *b = other;
  size_t left = a->slow * (b->groups + 1), right = b->slow * (a->groups + 1);
  if (left != right)
    return left > right ? -1 : 1;
  return (a->host > b->host) - (a->host < b->host);
}

/* Returns the log-likelihood of so many slow groups, at the rate that suits them best. */
static double likelihood(size_t slow, size_t groups) {
  if (slow == 0 || slow == groups)
    return 0;
  double rate = (double)slow / (double)groups;
  return (double)slow * log(rate) + (double)(groups - slow) * log1p(-rate);
}

/* Returns how much likelier the groups are if those with one of these hosts have their own rate. */
static double gain_of(const Workspace *workspace, const Tally *blamed, size_t count) {
  Tally with[KIND_COUNT] = {0}, all[KIND_COUNT] = {0};
  for (size_t i = 0; i < workspace->own.count; i++) {
    Graded graded = workspace->graded[i];
    bool has_one = false, is_slow = graded.grade >= GRADE_SLOW;
    for (size_t at = 0; at < graded.group->size; at++)
      has_one |= blamed[graded.group->hosts[at]].host - 1 < count;
    all[graded.group->kind].groups++;
    all[graded.group->kind].slow += is_slow;
    with[graded.group->kind].groups += has_one;
    with[graded.group->kind].slow += has_one && is_slow;
  }
  double gain = 0;
  for (size_t kind = 0; kind < KIND_COUNT; kind++)
    gain += likelihood(with[kind].slow, with[kind].groups) +
            likelihood(all[kind].slow - with[kind].slow, all[kind].groups - with[kind].groups) -
            likelihood(all[kind].slow, all[kind].groups);
  return gain;
}

/* With two switches, every group across them has a host under each. Those groups say nothing about
   either switch, but set against each other they do single out nodes. */
static void grade_the_unknown(Workspace *workspace) {
  Reference references[KIND_COUNT];
  survey_references(workspace->survey, references);
  /* Their noise would be overestimated, since it includes the fault. */
  for (size_t kind = 0; kind < KIND_COUNT; kind++)
    references[kind].slow = references[kind].level - workspace->survey->threshold;
  for (Graded *one = workspace->graded; one < workspace->graded + workspace->own.count; one++)
    if (one->grade == GRADE_UNKNOWN)
      *one = evidence_grade(one->group, references[one->group->kind]);
}

double rivals_odds_of_nodes(Workspace *workspace, Tally *tallies, Range range) {
  grade_the_unknown(workspace);
  Tally *order = tallies + workspace->survey->host_count;
  for (size_t i = 0; i < range.count; i++)
    order[i] = (Tally){.host = range.first + i};
  for (size_t i = 0; i < workspace->own.count; i++) {
    const Measurement *group = workspace->graded[i].group;
    for (size_t at = 0; at < group->size; at++) {
      if (!range_has(range, group->hosts[at]))
        continue;
      order[group->hosts[at] - range.first].groups++;
      order[group->hosts[at] - range.first].slow += workspace->graded[i].grade >= GRADE_SLOW;
    }
  }
  qsort(order, range.count, sizeof *order, by_share_of_slow);
  for (size_t i = 0; i < range.count; i++)
    tallies[order[i].host].host = i + 1;
  double odds = -INFINITY;
  for (size_t count = 1; count < range.count; count += 1 + count / 16) {
    double choices = survey_log_choose(workspace->survey, range.count, count);
    odds = fmax(odds, gain_of(workspace, tallies, count) - choices);
  }
  memset(tallies + range.first, 0, range.count * sizeof *tallies);
  return odds;
}

bool rivals_are_ends_sound(const Survey *survey, const Evidence *link) {
  /* If the fault comes and goes, an end may have done well only because it was gone at the time. */
  if ((link->groups - link->slow) * FINE_LINK_ONE_IN > link->groups)
    return false;
  Reference references[KIND_COUNT];
  survey_references(survey, references);
  for (size_t end = 0; end < link->part.host_count; end++) {
    Measurements measured = survey->hosts[link->part.hosts[end]].measured;
    size_t groups = link->groups, slow = link->slow;
    for (size_t i = 0; i < measured.count; i++) {
      const Measurement *group = measured.items[i];
      if (group->causes > 0 || group->size < link->part.least_size)
        continue;
      if (part_affects(&link->part, group))
        continue;
      groups++;
      slow += evidence_grade(group, references[group->kind]).grade != GRADE_FINE;
    }
    double chance = survey_log_choose(survey, link->groups, link->slow) +
                    survey_log_choose(survey, slow, link->slow) -
                    survey_log_choose(survey, groups, link->slow);
    if (chance > log(FALSE_LINK))
      return false;
  }
  return true;
}
