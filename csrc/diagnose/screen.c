#include "diagnose/round.h"

/* One host stays in place while the others turn, so that every two meet once in a full turn. With
   an odd number of hosts, the one that stays is imaginary. */
static void add_turn_of_pairs(const Survey *survey, Round *round, size_t turn) {
  size_t turning = (survey->host_count - 1) | 1U;
  for (size_t place = 0; place <= turning / 2; place++) {
    size_t pair[] = {(turn + place) % turning, (turn + turning - place) % turning};
    if (place == 0)
      pair[1] = turning;
    if (pair[1] < survey->host_count && !survey->hosts[pair[0]].is_lost &&
        !survey->hosts[pair[1]].is_lost)
      round_add(round, pair, 2);
  }
}

static size_t times_measured(const Survey *survey, size_t host, size_t size) {
  Measurements measured = survey->hosts[host].measured;
  size_t times = 0;
  for (size_t i = 0; i < measured.count; i++)
    times += measured.items[i]->size == size;
  return times;
}

/* Lists a whole number of groups of hosts, at random. Those that have been measured most are left
   out, so that the same host does not miss every round. */
static size_t choose_hosts(const Survey *survey, Round *round, size_t size, size_t *hosts) {
  size_t count = 0, most = 0;
  for (size_t host = 0; host < survey->host_count; host++) {
    size_t times = times_measured(survey, host, size);
    most = times > most ? times : most;
    if (!survey->hosts[host].is_lost)
      hosts[count++] = host;
  }
  round_shuffle(round, hosts, count);
  for (; count % size != 0; most--)
    for (size_t i = count; i-- > 0 && count % size != 0;)
      if (times_measured(survey, hosts[i], size) >= most)
        hosts[i] = hosts[--count];
  return count;
}

/* Fills groups within each leaf switch, and then those of the next level from what is left. */
static void add_near_groups(const Survey *survey, Round *round, size_t size, size_t *hosts,
                            size_t count) {
  bool *is_free = SURVEY_NEW(survey, bool, survey->host_count);
  for (size_t i = 0; i < count; i++)
    is_free[hosts[i]] = true;
  for (size_t i = 0; i <= survey->switch_count; i++) {
    Range range = i < survey->switch_count ? survey->switches[i] : (Range){0, survey->host_count};
    count = 0;
    for (size_t host = range.first; range_has(range, host); host++)
      if (is_free[host])
        hosts[count++] = host;
    round_shuffle(round, hosts, count);
    for (size_t at = 0; at < count - count % size; at++) {
      is_free[hosts[at]] = false;
      if (at % size == 0)
        round_add(round, hosts + at, size);
    }
  }
}

/* The smallest size comes first, and each larger one has two rounds at the end. Rounds within
   switches alternate with rounds across them. */
Round round_to_screen(const Survey *survey) {
  Round round = round_new(survey);
  size_t smallest = survey_screening_rounds(survey) - 2 * (survey->size_count - 1);
  size_t larger = survey->rounds < smallest ? 0 : 1 + (survey->rounds - smallest) / 2;
  if (larger == 0 && survey_has_all_pairs(survey)) {
    add_turn_of_pairs(survey, &round, survey->rounds);
    return round;
  }
  size_t size = survey->sizes[larger], *hosts = SURVEY_NEW(survey, size_t, survey->host_count);
  size_t count = choose_hosts(survey, &round, size, hosts);
  if (survey->rounds % 2 == 0)
    add_near_groups(survey, &round, size, hosts, count);
  else
    for (size_t at = 0; at < count; at += size)
      round_add(&round, hosts + at, size);
  return round;
}
