#include "template/script_words.h"

#include "template/quote.h"
#include "template/restriction.h"
#include "template/shell_grammar.h"

const Span script_next_value = SPAN_LITERAL("'");

bool script_affects_outer_heredoc(const Shell *shell, Span value) {
  Context context = shell->frames[shell->depth].context;
  int own = context == IN_HEREDOC || context == IN_QUOTED_HEREDOC;
  return shell->open_heredocs > own && span_has_any(value, "\n\t\\");
}

static bool becomes_keyword(const Word *word, Span value, Span after) {
  char whole[SHELL_WORD_START];
  size_t rest = span_skip(after, 0, is_lower);
  size_t length = word->length + span_length(value) + rest;
  if (length >= sizeof whole)
    return false;
  memcpy(whole, word->start, word->length);
  memcpy(whole + word->length, value.at, span_length(value));
  memcpy(whole + word->length + span_length(value), after.at, rest);
  return shell_is_keyword(span_sized(whole, length));
}

/* Accepts what has no special meaning in a pattern or a test. A negative number is accepted in a
   range such as {1..{{n}}}, where quotes would stop the expansion. */
static bool is_literal_in_pattern(Span value, Span before) {
  bool in_range = is_one_of(span_last(before), ".{");
  bool negative = in_range && value.at[0] == '-' && is_digit(span_char(value, 1));
  return span_skip(value, negative, is_name_char) == span_length(value);
}

static bool needs_no_quotes(const Frame *frame, Span before, Span value, Span after) {
  const Word *word = &frame->word;
  char next = span_char(after, 0);
  if (!is_plain_word(value) || word->in_tilde || is_one_of(next, "~\\"))
    return false;
  if (next == '(' && !is_name_char(span_last(value)))
    return false;
  bool in_pattern = word->bracketed || frame->context == IN_GROUP || frame->position == AT_TEST;
  if (in_pattern && !is_literal_in_pattern(value, before))
    return false;
  if (frame->position == AT_TEST && word->last == '-')
    return false;
  bool starts = word->shape == SHAPE_EMPTY;
  if ((starts || word->shape == SHAPE_NAME) && looks_like_assignment(value))
    return false;
  if ((starts || word->shape == SHAPE_DIGITS) && becomes_descriptor(value, after))
    return false;
  return !becomes_keyword(word, value, after);
}

static void add_text(Shell *shell, Buffer *out, Span value, Span after) {
  if (needs_no_quotes(shell_frame(shell), span_of_buffer(out), value, after))
    buffer_add_span(out, value);
  else if (script_affects_outer_heredoc(shell, value))
    quote_ansi(out, value);
  else
    quote_always(out, value);
}

static bool splits_words(const Frame *frame) {
  if (frame->context == IN_GROUP || frame->word.role != ROLE_NONE ||
      frame->word.shape == SHAPE_ASSIGNMENT)
    return false;
  return frame->position == AT_COMMAND || frame->position == AT_PREFIX ||
         frame->position == AT_ARGUMENT || frame->position == AT_ELEMENT;
}

static bool ends_command(Span after) {
  size_t at = span_skip(after, 0, is_blank);
  if (span_char(after, at) == '&')
    return span_char(after, at + 1) != '>';
  return is_one_of(span_char(after, at), "\n;|)#");
}

/* An empty list must not let its neighbours run together, as in `|{{list}}|` or `2{{list}}>`. */
static void add_empty_list(const Frame *frame, Buffer *out, Span after) {
  bool alone = frame->word.shape == SHAPE_EMPTY;
  if (alone && after.at == script_next_value.at)
    return;
  if (!alone || !ends_word(span_char(after, 0)))
    buffer_add_text(out, "''");
  else if (frame->position == AT_COMMAND && ends_command(after))
    buffer_add_char(out, ':');
  else if (out->length > 0 && !is_blank(span_last(span_of_buffer(out))))
    buffer_add_char(out, ' ');
}

static void add_list(Shell *shell, Buffer *out, const Value *list, Span after) {
  if (list->count == 0) {
    add_empty_list(shell_frame(shell), out, after);
    return;
  }
  for (size_t i = 0; i + 1 < list->count; i++) {
    add_text(shell, out, list->items[i], span_of(" "));
    buffer_add_char(out, ' ');
    shell_read(shell, span_of_buffer(out));
  }
  add_text(shell, out, list->items[list->count - 1], after);
}

static bool is_in_range(const Word *word, Span before, Span after) {
  bool follows_dots = word->last == '.' && span_char(before, span_length(before) - 2) == '.';
  bool precedes_dots =
      word->last == '{' && span_char(after, 0) == '.' && span_char(after, 1) == '.';
  return word->bracketed && (follows_dots || precedes_dots);
}

const char *script_add_words(Shell *shell, Buffer *out, const Value *value, Span after) {
  const Frame *frame = shell_frame(shell);
  if (value->kind == VALUE_VARIABLE) {
    if (is_in_range(&frame->word, span_of_buffer(out), after))
      return "the value is known only in the job, too late for a range in braces; use seq";
    const char *quote = value->split && splits_words(frame) ? "" : "\"";
    quote_variable(out, quote, value->text, quote);
  } else if (value->kind == VALUE_LIST && splits_words(frame)) {
    add_list(shell, out, value, after);
  } else {
    add_text(shell, out, value->text, after);
  }
  return NULL;
}
