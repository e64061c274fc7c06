/* What a diagnosis has measured so far. docs/reference/statistics.md describes the method. */
#ifndef TIDEMARK_DIAGNOSE_SURVEY_H
#define TIDEMARK_DIAGNOSE_SURVEY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_SIZES = 4, MOST_SPANS = 4, KIND_COUNT = MOST_SIZES * MOST_SPANS };

/* A round with fewer groups of a kind is not aligned with the others. */
enum { LEAST_GROUPS_TO_ADJUST = 8 };

/* Hosts are numbered so that those under each switch form a range. */
typedef struct {
  size_t first, count;
} Range;

typedef struct {
  const size_t *hosts; /* ascending */
  size_t size, round;
  /* Only groups of one kind are compared: they have one size, and cross as many switch levels. */
  size_t kind;
  double score; /* the logarithm of the value, so that higher is better; -INFINITY if it failed */
  double adjusted; /* the score without what its whole round had in common */
  size_t causes;   /* that explain it; only those with none are in the ranking */
  size_t position; /* in its kind's ranking, from 0 for the worst */
  size_t rank;     /* how many there are at least as bad, including itself */
} Measurement;

typedef struct {
  Measurement **items;
  size_t count;
} Measurements;

typedef struct {
  bool is_lost;
  /* The hosts that it reaches through switches of each level or below. The last has all hosts. */
  Range switches[MOST_SPANS];
  Measurements measured;
} Host;

typedef struct {
  /* Returns zeroed memory that lasts as long as the survey. It never returns on failure. */
  void *(*allocate)(void *owner, size_t count, size_t size);
  void *owner;
  Host *hosts;
  size_t host_count;
  const Range *switches; /* any two are disjoint, or the earlier lies within the later */
  size_t switch_count;
  size_t sizes[MOST_SIZES], size_count;
  Measurement *measurements; /* in the order of their rounds */
  size_t measurement_count;
  size_t rounds;    /* that are over */
  double threshold; /* the least loss of score that matters */
  uint64_t seed;
  Measurements sorted[KIND_COUNT];  /* worst first */
  Measurements ranking[KIND_COUNT]; /* those of them that no cause explains */
  double *log_factorials;
} Survey;

/* How sound groups of one kind do, as adjusted scores. */
typedef struct {
  double level; /* not finite if there are no such groups, or most of them failed */
  double noise;
  double slow, extreme; /* the scores below which a group counts as each */
} Reference;

#define SURVEY_NEW(survey, type, count)                                                            \
  ((type *)(survey)->allocate((survey)->owner, (count), sizeof(type)))

static inline bool range_has(Range range, size_t host) {
  return host >= range.first && host - range.first < range.count;
}

/* Works out the kinds, adjusted scores and ranks. */
void survey_prepare(Survey *survey);

/* Adjusts the scores again, going by the groups that no cause explains, and ranks them. */
void survey_align(Survey *survey);

/* Ranks again, after the causes of measurements have changed. */
void survey_rank(Survey *survey);

/* Leaves out `own`, which are of that kind and in the order of the ranking. */
Reference survey_reference(const Survey *survey, size_t kind, Measurements own);
void survey_references(const Survey *survey, Reference references[KIND_COUNT]);

/* The first rounds measure all hosts. Later ones measure only suspects and a few sound groups. */
size_t survey_screening_rounds(const Survey *survey);
size_t survey_most_rounds(const Survey *survey);

/* Tells whether the hosts are so few that screening lets every two of them meet. */
bool survey_has_all_pairs(const Survey *survey);

double survey_log_choose(const Survey *survey, size_t count, size_t chosen);

#endif
