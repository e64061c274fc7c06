#include "slurm/hostlist.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The limit on a range is Slurm's, and the limit on a name is that of DNS. */
enum { MOST_IN_RANGE = 65536, MOST_HOSTS = 1048576, LONGEST_NAME = 255 };

#define TOO_MANY_HOSTS "it names more than 1048576 hosts"
#define NAME_TOO_LONG "a name is longer than 255 bytes"

typedef struct {
  int64_t low;
  int64_t high;
  int width;
} Range;

/* Slurm marks a cut column with `+`, and puts reasons in parentheses where hosts would be. */
static bool is_host_char(char c) {
  return (unsigned char)c > ' ' && strchr("[](),+", c) == NULL;
}

static bool is_separator(char c) {
  return c == ',' || is_space(c);
}

static Fault take_range(Span *text, Range *range) {
  const char *start = text->at;
  if (!span_take_integer(text, &range->low))
    return "expected a number of up to 18 digits in the brackets";
  range->width = (int)(text->at - start);
  range->high = range->low;
  if (span_take(text, "-") && !span_take_integer(text, &range->high))
    return "a range has no upper bound";
  if (range->high < range->low)
    return "a range runs backwards";
  if (range->high - range->low >= MOST_IN_RANGE)
    return "a range has more than 65536 hosts";
  return NULL;
}

/* Consumes a bracket after its `[`, and reports its count of numbers and their greatest width. */
static Fault measure_bracket(Span *text, int64_t *count, size_t *digits) {
  do {
    Range range;
    Fault fault = take_range(text, &range);
    if (fault != NULL)
      return fault;
    *count += range.high - range.low + 1;
    if (*count > MOST_HOSTS)
      return TOO_MANY_HOSTS;
    size_t widest = (size_t)snprintf(NULL, 0, "%0*" PRId64, range.width, range.high);
    *digits = widest > *digits ? widest : *digits;
  } while (span_take(text, ","));
  if (span_is_empty(*text))
    return "a bracket is not closed";
  return span_take(text, "]") ? NULL : "expected ',' or ']' after a range";
}

/* Consumes one name with its brackets, and counts the hosts that it stands for. */
static Fault measure_pattern(Span *text, int64_t *hosts) {
  size_t length = span_length(span_take_while(text, is_host_char));
  *hosts = 1;
  while (span_take(text, "[")) {
    int64_t count = 0;
    size_t digits = 0;
    Fault fault = measure_bracket(text, &count, &digits);
    if (fault != NULL)
      return fault;
    *hosts *= count;
    if (*hosts > MOST_HOSTS)
      return TOO_MANY_HOSTS;
    length += digits + span_length(span_take_while(text, is_host_char));
  }
  if (!span_is_empty(*text) && !is_separator(*text->at))
    return *text->at == ']' ? "a bracket is not opened" : "a name holds a character that none can";
  return length > LONGEST_NAME ? NAME_TOO_LONG : NULL;
}

/* `measure_pattern` has accepted the pattern, so `name` has room and the recursion is bounded. */
static void expand_pattern(Span pattern, char *name, size_t length, Buffer *names) {
  Span literal = span_take_while(&pattern, is_host_char);
  memcpy(name + length, literal.at, span_length(literal));
  length += span_length(literal);
  if (!span_take(&pattern, "[")) {
    buffer_add(names, name, length);
    buffer_add_char(names, ',');
    return;
  }
  Span ranges = span_take_until(&pattern, "]");
  span_take(&pattern, "]");
  Range range;
  while (take_range(&ranges, &range) == NULL) {
    for (int64_t number = range.low; number <= range.high; number++) {
      size_t room = LONGEST_NAME + 1 - length;
      int digits = snprintf(name + length, room, "%0*" PRId64, range.width, number);
      expand_pattern(pattern, name, length + (size_t)digits, names);
    }
    span_take(&ranges, ",");
  }
}

Fault hostlist_expand(Span text, Buffer *names) {
  text = span_trim(text);
  if (span_is(text, "(null)") || span_is(text, "None assigned"))
    return NULL;
  if (span_contains(text, "..."))
    return "it is cut off";
  int64_t total = 0;
  span_take_while(&text, is_separator);
  while (!span_is_empty(text)) {
    const char *start = text.at;
    int64_t hosts = 0;
    Fault fault = measure_pattern(&text, &hosts);
    if (fault != NULL)
      return fault;
    total += hosts;
    if (total > MOST_HOSTS)
      return TOO_MANY_HOSTS;
    char name[LONGEST_NAME + 1];
    expand_pattern((Span){start, text.at}, name, 0, names);
    span_take_while(&text, is_separator);
  }
  return NULL;
}

bool hostlist_accepts(Span name) {
  if (span_is_empty(name) || span_length(name) > LONGEST_NAME || span_contains(name, "..."))
    return false;
  span_take_while(&name, is_host_char);
  return span_is_empty(name);
}

/* Only a number at the very end can go in brackets: text after them needs Slurm 23.11. */
typedef struct {
  Span stem;
  Span digits; /* empty if there is no such number */
  int64_t number;
} Numbered;

static Numbered split_number(Span host) {
  const char *split = host.end;
  while (split > host.at && is_digit(split[-1]))
    split--;
  Numbered parts = {{host.at, split}, {split, host.end}, 0};
  Span digits = parts.digits;
  if (!span_take_integer(&digits, &parts.number))
    return (Numbered){host, {host.end, host.end}, 0};
  return parts;
}

/* Counts the hosts at the front of the list that can share a bracket. */
static size_t count_same_stem(const Span *hosts, size_t count) {
  Span stem = split_number(hosts[0]).stem;
  size_t same = 0;
  for (; same < count && same < MOST_IN_RANGE; same++) {
    Numbered host = split_number(hosts[same]);
    if (span_is_empty(host.digits) || !span_equals(host.stem, stem))
      break;
  }
  return same;
}

/* Counts the hosts at the front that form a range. A range pads all to the width of its first. */
static size_t count_consecutive(const Span *hosts, size_t count) {
  Numbered first = split_number(hosts[0]);
  size_t width = span_length(first.digits);
  size_t run = 1;
  for (; run < count; run++) {
    Numbered host = split_number(hosts[run]);
    size_t length = span_length(host.digits);
    bool padded_alike = length == width || (length > width && *host.digits.at != '0');
    if (host.number != first.number + (int64_t)run || !padded_alike)
      break;
  }
  return run;
}

static void add_bracket(const Span *hosts, size_t count, Buffer *text) {
  buffer_add_span(text, split_number(hosts[0]).stem);
  for (size_t done = 0; done < count;) {
    size_t run = count_consecutive(hosts + done, count - done);
    buffer_add_char(text, done == 0 ? '[' : ',');
    buffer_add_span(text, split_number(hosts[done]).digits);
    done += run;
    if (run > 1) {
      buffer_add_char(text, '-');
      buffer_add_span(text, split_number(hosts[done - 1]).digits);
    }
  }
  buffer_add_char(text, ']');
}

void hostlist_compress(const Span *hosts, size_t count, Buffer *text) {
  for (size_t done = 0; done < count;) {
    if (done > 0)
      buffer_add_char(text, ',');
    size_t same = count_same_stem(hosts + done, count - done);
    if (same > 1) {
      add_bracket(hosts + done, same, text);
      done += same;
    } else {
      buffer_add_span(text, hosts[done++]);
    }
  }
}
