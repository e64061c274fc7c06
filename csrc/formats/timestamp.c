#include "formats/timestamp.h"

#include <string.h>

#include "base/clock.h"

enum { FIRST_YEAR = 1970, SHORTEST_MONTH = 28 };

/* This is so negative that a year or an offset computed from it is negative too. */
enum { NOT_DIGITS = -100000 };

/* A smaller number is more likely a spreadsheet's count of days than seconds since 1970. */
enum { LEAST_TIMESTAMP = 100000000 };

/* Returns NOT_DIGITS unless both characters are digits. */
static int two_digits(const char *at) {
  return is_digit(at[0]) && is_digit(at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : NOT_DIGITS;
}

static int leap_years_before(int year) {
  return (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
}

/* `month` is from 1 to 13. */
static int64_t days_before(int year, int month) {
  static const int in_year[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  int leap_days = leap_years_before(month > 2 ? year + 1 : year) - leap_years_before(FIRST_YEAR);
  return (int64_t)(year - FIRST_YEAR) * 365 + leap_days + in_year[month - 1];
}

/* Consumes a date and a time, and converts them as if they were in UTC. */
static bool take_date(Span *text, int64_t *as_utc) {
  const char *at = text->at;
  size_t length = strlen("2027-01-31T08:00");
  if (span_length(*text) < length || at[7] != '-' || (at[10] != 'T' && at[10] != ' ') ||
      at[13] != ':')
    return false;
  int year = two_digits(at) * 100 + two_digits(at + 2), month = two_digits(at + 5);
  int day = two_digits(at + 8), hour = two_digits(at + 11), minute = two_digits(at + 14);
  bool has_seconds = span_length(*text) >= length + 3 && at[length] == ':';
  int second = has_seconds ? two_digits(at + length + 1) : 0;
  text->at += has_seconds ? length + 3 : length;
  if (year < FIRST_YEAR || month < 1 || month > 12 || day < 1 || hour < 0 || hour > 23 ||
      minute < 0 || minute > 59 || second < 0 || second > 59)
    return false;
  int64_t days = days_before(year, month) + day - 1;
  *as_utc = days * DAY + (int64_t)hour * HOUR + (int64_t)minute * MINUTE + second;
  return day <= SHORTEST_MONTH || days < days_before(year, month + 1);
}

static bool read_offset(Span text, int *offset) {
  size_t length = span_length(text);
  if (span_is(text, "Z"))
    return true;
  if ((*text.at != '+' && *text.at != '-') || !(length == 5 || (length == 6 && text.at[3] == ':')))
    return false;
  int seconds = two_digits(text.at + 1) * HOUR + two_digits(text.end - 2) * MINUTE;
  *offset = *text.at == '-' ? -seconds : seconds;
  return seconds >= 0;
}

static int local_offset(ZoneCache *zone, time_t as_utc) {
  int32_t hour = (int32_t)(as_utc / HOUR) + 1;
  if (zone->hours[hour % ZONE_HOURS] != hour) {
    struct tm date;
    gmtime_r(&as_utc, &date);
    date.tm_isdst = -1;
    zone->hours[hour % ZONE_HOURS] = hour;
    zone->offsets[hour % ZONE_HOURS] = (int32_t)(as_utc - mktime(&date));
  }
  return zone->offsets[hour % ZONE_HOURS];
}

bool timestamp_read(Span text, ZoneCache *zone, int64_t *instant) {
  if (span_length(text) < 5 || text.at[4] != '-')
    return span_take_integer(&text, instant) && span_is_empty(text) && *instant >= LEAST_TIMESTAMP;
  int offset = 0;
  if (!take_date(&text, instant))
    return false;
  if (span_is_empty(text))
    offset = local_offset(zone, *instant);
  else if (!read_offset(text, &offset))
    return false;
  *instant -= offset;
  return true;
}
