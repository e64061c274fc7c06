#include <string.h>

#include "diagnose/round.h"

enum {
  LEAST_CONTROLS = 8,
  FINE_TO_PASS = 2,
  MOST_TRIES_TO_PASS = 4,
};

/* A better partner comes first. */
typedef enum { FIT_SOUND, FIT_MET_BEFORE, FIT_DOUBTFUL, FIT_NONE } Fit;

typedef struct {
  const Survey *survey;
  const size_t *fine;
  Round round;
  Fit *fits;
  size_t *met;              /* marks the hosts that were in a group with a certain host */
  size_t *group;            /* that is being formed */
  size_t tests[KIND_COUNT]; /* groups with a suspect */
} Chooser;

static const size_t NO_HOST = SIZE_MAX;

static Fit fit_of(const Chooser *chooser, size_t host, size_t beside) {
  Fit fit = chooser->fits[host];
  return fit == FIT_SOUND && chooser->met[host] == beside + 1 ? FIT_MET_BEFORE : fit;
}

/* Returns one of the best hosts in `range` that are not in `near`, at random. */
static size_t pick(Chooser *chooser, Range range, Range near, size_t beside, Fit worst) {
  size_t best = NO_HOST, ties = 0;
  for (size_t host = range.first; range_has(range, host); host++) {
    Fit fit = fit_of(chooser, host, beside);
    if (fit > worst || range_has(near, host))
      continue;
    ties = fit < worst ? 1 : ties + 1;
    worst = fit;
    if (round_draw(&chooser->round, ties) == 0)
      best = host;
  }
  return best;
}

/* Adds a group of that kind with the `count` hosts that are in chooser->group, and partners. Where
   its switch has too few partners, they come from further away. */
static bool add_group(Chooser *chooser, size_t count, size_t kind, Fit worst) {
  const Survey *survey = chooser->survey;
  size_t *group = chooser->group, size = survey->sizes[kind / MOST_SPANS], span = kind % MOST_SPANS;
  const Host *first = &survey->hosts[group[0]];
  for (size_t i = 0; i < first->measured.count; i++)
    for (size_t at = 0; at < first->measured.items[i]->size; at++)
      chooser->met[first->measured.items[i]->hosts[at]] = group[0] + 1;
  Fit *before = SURVEY_NEW(survey, Fit, size);
  Range near = span > 0 ? first->switches[span - 1] : (Range){0};
  size_t taken = 0;
  while (taken < size && span < MOST_SPANS) {
    if (taken >= count)
      group[taken] = pick(chooser, first->switches[span], near, group[0], worst);
    if (group[taken] == NO_HOST) {
      span += near.count == 0;
      near = (Range){0};
      continue;
    }
    if (!range_has(near, group[taken]))
      near = (Range){0};
    before[taken] = chooser->fits[group[taken]];
    chooser->fits[group[taken++]] = FIT_NONE;
  }
  if (taken == size)
    round_add(&chooser->round, group, size);
  for (size_t at = 0; taken < size && at < taken; at++)
    chooser->fits[group[at]] = before[at];
  return taken == size;
}

static bool is_in_round(const Chooser *chooser, size_t host) {
  for (size_t i = 0; i < chooser->round.host_count; i++)
    if (chooser->round.hosts[i] == host)
      return true;
  return false;
}

/* A round of many groups is aligned by its better half. If all its groups had a suspect, that would
   make them look sound. */
static bool leaves_room_for_controls(const Chooser *chooser, size_t kind) {
  if (2 * chooser->tests[kind] < LEAST_GROUPS_TO_ADJUST)
    return true;
  size_t sound = 0;
  for (size_t host = 0; host < chooser->survey->host_count; host++)
    sound += chooser->fits[host] == FIT_SOUND;
  return sound >= chooser->round.host_count + 2 * chooser->survey->sizes[kind / MOST_SPANS];
}

static void add_test(Chooser *chooser, const size_t *hosts, size_t count, size_t kind) {
  if (!leaves_room_for_controls(chooser, kind))
    return;
  for (size_t i = 0; i < count; i++)
    if (chooser->survey->hosts[hosts[i]].is_lost || is_in_round(chooser, hosts[i]))
      return;
  memcpy(chooser->group, hosts, count * sizeof *hosts);
  chooser->tests[kind] += add_group(chooser, count, kind, FIT_DOUBTFUL);
}

/* Lists the hosts that have done best under a switch. If even they are slow, it is the switch. */
static size_t list_best(Chooser *chooser, Range range, size_t *hosts) {
  size_t count = 0;
  for (size_t host = range.first; range_has(range, host); host++)
    if (chooser->fits[host] != FIT_NONE)
      hosts[count++] = host;
  round_shuffle(&chooser->round, hosts, count);
  for (size_t i = 1; i < count; i++)
    for (size_t at = i; at > 0 && chooser->fine[hosts[at]] > chooser->fine[hosts[at - 1]]; at--) {
      size_t host = hosts[at];
      hosts[at] = hosts[at - 1];
      hosts[at - 1] = host;
    }
  return count;
}

/* A suspect is measured as it was slow in one round, and apart from the same partners in the next.
   For that a link is halved, and a group leaves a switch that offers too few other partners. */
