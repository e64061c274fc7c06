#include "diagnose/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "diagnose/rivals.h"

/* The accepted chance of blaming any sound node, and likewise any link and any switch. */
static const double FALSE_BLAME = 0.002;

/* So many sound parts are expected to be measured again, and to remain suspects at the end. */
static const double FALSE_SUSPECTS = 0.1, FALSE_SUSPECTS_AT_END = 0.03;

/* Several sound parts are expected to reach these odds. */
static const double ODDS_OF_CHANCE = -2;

/* A switch is cleared if the logarithm of the odds on some of its nodes is above this. */
static const double ODDS_FOR_NODES = 3;

enum {
  SLOW_TO_CONFIRM = 2,
  EXTREME_TO_MATTER = 3,
  EXTREME_TO_REMAIN = 5,
  FINE_TO_CLEAR_ONE = 3,
  FINE_TO_CLEAR = 8,
  TRIES_TO_STAND_OUT = 4,
  LINKS_PER_HOST = 3,     /* about so many are measured in screening */
  SLOW_SWITCH_ONE_IN = 8, /* fewer slow groups are taken to come from single nodes */
  MOST_PASSES = 12,
};

typedef struct {
  Workspace *workspace;
  Tally *tallies;
  size_t *hosts; /* of the node or link that was weighed last */
  Causes found;
} Search;

/* Candidates are numbered: first each host, and then each switch. */
typedef struct {
  size_t number;
  double odds;
} Candidate;

/* Tells whether nearly all the extreme groups that are still unexplained are the part's. */
static bool has_the_extremes(const Survey *survey, const Evidence *evidence) {
  Reference references[KIND_COUNT];
  survey_references(survey, references);
  size_t count = 0;
  for (size_t kind = 0; kind < KIND_COUNT; kind++) {
    Measurements ranking = survey->ranking[kind];
    for (size_t i = 0; i < ranking.count && ranking.items[i]->adjusted < references[kind].extreme;
         i++)
      count++;
  }
  /* Noise makes some groups extreme, but it makes none fail. */
  size_t least = isinf(evidence->mean_loss) ? EXTREME_TO_MATTER : EXTREME_TO_REMAIN;
  return evidence->extreme >= least && 4 * evidence->extreme >= 3 * count;
}

static Standing standing_of(const Survey *survey, const Evidence *evidence, double odds) {
  bool is_link = evidence->part.kind == PART_LINK;
  bool matters = evidence->mean_loss >= survey->threshold || evidence->extreme >= EXTREME_TO_MATTER;
  bool is_certain = matters && odds >= -log(FALSE_BLAME);
  if (is_certain && evidence->slow_in_confirming >= SLOW_TO_CONFIRM &&
      (!is_link || rivals_are_ends_sound(survey, evidence)))
    return STANDING_CONFIRMED;
  bool remains = matters && odds > 0 &&
                 (odds >= -log(FALSE_SUSPECTS_AT_END) || has_the_extremes(survey, evidence));
  if (evidence->fine_since_slow >= (evidence->slow > 1 ? FINE_TO_CLEAR : FINE_TO_CLEAR_ONE))
    return remains ? STANDING_UNREPRODUCED : STANDING_SOUND;
  if (evidence->in_confirming >= TRIES_TO_STAND_OUT && odds < ODDS_OF_CHANCE)
    return STANDING_SOUND;
  if (survey->rounds >= survey_most_rounds(survey))
    return remains ? STANDING_SUSPECT : STANDING_SOUND;
  bool stands_out = matters && evidence->slow > 0 && odds >= -log(FALSE_SUSPECTS);
  bool was_slow = evidence->part.kind != PART_SWITCH && evidence->is_worth_a_look;
  return stands_out || was_slow ? STANDING_SUSPECT : STANDING_SOUND;
}

static Cause judge(const Survey *survey, Evidence evidence, size_t alike) {
  double odds = evidence.surprise - log((double)alike);
  return (Cause){evidence, standing_of(survey, &evidence, odds), odds};
}

static Cause judge_switch(Search *search, Range range) {
  const Survey *survey = search->workspace->survey;
  Part part = {.kind = PART_SWITCH, .range = range};
  Cause cause = judge(survey, evidence_weigh(search->workspace, part), survey->switch_count);
  if (cause.standing == STANDING_SOUND)
    return cause;
  double of_nodes = rivals_odds_of_nodes(search->workspace, search->tallies, range);
  /* Where one group fills a switch, only groups that leave it can tell its nodes apart. */
  bool is_filled = range.count < 2 * survey->sizes[cause.evidence.kind / MOST_SPANS];
  bool is_early = (is_filled || of_nodes > 0) && cause.evidence.in_confirming < TRIES_TO_STAND_OUT;
  if (of_nodes > ODDS_FOR_NODES || cause.evidence.slow * SLOW_SWITCH_ONE_IN < cause.evidence.groups)
    cause.standing = STANDING_SOUND;
  else if (is_early && cause.standing == STANDING_CONFIRMED)
    cause.standing = STANDING_SUSPECT;
  return cause;
}

/* A node that was slow only beside the same other nodes cannot be told from them. They are judged
   together, as a link, until a later round parts them. */
static Cause judge_host(Search *search, size_t host) {
  const Survey *survey = search->workspace->survey;
  Part part = {.kind = PART_NODE, .hosts = search->hosts, .host_count = 1};
  search->hosts[0] = host;
  Evidence evidence = evidence_weigh(search->workspace, part);
  if (evidence.slow > 0)
    part.host_count = rivals_companions(search->workspace, search->tallies, search->hosts);
  if (part.host_count == 1)
    return judge(survey, evidence, survey->host_count);
  part.kind = PART_LINK;
  evidence = evidence_weigh(search->workspace, part);
  return judge(survey, evidence, LINKS_PER_HOST * survey->host_count);
}

