/* Here-documents. Bash finds their ends line by line, before it looks at what is in them. */
#include "template/shell_parts.h"

static void add_to_delimiter(Shell *shell, Document *document, char c) {
  if (document->length < SHELL_MAX_DELIMITER)
    document->delimiter[document->length++] = c;
  else
    shell->stalled = HAZARD_LOST;
}

/* Returns false if the text ends before the word does. */
static bool read_delimiter_word(Shell *shell, Document *document) {
  char quote = '\0';
  for (;;) {
    char c = shell_peek(shell);
    if (c == '\0' || (quote == '\0' && ends_word(c)))
      return c != '\0';
    char next = span_char(shell->text, ++shell->at);
    if (quote != '\'' && (c == '`' || (c == '$' && is_one_of(next, "'\"({["))))
      shell->stalled = HAZARD_LOST;
    if (c == quote) {
      quote = '\0';
    } else if (quote == '\0' && is_one_of(c, "'\"")) {
      quote = c;
      document->quoted = true;
    } else if (c == '\\' && (quote == '\0' || (quote == '"' && is_one_of(next, "$`\"\\")))) {
      add_to_delimiter(shell, document, next);
      shell->at++;
      document->quoted = true;
    } else {
      add_to_delimiter(shell, document, c);
    }
  }
}

void shell_read_delimiter(Shell *shell, size_t start) {
  Document document = {.strips_tabs = shell_take(shell, '-'), .level = shell_frame(shell)->level};
  int count = shell->document_count;
  document.follows_another = count > 0 && shell->documents[count - 1].level == document.level;
  while (is_blank(shell_peek(shell)))
    shell->at++;
  if (!read_delimiter_word(shell, &document)) {
    shell->at = start;
    shell->stalled = HAZARD_DELIMITER;
  } else if (shell->document_count == SHELL_MAX_DOCUMENTS) {
    shell->stalled = HAZARD_LOST;
  } else {
    shell->documents[shell->document_count++] = document;
  }
}

void shell_begin_document(Shell *shell) {
  int level = shell_frame(shell)->level;
  for (int i = 0; i < shell->document_count; i++) {
    Document *document = &shell->documents[i];
    if (document->depth > 0 || document->level < level)
      continue;
    /* Versions of bash disagree about a body that comes after the end of its $(...). */
    if (document->level > level)
      shell->stalled = HAZARD_LOST;
    Frame *body = shell_push(shell, document->quoted ? IN_QUOTED_DOCUMENT : IN_DOCUMENT);
    body->hides_documents = body->hides_documents || (level > 0 && document->follows_another);
    document->depth = shell->depth;
    shell->open_documents++;
    shell->line_start = shell->at;
    return;
  }
}

bool shell_strips_tabs(const Shell *shell) {
  for (int i = 0; i < shell->document_count; i++) {
    if (shell->documents[i].depth > 0 && shell->documents[i].strips_tabs)
      return true;
  }
  return false;
}

/* Only an unquoted document can hold another, and it joins lines for both. */
static bool is_continued(Shell *shell) {
  if (shell->open_documents == 1 && shell_frame(shell)->context == IN_QUOTED_DOCUMENT)
    return false;
  size_t backslashes = 0;
  while (span_char(shell->text, shell->at - backslashes - 1) == '\\')
    backslashes++;
  return backslashes % 2 == 1;
}

static size_t skip_continuations(Span line, size_t at) {
  while (span_char(line, at) == '\\' && span_char(line, at + 1) == '\n')
    at += 2;
  return at;
}

/* Whether the line ends the document; if so, `rest` is the offset in it where commands go on. */
static bool is_last_line(Span line, const Document *document, bool strips_tabs, size_t *rest) {
  size_t at = skip_continuations(line, 0);
  while (strips_tabs && span_char(line, at) == '\t')
    at = skip_continuations(line, at + 1);
  for (size_t i = 0; i < document->length; i++) {
    if (span_char(line, at) != document->delimiter[i])
      return false;
    at = skip_continuations(line, at + 1);
  }
  *rest = at;
  /* Inside $(...), bash also accepts a delimiter with a parenthesis somewhere after it. */
  Span after = {line.at + at, line.end};
  return span_is_empty(after) || (document->level > 0 && span_has(after, ')'));
}

/* Forgets a document, with those that were begun inside it. */
static void close_document(Shell *shell, int index) {
  int level = shell->documents[index].level;
  shell->depth = shell->documents[index].depth - 1;
  int kept = 0;
  shell->open_documents = 0;
  for (int i = 0; i < shell->document_count; i++) {
    if (i == index || shell->documents[i].level > level)
      continue;
    shell->open_documents += shell->documents[i].depth > 0;
    shell->documents[kept++] = shell->documents[i];
  }
  shell->document_count = kept;
}

bool shell_end_document_line(Shell *shell) {
  size_t start = shell->line_start;
  if (start > shell->at) /* a comment has ended here, and the newline is read a second time */
    return false;
  if (is_continued(shell)) {
    shell->at++;
    return true;
  }
  Span line = {shell->text.at + start, shell->text.at + shell->at};
  shell->line_start = shell->at + 1;
  bool strips_tabs = false;
  for (int i = 0; i < shell->document_count; i++) {
    const Document *document = &shell->documents[i];
    if (document->depth == 0)
      continue;
    size_t rest = 0;
    strips_tabs = strips_tabs || document->strips_tabs;
    if (is_last_line(line, document, strips_tabs, &rest)) {
      shell->value_ended_document = shell->value_ended_document || shell->value_end >= start;
      close_document(shell, i);
      shell->at = start + rest;
      if (rest == span_length(line)) {
        shell->at++;
        shell_begin_document(shell);
      }
      return true;
    }
  }
  return false;
}
