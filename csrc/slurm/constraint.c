#include "slurm/constraint.h"

#define OPERATORS "[]()&|,"

typedef struct {
  Span rest;
  const Span *features;
  size_t count;
  bool is_too_deep;
} Test;

static bool is_feature_char(char c) {
  return !is_space(c) && !is_one_of(c, OPERATORS);
}

/* Consumes an operator or a word. The result is empty at the end of the text. */
static Span take_token(Span *text) {
  span_take_while(text, is_space);
  Span token = span_take_while(text, is_feature_char);
  if (span_is_empty(token) && !span_is_empty(*text))
    token.end = ++text->at;
  return token;
}

/* A word may end in a count of nodes, as `a100*2` does. */
static bool has_feature(const Test *test, Span word) {
  Span name = span_take_until(&word, "*");
  for (size_t i = 0; i < test->count; i++) {
    if (span_equals(test->features[i], name))
      return true;
  }
  return false;
}

/* Slurm reads from left to right, without precedence. Inside brackets, `&` joins what different
   nodes must have, so a single node needs only one of those features. */
static bool take_group(Test *test, bool in_brackets, int level) {
  bool holds = true;
  bool is_alternative = false;
  test->is_too_deep = test->is_too_deep || level > CONSTRAINT_MOST_LEVELS;
  while (!test->is_too_deep) {
    Span token = take_token(&test->rest);
    char first = span_char(token, 0);
    if (span_is_empty(token) || is_one_of(first, ")]"))
      break;
    if (is_one_of(first, "&,|")) {
      is_alternative = first == '|' || in_brackets;
    } else if (first != '*') {
      bool value = is_one_of(first, "([") ? take_group(test, first == '[', level + 1)
                                          : has_feature(test, token);
      holds = is_alternative ? holds || value : holds && value;
    }
  }
  return holds;
}

bool constraint_holds(Span constraint, const Span *features, size_t count) {
  Test test = {.rest = constraint, .features = features, .count = count};
  return take_group(&test, false, 0) && !test.is_too_deep;
}
