/* Reads timestamps as sacct prints them and as people write them. */
#ifndef TIDEMARK_FORMATS_TIMESTAMP_H
#define TIDEMARK_FORMATS_TIMESTAMP_H

#include "base/span.h"

enum { ZONE_HOURS = 16384 };

/* Caches the time zone's offset for each hour, since mktime is slow. All zeros is an empty
   cache. */
typedef struct {
  int32_t hours[ZONE_HOURS]; /* hours since 1970, plus 1 */
  int32_t offsets[ZONE_HOURS];
} ZoneCache;

/* Reads seconds since 1970, or 2027-01-31T08:00[:00][Z|+01:00]. A time without an offset is in the
   time zone of this process. */
bool timestamp_read(Span text, ZoneCache *zone, int64_t *instant);

#endif