static void test_suspect(Chooser *chooser, const Evidence *suspect, bool is_whole) {
  const Survey *survey = chooser->survey;
  const Part *part = &suspect->part;
  size_t count = part->host_count, kind = suspect->kind, size = survey->sizes[kind / MOST_SPANS];
  size_t *hosts = SURVEY_NEW(survey, size_t, count + part->range.count);
  memcpy(hosts, part->hosts, count * sizeof *hosts);
  if (part->kind == PART_SWITCH)
    count = list_best(chooser, part->range, hosts);
  if (count == 0)
    return;
  Range leaf = survey->hosts[hosts[0]].switches[0];
  bool is_cramped = part->kind == PART_SWITCH || leaf.count < 2 * size;
  if (!is_whole && is_cramped && kind % MOST_SPANS == 0 && leaf.count < survey->host_count)
    kind++;
  if (part->kind == PART_SWITCH) {
    bool stays_within = kind % MOST_SPANS == 0 && leaf.count == part->range.count && count >= size;
    add_test(chooser, hosts, stays_within ? size : 1, kind);
  } else if (is_whole || count == 1) {
    add_test(chooser, hosts, count, kind);
  } else {
    round_shuffle(&chooser->round, hosts, count);
    add_test(chooser, hosts, count / 2, kind);
    add_test(chooser, hosts + count / 2, count - count / 2, kind);
  }
}

static bool add_control(Chooser *chooser, size_t kind) {
  Range all = {0, chooser->survey->host_count};
  chooser->group[0] = pick(chooser, all, (Range){0}, NO_HOST - 1, FIT_SOUND);
  return chooser->group[0] != NO_HOST && add_group(chooser, 1, kind, FIT_MET_BEFORE);
}

static void mark_unsound(Chooser *chooser, Causes causes) {
  for (size_t i = 0; i < causes.count; i++) {
    const Part *part = &causes.items[i].evidence.part;
    for (size_t host = part->range.first; range_has(part->range, host); host++)
      if (chooser->fits[host] < FIT_DOUBTFUL)
        chooser->fits[host] = FIT_DOUBTFUL;
    bool are_ends_sound = part->kind == PART_LINK && causes.items[i].standing == STANDING_CONFIRMED;
    Fit fit = part->kind == PART_LINK ? FIT_DOUBTFUL : FIT_NONE;
    for (size_t at = 0; at < part->host_count && !are_ends_sound; at++)
      if (chooser->fits[part->hosts[at]] < fit)
        chooser->fits[part->hosts[at]] = fit;
  }
  for (size_t host = 0; host < chooser->survey->host_count; host++)
    if (chooser->survey->hosts[host].is_lost)
      chooser->fits[host] = FIT_NONE;
}

static bool needs_to_pass(const Chooser *chooser, size_t host) {
  Measurements measured = chooser->survey->hosts[host].measured;
  size_t screening = survey_screening_rounds(chooser->survey), tries = 0;
  for (size_t i = 0; i < measured.count; i++)
    tries += measured.items[i]->round > screening;
  return chooser->fits[host] == FIT_SOUND && chooser->fine[host] < FINE_TO_PASS &&
         tries < MOST_TRIES_TO_PASS;
}

/* Empties the round. */
static void start(Chooser *chooser, Causes causes) {
  chooser->round = round_new(chooser->survey);
  memset(chooser->fits, 0, chooser->survey->host_count * sizeof *chooser->fits);
  mark_unsound(chooser, causes);
}

static void add_tests(Chooser *chooser, Causes causes, bool is_whole) {
  for (size_t i = 0; i < causes.count; i++)
    if (causes.items[i].standing == STANDING_SUSPECT)
      test_suspect(chooser, &causes.items[i].evidence, is_whole);
  for (size_t host = 0; host < chooser->survey->host_count; host++)
    if (needs_to_pass(chooser, host))
      add_test(chooser, &host, 1, 0);
}

/* Sound groups are at least half of each kind, so that its upper quartile is one of them. Returns
   whether there was room for any. */
static bool add_controls(Chooser *chooser) {
  bool has_any = false, goes_on = true;
  for (size_t added = 0; goes_on; added++) {
    goes_on = false;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
      if (chooser->tests[kind] > 0 && (added < LEAST_CONTROLS || added < chooser->tests[kind]))
        goes_on |= add_control(chooser, kind);
    has_any |= goes_on;
  }
  return has_any;
}

Round round_to_confirm(const Survey *survey, Causes causes, const size_t *fine) {
  Chooser chooser = {
      .survey = survey,
      .fine = fine,
      .fits = SURVEY_NEW(survey, Fit, survey->host_count),
      .met = SURVEY_NEW(survey, size_t, survey->host_count),
      .group = SURVEY_NEW(survey, size_t, survey->host_count),
  };
  size_t turn = survey->rounds - survey_screening_rounds(survey);
  start(&chooser, causes);
  add_tests(&chooser, causes, turn % 2 == 0);
  if (chooser.round.group_count == 0)
    add_tests(&chooser, causes, true);
  if (add_controls(&chooser) || turn % 3 != 2)
    return chooser.round;
  /* The suspects need all sound hosts as partners, so every third round has only sound groups. */
  Round with_suspects = chooser.round;
  start(&chooser, causes);
  return add_controls(&chooser) ? chooser.round : with_suspects;
}
