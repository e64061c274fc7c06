/* Instants as sacct prints them. */
#ifndef TIDEMARK_ACCOUNTS_STAMP_H
#define TIDEMARK_ACCOUNTS_STAMP_H

#include "base/span.h"

enum { ZONE_HOURS = 16384 };

/* Remembers the time zone's offset by the hour, since mktime is slow. All zeros is empty. */
typedef struct {
  int32_t hours[ZONE_HOURS]; /* since 1970, from 1 */
  int32_t offsets[ZONE_HOURS];
} Zone;

/* Seconds since 1970, or 2027-01-31T08:00[:00][Z|+01:00], by default in this process's zone. */
bool stamp_read(Span text, Zone *zone, int64_t *instant);

#endif
