#include "template/render.h"

#include "template/quote.h"
#include "template/shell.h"

static const Refusal accepted = {0};

static Refusal render_text(const Template *template, const Value *values, Buffer *out) {
  for (size_t i = 0; i < template->count; i++) {
    if (values[i].kind == VALUE_VARIABLE)
      return (Refusal){"the value is known only in the job, and no shell reads this text", i + 1};
    buffer_add_span(out, template->parts[i].literal);
    buffer_add_span(out, values[i].text);
  }
  buffer_add_span(out, template->parts[template->count].literal);
  return accepted;
}

static Refusal refuse_nul(const Template *template, const Value *values) {
  for (size_t i = 0; i <= template->count; i++) {
    if (span_has(template->parts[i].literal, '\0'))
      return (Refusal){"the text holds a NUL byte, which a shell cannot pass on", 0};
    if (i < template->count && span_has(values[i].text, '\0'))
      return (Refusal){"the value holds a NUL byte, which a shell cannot pass on", i + 1};
  }
  return accepted;
}

/* Puts double quotes around whatever the code leaves unquoted. Returns false if the code leaves a
   quote or a bracket open. */
static bool add_code_as_word(Buffer *out, Span code) {
  bool wrapping = false;
  while (!span_is_empty(code)) {
    size_t length = shell_token_length(code);
    if (length == 0)
      return false;
    bool quoted =
        is_one_of(code.at[0], "'\"\\") || (code.at[0] == '$' && length > 1 && code.at[1] == '\'');
    if (wrapping == quoted)
      buffer_add_char(out, '"');
    wrapping = !quoted;
    buffer_add(out, code.at, length);
    code.at += length;
  }
  if (wrapping)
    buffer_add_char(out, '"');
  return true;
}

static void flush_text(Buffer *out, Buffer *text) {
  if (text->length > 0)
    quote_if_needed(out, span_of_buffer(text));
  text->length = 0;
}

/* Adjacent texts are collected in `text`, so that they share one pair of quotes. */
static Refusal add_word(const Template *template, const Value *values, Buffer *out, Buffer *text) {
  for (size_t i = 0; i < template->count; i++) {
    const Value *value = &values[i];
    buffer_add_span(text, template->parts[i].literal);
    if (value->kind == VALUE_VARIABLE) {
      flush_text(out, text);
      quote_variable(out, "\"", value->text, "\"");
    } else if (value->kind == VALUE_CODE && !span_is_empty(value->text)) {
      flush_text(out, text);
      if (!add_code_as_word(out, value->text))
        return (Refusal){"the shell code leaves a quote or a bracket open", i + 1};
    } else {
      buffer_add_span(text, value->text);
    }
  }
  buffer_add_span(text, template->parts[template->count].literal);
  flush_text(out, text);
  if (out->length == 0)
    buffer_add_text(out, "''");
  return accepted;
}

static Refusal render_word(const Template *template, const Value *values, Buffer *out) {
  Buffer text = {0};
  Refusal refusal = add_word(template, values, out, &text);
  out->failed = out->failed || text.failed;
  buffer_free(&text);
  return refusal;
}

static Refusal render_words(const Template *template, const Value *values, Buffer *out) {
  bool is_alone = template->count == 1 && span_is_empty(template->parts[0].literal) &&
                  span_is_empty(template->parts[1].literal);
  if (is_alone && values->kind == VALUE_LIST) {
    for (size_t i = 0; i < values->count; i++) {
      buffer_add_text(out, i > 0 ? " " : "");
      quote_if_needed(out, values->items[i]);
    }
  } else if (is_alone && values->kind == VALUE_CODE) {
    buffer_add_span(out, values->text);
  } else if (is_alone && values->split) {
    quote_variable(out, "", values->text, "");
  } else {
    return render_word(template, values, out);
  }
  return accepted;
}

Refusal render(const Template *template, Mode mode, const Value *values, Buffer *out) {
  if (mode == MODE_TEXT)
    return render_text(template, values, out);
  Refusal refusal = refuse_nul(template, values);
  if (refusal.message != NULL)
    return refusal;
  if (mode == MODE_WORD)
    return render_word(template, values, out);
  if (mode == MODE_WORDS)
    return render_words(template, values, out);
  return render_script(template, values, out);
}