static Cause judge_candidate(Search *search, size_t number) {
  const Survey *survey = search->workspace->survey;
  if (number < survey->host_count)
    return judge_host(search, number);
  return judge_switch(search, survey->switches[number - survey->host_count]);
}

/* Gives the cause that was judged last its own copy of its hosts. */
static Cause keep(const Search *search, Cause cause) {
  Part *part = &cause.evidence.part;
  size_t *hosts = SURVEY_NEW(search->workspace->survey, size_t, part->host_count);
  part->hosts = memcpy(hosts, search->hosts, part->host_count * sizeof *hosts);
  return cause;
}

/* Once a faulty node under it has been explained, a switch may explain the rest. */
static Cause or_its_switch(Search *search, Cause cause) {
  const Survey *survey = search->workspace->survey;
  if (cause.evidence.part.kind == PART_SWITCH)
    return cause;
  for (size_t i = 0; i < cause.evidence.part.host_count && i < 2; i++) {
    Range leaf = survey->hosts[cause.evidence.part.hosts[i]].switches[0];
    if (leaf.count == 1 || leaf.count == survey->host_count)
      continue;
    Cause above = judge_switch(search, leaf);
    if (above.standing != STANDING_SOUND && above.odds > cause.odds)
      return above;
  }
  return cause;
}

static size_t count_hosts(const Cause *cause) {
  return cause->evidence.part.host_count + cause->evidence.part.range.count;
}

/* The same groups can rank lower for a large part than for a few of its hosts, although those hosts
   explain them all. Of such parts, the smallest is the cause. */
static Cause or_fewer_hosts(Search *search, Cause cause) {
  Part part = cause.evidence.part;
  for (size_t i = 0, count = count_hosts(&cause); count > 2 && i < count; i++) {
    Cause other =
        judge_host(search, part.kind == PART_SWITCH ? part.range.first + i : part.hosts[i]);
    if (other.standing != STANDING_SOUND && other.evidence.slow >= cause.evidence.slow &&
        count_hosts(&other) < count_hosts(&cause))
      cause = keep(search, other);
  }
  return cause;
}

static void accept(Search *search, Cause cause) {
  Workspace *workspace = search->workspace;
  evidence_gather(workspace, &cause.evidence.part, true);
  for (size_t i = 0; i < workspace->own.count; i++)
    workspace->own.items[i]->causes++;
  survey_rank(workspace->survey);
  search->found.items[search->found.count++] = cause;
}

static int by_odds(const void *one, const void *other) {
  const Candidate *a = one, *b = other;
  if (a->odds != b->odds)
    return a->odds > b->odds ? -1 : 1;
  return (a->number > b->number) - (a->number < b->number);
}

/* Accepts the likeliest candidates first. One that has lost some of its evidence to them waits for
   the next pass, and so does all that is less likely than it has become. */
static bool pass(Search *search, Candidate *candidates, size_t total) {
  size_t count = 0, before = search->found.count;
  for (size_t number = 0; number < total; number++) {
    Cause cause = judge_candidate(search, number);
    if (cause.standing != STANDING_SOUND)
      candidates[count++] = (Candidate){number, cause.odds};
  }
  qsort(candidates, count, sizeof *candidates, by_odds);
  for (size_t i = 0; i < count && search->found.count < total; i++) {
    Cause cause = judge_candidate(search, candidates[i].number);
    if (cause.standing != STANDING_SOUND && cause.odds >= candidates[i].odds - 1)
      accept(search, or_fewer_hosts(search, or_its_switch(search, keep(search, cause))));
  }
  return search->found.count > before;
}

/* Drops the causes that explain no slow group which the others do not, and perhaps all suspects. */
static void drop(Search *search, bool drops_suspects) {
  Workspace *workspace = search->workspace;
  Reference references[KIND_COUNT];
  survey_references(workspace->survey, references);
  size_t kept = 0;
  for (size_t i = 0; i < search->found.count; i++) {
    Cause cause = search->found.items[i];
    evidence_gather(workspace, &cause.evidence.part, true);
    size_t slow = 0;
    for (size_t at = 0; at < workspace->own.count; at++) {
      const Measurement *group = workspace->own.items[at];
      slow +=
          group->causes == 1 && evidence_grade(group, references[group->kind]).grade != GRADE_FINE;
    }
    if (slow > 0 && (cause.standing == STANDING_CONFIRMED || !drops_suspects))
      search->found.items[kept++] = cause;
    else
      for (size_t at = 0; at < workspace->own.count; at++)
        workspace->own.items[at]->causes--;
  }
  search->found.count = kept;
  survey_rank(workspace->survey);
}

Causes causes_find(Workspace *workspace) {
  Survey *survey = workspace->survey;
  size_t total = survey->host_count + survey->switch_count;
  Search search = {
      .workspace = workspace,
      .tallies = SURVEY_NEW(survey, Tally, 2 * survey->host_count),
      .hosts = SURVEY_NEW(survey, size_t, survey->host_count),
      .found = {SURVEY_NEW(survey, Cause, total), 0},
  };
  Candidate *candidates = SURVEY_NEW(survey, Candidate, total);
  /* A fault can hide another, so the suspects are weighed again without the confirmed faults. */
  for (int sweep = 1; sweep <= 2; sweep++) {
    for (size_t passes = 0; passes < MOST_PASSES && pass(&search, candidates, total); passes++) {
    }
    if (sweep == 1)
      survey_align(survey);
    drop(&search, sweep == 1);
  }
  return search.found;
}
