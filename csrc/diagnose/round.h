/* A round is a set of groups that share no host. */
#ifndef TIDEMARK_DIAGNOSE_ROUND_H
#define TIDEMARK_DIAGNOSE_ROUND_H

#include "diagnose/causes.h"

typedef struct {
  size_t *hosts; /* of one group after another */
  size_t *sizes;
  size_t host_count, group_count;
  uint64_t random;
} Round;

static inline Round round_new(const Survey *survey) {
  return (Round){
      .hosts = SURVEY_NEW(survey, size_t, survey->host_count),
      .sizes = SURVEY_NEW(survey, size_t, survey->host_count),
      .random = survey->seed * UINT64_C(0x100000001B3) + survey->rounds,
  };
}

/* Returns a number below `limit`. This is SplitMix64, so a resumed run draws the same groups. */
static inline size_t round_draw(Round *round, size_t limit) {
  uint64_t bits = round->random += UINT64_C(0x9E3779B97F4A7C15);
  bits = (bits ^ bits >> 30U) * UINT64_C(0xBF58476D1CE4E5B9);
  bits = (bits ^ bits >> 27U) * UINT64_C(0x94D049BB133111EB);
  return (size_t)((bits ^ bits >> 31U) % limit);
}

static inline void round_shuffle(Round *round, size_t *hosts, size_t count) {
  for (; count > 1; count--) {
    size_t other = round_draw(round, count), host = hosts[other];
    hosts[other] = hosts[count - 1];
    hosts[count - 1] = host;
  }
}

static inline void round_add(Round *round, const size_t *hosts, size_t size) {
  for (size_t at = 0; at < size; at++)
    round->hosts[round->host_count++] = hosts[at];
  round->sizes[round->group_count++] = size;
}

/* Puts all hosts into groups, whatever has been measured. */
Round round_to_screen(const Survey *survey);

/* Puts suspects, and hosts that have too seldom done well, beside sound hosts. It is empty if there
   are none. `fine` counts each host's groups that did well. */
Round round_to_confirm(const Survey *survey, Causes causes, const size_t *fine);

#endif
