#include "scan/regex.h"

#include <string.h>

#include "base/utf8.h"

/* The stack is only reserved address space, until a match really uses it. */
enum { FIRST_STACK_BYTES = 1 << 20, MOST_STACK_BYTES = 256 << 20 };

/* These limit backtracking. PCRE2 counts steps anew for each line and each starting position, and
   reports only that there were too many. So each line gets a few free steps. If those are too few,
   it is tried again with higher limits, which are charged to a budget that grows with the text. */
enum {
  FREE_STEPS = 1000,
  FREE_STEPS_PER_BYTE = 4,
  MOST_FREE_STEPS_UNANCHORED = 250000,
  MOST_STEPS = 10000000,
  STEPS_GROWTH = 4,
  FIRST_BUDGET = 200000000,
  BUDGET_PER_BYTE = 128,
  BYTES_PER_COSTLY_START = 256,
};

static size_t column_of(const char *pattern, size_t offset) {
  size_t column = 1;
  for (size_t i = 0; i < offset; i++)
    column += utf8_is_continuation(pattern[i]) ? 0 : 1;
  return column;
}

static bool is_anchored(const pcre2_code *code) {
  enum { STARTS_WITH_LINE = 2 };
  uint32_t options = 0;
  uint32_t first = 0;
  pcre2_pattern_info(code, PCRE2_INFO_ALLOPTIONS, &options);
  pcre2_pattern_info(code, PCRE2_INFO_FIRSTCODETYPE, &first);
  return (options & PCRE2_ANCHORED) != 0 || first == STARTS_WITH_LINE;
}

int regex_compile(Regex *regex, const char *pattern, size_t length, size_t *column) {
  /* Without PCRE2_UTF, `[µu]s` would miss "µs". \C could end a match inside a character. */
  uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
  int error = 0;
  PCRE2_SIZE offset = 0;
  regex->code = pcre2_compile((PCRE2_SPTR)pattern, length, options, &error, &offset, NULL);
  if (regex->code == NULL) {
    *column = column_of(pattern, offset < length ? offset : length);
    return error;
  }
  pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->groups);
  /* Only pcre2_match heeds all leading settings, such as (*NOTEMPTY) and (*NO_JIT). */
  bool has_settings = length >= 2 && memcmp(pattern, "(*", 2) == 0;
  regex->direct = pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE) == 0 && !has_settings;
  regex->anchored = is_anchored(regex->code);
  regex->prefix = prefix_of(pattern, length);
  return 0;
}

void regex_describe(int error, char message[REGEX_MESSAGE_SIZE]) {
  message[0] = '\0';
  pcre2_get_error_message(error, (PCRE2_UCHAR *)message, REGEX_MESSAGE_SIZE);
}

void regex_free(Regex *regex) {
  pcre2_code_free(regex->code);
  regex->code = NULL;
}

bool matcher_open(Matcher *matcher, uint32_t last_group) {
  matcher->data = pcre2_match_data_create(last_group + 1, NULL);
  matcher->context = pcre2_match_context_create(NULL);
  if (matcher->data == NULL || matcher->context == NULL)
    return false;
  matcher->bounds = pcre2_get_ovector_pointer(matcher->data);
  matcher->budget = FIRST_BUDGET;
  /* Without the JIT the stack is on the heap, where the default limit is 20 GB. */
  pcre2_set_heap_limit(matcher->context, MOST_STACK_BYTES / 1024);
  return true;
}

void matcher_close(Matcher *matcher) {
  pcre2_match_data_free(matcher->data);
  pcre2_match_context_free(matcher->context);
  pcre2_jit_stack_free(matcher->stack);
  *matcher = (Matcher){0};
}

static int search(const Matcher *matcher, const Regex *regex, PCRE2_SPTR text, size_t length) {
  if (regex->direct)
    return pcre2_jit_match(regex->code, text, length, 0, 0, matcher->data, matcher->context);
  return pcre2_match(regex->code, text, length, 0, PCRE2_NO_UTF_CHECK, matcher->data,
                     matcher->context);
}

/* Few patterns outgrow the default stack, and mapping one costs more than a small file's scan. */
static bool enlarge_stack(Matcher *matcher) {
  if (matcher->stack != NULL)
    return false;
  matcher->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL);
  pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
  return matcher->stack != NULL;
}

static int search_within(Matcher *matcher, const Regex *regex, const char *text, size_t length,
                         uint32_t limit) {
  if (limit != matcher->limit) {
    matcher->limit = limit;
    pcre2_set_match_limit(matcher->context, limit);
  }
  int result = search(matcher, regex, (PCRE2_SPTR)text, length);
  if (result == PCRE2_ERROR_JIT_STACKLIMIT && enlarge_stack(matcher))
    result = search(matcher, regex, (PCRE2_SPTR)text, length);
  return result;
}

static uint32_t free_steps(const Regex *regex, size_t length) {
  size_t steps = length * FREE_STEPS_PER_BYTE;
  if (steps <= FREE_STEPS)
    return FREE_STEPS;
  size_t most = regex->anchored ? MOST_STEPS : MOST_FREE_STEPS_UNANCHORED;
  return (uint32_t)(steps < most ? steps : most);
}

/* Estimates how many starting positions in the line may each use up the limit. */
static int64_t costly_starts(const Regex *regex, const char *text, size_t length) {
  int64_t most = regex->anchored ? 1 : 1 + (int64_t)length / BYTES_PER_COSTLY_START;
  Prefix prefix = regex->prefix;
  if (prefix.length == 0)
    return most;
  int64_t count = 0;
  size_t at = prefix_find(&prefix, text, length);
  for (; at < length && count < most; count++)
    at += 1 + prefix_find(&prefix, text + at + 1, length - at - 1);
  return count;
}

static int search_within_budget(Matcher *matcher, const Regex *regex, const char *text,
                                size_t length) {
  int64_t starts = costly_starts(regex, text, length);
  int result = PCRE2_ERROR_MATCHLIMIT;
  while (result == PCRE2_ERROR_MATCHLIMIT && matcher->limit < MOST_STEPS) {
    uint32_t limit = matcher->limit * STEPS_GROWTH;
    limit = limit < MOST_STEPS ? limit : MOST_STEPS;
    matcher->budget -= starts * limit;
    if (matcher->budget < 0)
      break;
    result = search_within(matcher, regex, text, length, limit);
  }
  return result;
}

int matcher_search(Matcher *matcher, const Regex *regex, const char *text, size_t length) {
  matcher->budget += (int64_t)length * BUDGET_PER_BYTE;
  int result = search_within(matcher, regex, text, length, free_steps(regex, length));
  if (result == PCRE2_ERROR_MATCHLIMIT)
    result = search_within_budget(matcher, regex, text, length);
  if (result == PCRE2_ERROR_NOMATCH)
    return 0;
  /* PCRE2 returns 0 for a match with more groups than were asked for. */
  return result < 0 ? result : 1;
}

size_t matcher_capture(const Matcher *matcher, uint32_t group, size_t *start) {
  const PCRE2_SIZE *bounds = matcher->bounds + 2 * (size_t)group;
  /* \K in a lookahead can put the start after the end. */
  bool set = bounds[0] != PCRE2_UNSET && bounds[0] <= bounds[1];
  *start = set ? bounds[0] : 0;
  return set ? bounds[1] - bounds[0] : 0;
}
