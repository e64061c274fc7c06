#include "template/restriction.h"

#include "template/quote.h"

static const char *const messages[] = {
    [RESTRICTION_BACKTICKS] =
        "a value cannot be quoted inside backticks, so only a plain word that "
        "stands apart is safe; write $(...) instead",
    [RESTRICTION_PARAMETER] =
        "a value cannot be quoted inside ${...}, so only a plain word that does "
        "not change the expansion is safe; " ASSIGN_FIRST,
    [RESTRICTION_REPLACEMENT] =
        "a value cannot be quoted inside ${name/old/new}, so only a plain word "
        "without '/' or '%' is safe; " ASSIGN_FIRST,
    [RESTRICTION_ARITHMETIC] =
        "bash evaluates what stands in arithmetic, so only a number or a name "
        "is safe; " ASSIGN_FIRST,
    [RESTRICTION_SUBSCRIPT] =
        "bash evaluates an array subscript, so only a plain word is safe; " ASSIGN_FIRST,
    [RESTRICTION_DESCRIPTOR] =
        "bash expands the word after >& twice, so only a plain word is safe; "
        "write &> to redirect to a file",
    [RESTRICTION_BACKSLASH] =
        "the backslash before the value would undo its quoting, so only a plain "
        "word is safe; remove the backslash or double it",
    [RESTRICTION_DOLLAR] =
        "the $ before the value would expand it, so only a variable's name is safe; "
        "remove the $, or write \\$ for a dollar sign",
    [RESTRICTION_DELIMITER] =
        "only a plain word is safe in the delimiter of a here-document; use a "
        "fixed one, such as EOF",
    [RESTRICTION_UNPARSED] =
        "the script before the value is unbalanced, nested too deeply or has an "
        "unusual here-document, so its quoting is unknown; assign the value at the "
        "top, as in v={{...}}, and use \"$v\" there",
};

const char *restriction_message(Restriction restriction) {
  return messages[restriction];
}

bool becomes_descriptor(Span value, Span after) {
  return span_skip(value, 0, is_digit) == span_length(value) &&
         is_one_of(span_char(after, span_skip(after, 0, is_digit)), "<>");
}

static bool is_operand_char(char c) {
  return is_name_char(c) || c == '.';
}

static bool is_operand(Span value) {
  size_t sign = value.at[0] == '-';
  return span_length(value) > sign && span_skip(value, sign, is_operand_char) == span_length(value);
}

/* For example, ${text:{{offset}}} with the value -1 would become ${text:-1}. */
static bool changes_operator(Span before, Span value) {
  char last = span_last(before);
  if (last == ':')
    return is_one_of(value.at[0], "-+=");
  if (span_last_outside(before, is_name_char) == '{')
    return span_skip(value, 0, is_name_char) < span_length(value);
  return last == value.at[0] && is_one_of(last, "%,");
}

static bool is_inside_braces_char(char c) {
  return !ends_word(c) && c != '{';
}

/* The lexer does not follow the commands between backticks, so this assumes the worst. */
static bool fits_backticks(Span before, Span value, Span after) {
  bool separates = span_has(value, ',') || span_contains(value, "..");
  if (separates && span_last_outside(before, is_inside_braces_char) == '{')
    return false;
  return is_bare_word(value) && !becomes_descriptor(value, after);
}

bool restriction_allows(Restriction restriction, Span before, Span value, Span after) {
  if (!is_plain_word(value))
    return false;
  if (span_last(before) == '$')
    return span_is_name(value);
  if (span_last_outside(before, is_name_char) == '$' && is_name_char(value.at[0]))
    return false;
  switch (restriction) {
  case RESTRICTION_BACKTICKS:
    return fits_backticks(before, value, after);
  case RESTRICTION_PARAMETER:
    return !changes_operator(before, value);
  case RESTRICTION_REPLACEMENT:
    return !span_has(value, '/') && !span_has(value, '%');
  case RESTRICTION_ARITHMETIC:
    return is_operand(value);
  case RESTRICTION_DELIMITER:
    return span_last(before) != '<' || value.at[0] != '-';
  default:
    return restriction != RESTRICTION_UNPARSED;
  }
}
