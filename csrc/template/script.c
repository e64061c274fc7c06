/* Quotes each value for the place that it has in a bash script. */
#include "template/quote.h"
#include "template/restriction.h"
#include "template/script_words.h"
#include "template/shell_heredocs.h"

/* Turns the $name that the script ends with into ${name}. */
static void close_name(Shell *shell, Buffer *out) {
  size_t name = shell->at + 1;
  buffer_add_text(out, "}}");
  if (out->failed)
    return;
  memmove(out->data + name + 1, out->data + name, out->length - name - 2);
  out->data[name] = '{';
  shell_read(shell, span_of_buffer(out));
}

static void add_in_quotes(Shell *shell, Buffer *out, const Value *value, char quote) {
  if (value->kind == VALUE_VARIABLE) {
    quote_variable(out, quote == '"' ? "" : "'\"", value->text, quote == '"' ? "" : "\"'");
  } else if (is_unprintable(value->text) || script_affects_outer_heredoc(shell, value->text)) {
    buffer_add_char(out, quote);
    quote_ansi(out, value->text);
    buffer_add_char(out, quote);
  } else if (quote == '"') {
    quote_with_backslashes(out, value->text, "\\$`\"");
  } else {
    quote_inside_single(out, value->text);
  }
}

static void add_in_ansi_quotes(Buffer *out, const Value *value) {
  if (value->kind == VALUE_VARIABLE) {
    quote_variable(out, "'\"", value->text, "\"$'");
    return;
  }
  /* An escape such as \x4 or \0 would take digits from the value. */
  if (span_last_outside(span_of_buffer(out), is_name_char) == '\\')
    buffer_add_text(out, "'$'");
  quote_inside_ansi(out, value->text);
}

static const char *add_in_comment(const Shell *shell, Buffer *out, const Value *value) {
  if (span_has(value->text, '\n') || script_affects_outer_heredoc(shell, value->text))
    return "the value would change where the comment ends; take it out of the comment";
  if (value->kind == VALUE_VARIABLE)
    quote_variable(out, "", value->text, "");
  else
    buffer_add_span(out, value->text);
  return NULL;
}

static bool is_tab(char c) {
  return c == '\t';
}

static bool loses_tabs(const Shell *shell, Span before, Span value) {
  bool starts_line = span_char(value, 0) == '\t' && span_last_outside(before, is_tab) == '\n';
  return shell_strips_tabs(shell) && (starts_line || span_contains(value, "\n\t"));
}

/* Before 5.2, bash looks for the end of a substitution with a rougher lexer than its own. */
static bool breaks_older_bash(const Frame *frame, Span value) {
  if (frame->level > 0 && (span_last(value) == '\\' || span_contains(value, "\\\n")))
    return true;
  return frame->old_bash_lexes_heredocs &&
         (span_has_any(value, "'\"`()<#$\\") || span_contains(value, "case") ||
          span_contains(value, "esac"));
}

static const char *add_in_heredoc(Shell *shell, Buffer *out, const Value *value) {
  bool quoted = shell_frame(shell)->context == IN_QUOTED_HEREDOC;
  if (value->kind == VALUE_VARIABLE) {
    if (quoted)
      return "the value is known only in the job, and a quoted here-document expands nothing; "
             "remove the quotes from its delimiter";
    quote_variable(out, "", value->text, "");
    return NULL;
  }
  if (loses_tabs(shell, span_of_buffer(out), value->text))
    return "<<- would strip the tabs that a line of the value begins with; write << instead";
  if (script_affects_outer_heredoc(shell, value->text))
    return "a newline, tab or backslash is not safe in a here-document inside "
           "another; " ASSIGN_FIRST;
  if (span_has_any(value->text, "\x01\x7f"))
    return "bash can drop the bytes 1 and 127 from a here-document; print the value with printf";
  if (breaks_older_bash(shell_frame(shell), value->text))
    return "bash before 5.2 would misread the value in a here-document inside $(...) or "
           "<(...); " ASSIGN_FIRST;
  quote_with_backslashes(out, value->text, quoted ? "" : "\\$`");
  return NULL;
}

