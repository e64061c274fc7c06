#include "template/unquote.h"

#include "template/shell.h"

/* Consumes at most `most` digits. Returns their value, or -1 if there are none. */
static int take_code(Span *text, int base, int most) {
  int code = -1;
  for (; most > 0 && !span_is_empty(*text); most--, text->at++) {
    int digit = hex_digit_value(*text->at);
    if (digit < 0 || digit >= base)
      break;
    code = (code < 0 ? 0 : code * base) + digit;
  }
  return code;
}

/* Consumes what follows a backslash in $'...'. The escapes \c, \u and \U stay as written. */
static char take_ansi_escape(Span *text) {
  static const char letters[] = "abeEfnrtv\\'\"?";
  static const char meanings[] = "\a\b\x1B\x1B\f\n\r\t\v\\'\"?";
  const char *letter = memchr(letters, span_char(*text, 0), sizeof letters - 1);
  if (letter != NULL) {
    text->at++;
    return meanings[letter - letters];
  }
  Span rest = *text;
  int code = span_take(&rest, "x") ? take_code(&rest, 16, 2) : take_code(&rest, 8, 3);
  if (code < 0)
    return '\\';
  *text = rest;
  return (char)code;
}

static void take_ansi_string(Buffer *out, Span *word) {
  buffer_add_span(out, span_take_until(word, "\\'"));
  while (span_take(word, "\\")) {
    buffer_add_char(out, take_ansi_escape(word));
    buffer_add_span(out, span_take_until(word, "\\'"));
  }
  span_take(word, "'");
}

/* Consumes what follows a backslash outside single quotes. */
static void take_escape(Buffer *out, Span *word, bool in_double_quotes) {
  if (span_take(word, "\n"))
    return;
  if (span_is_empty(*word) || (in_double_quotes && !is_one_of(*word->at, "$`\"\\")))
    buffer_add_char(out, '\\');
  else
    buffer_add_char(out, *word->at++);
}

/* Consumes a whole expansion, whose quotes belong to the code inside it, or else one character. */
static void take_verbatim(Buffer *out, Span *word) {
  bool expands = *word->at == '`' || (*word->at == '$' && is_one_of(span_char(*word, 1), "({[$"));
  size_t length = expands ? shell_token_length(*word) : 1;
  if (length == 0 || length > span_length(*word))
    length = span_length(*word);
  buffer_add(out, word->at, length);
  word->at += length;
}

void unquote_word(Buffer *out, Span word) {
  bool in_double_quotes = false;
  while (!span_is_empty(word)) {
    if (span_take(&word, "\\")) {
      take_escape(out, &word, in_double_quotes);
    } else if (span_take(&word, "\"") || (!in_double_quotes && span_take(&word, "$\""))) {
      in_double_quotes = !in_double_quotes;
    } else if (!in_double_quotes && span_take(&word, "'")) {
      buffer_add_span(out, span_take_until(&word, "'"));
      span_take(&word, "'");
    } else if (!in_double_quotes && span_take(&word, "$'")) {
      take_ansi_string(out, &word);
    } else {
      take_verbatim(out, &word);
    }
  }
}

void unquote_backticks(Buffer *out, Span inside, bool in_double_quotes) {
  const char *escapable = in_double_quotes ? "$`\\\"" : "$`\\";
  while (!span_is_empty(inside)) {
    if (*inside.at == '\\' && is_one_of(span_char(inside, 1), escapable))
      inside.at++;
    buffer_add_char(out, *inside.at++);
  }
}