static const char *add_restricted(const Shell *shell, Buffer *out, const Value *value, Span after) {
  const Restriction restrictions[] = {shell->stopped, shell_restriction(shell)};
  for (size_t i = 0; i < sizeof restrictions / sizeof *restrictions; i++) {
    if (restrictions[i] == RESTRICTION_NONE)
      continue;
    if (value->kind == VALUE_VARIABLE ||
        !restriction_allows(restrictions[i], span_of_buffer(out), value->text, after))
      return restriction_message(restrictions[i]);
  }
  buffer_add_span(out, value->text);
  return NULL;
}

/* Inside a substitution, bash loses the quotes of a $'...' between a pattern's parentheses. */
static bool loses_ansi_quotes(Shell *shell, Span value) {
  const Frame *frame = shell_frame(shell);
  return frame->in_group && frame->level > 0 &&
         (frame->context == IN_ANSI_QUOTES || is_unprintable(value) ||
          script_affects_outer_heredoc(shell, value));
}

static const char *add_value(Shell *shell, Buffer *out, const Value *value, Span after) {
  if (shell->stopped == RESTRICTION_NAME)
    close_name(shell, out);
  if (shell->stopped != RESTRICTION_NONE || shell_restriction(shell) != RESTRICTION_NONE)
    return add_restricted(shell, out, value, after);
  if (loses_ansi_quotes(shell, value->text))
    return "the value needs $'...', which bash misreads in a pattern inside $(...); " ASSIGN_FIRST;
  switch (shell_frame(shell)->context) {
  case IN_SINGLE_QUOTES:
    add_in_quotes(shell, out, value, '\'');
    return NULL;
  case IN_DOUBLE_QUOTES:
    add_in_quotes(shell, out, value, '"');
    return NULL;
  case IN_ANSI_QUOTES:
    add_in_ansi_quotes(out, value);
    return NULL;
  case IN_COMMENT:
    return add_in_comment(shell, out, value);
  case IN_HEREDOC:
  case IN_QUOTED_HEREDOC:
    return add_in_heredoc(shell, out, value);
  default:
    return script_add_words(shell, out, value, after);
  }
}

/* Returns the text that bash will read next after a placeholder. */
static Span text_after(const Template *template, const Value *values, size_t placeholder) {
  for (size_t i = placeholder + 1;; i++) {
    if (!span_is_empty(template->parts[i].literal) || i == template->count)
      return template->parts[i].literal;
    if (values[i].kind != VALUE_CODE)
      return script_next_value;
    if (!span_is_empty(values[i].text))
      return values[i].text;
  }
}

Refusal render_script(const Template *template, const Value *values, Buffer *out) {
  Shell shell;
  shell_start(&shell);
  size_t latest = 0;
  for (size_t i = 0; i < template->count; i++) {
    buffer_add_span(out, template->parts[i].literal);
    if (values[i].kind == VALUE_CODE) {
      buffer_add_span(out, values[i].text);
      continue;
    }
    shell_read(&shell, span_of_buffer(out));
    if (shell.value_ended_heredoc || out->failed)
      break;
    latest = i + 1;
    const char *message = add_value(&shell, out, &values[i], text_after(template, values, i));
    if (message != NULL)
      return (Refusal){message, latest};
    shell.value_end = out->length;
  }
  buffer_add_span(out, template->parts[template->count].literal);
  if (shell.open_heredocs > 0 && !shell.value_ended_heredoc) {
    shell_read(&shell, span_of_buffer(out));
    shell_finish(&shell);
  }
  if (shell.value_ended_heredoc)
    return (Refusal){"the value would end the here-document; choose another delimiter", latest};
  return (Refusal){0};
}
