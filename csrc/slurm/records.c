#include "slurm/records.h"

#include <string.h>

#include "slurm/unset.h"

bool records_take_row(Span *text, Span delimiter, Buffer *cells) {
  cells->length = 0;
  do {
    const char *end = memmem(text->at, span_length(*text), delimiter.at, span_length(delimiter));
    if (end == NULL)
      return false;
    buffer_add(cells, &(Span){text->at, end}, sizeof(Span));
    text->at = end + span_length(delimiter);
  } while (!span_is_empty(*text) && !span_take(text, "\n"));
  return true;
}

/* scontrol quotes nothing, so any word of a name or a comment may look like a key. Such free text
   ends only at a key that scontrol prints after it, or where scontrol starts a new line. */
typedef struct {
  const char *kind; /* the first key of the record */
  const char *keys;
  const char *followers;
} FreeText;

static const FreeText free_texts[] = {
    {"JobId", "JobName", "UserId"},
    {"JobId", "Command SubmitLine WorkDir AdminComment SystemComment Comment Extra",
     "SubmitLine WorkDir AdminComment SystemComment Comment Extra StdErr StdIn StdOut Switches "
     "BurstBuffer BurstBufferState Power CpusPerTres MemPerTres TresBind TresFreq TresPerJob "
     "TresPerNode TresPerSocket TresPerTask MailUser NtasksPerTRES Container ContainerID"},
    {"NodeName", "Reason Comment Extra", "Comment Extra InstanceId InstanceType ReservationName"},
};

/* Returns the keys that can end this key's free text, or NULL if its value is not free text. */
static const char *followers_of(Span kind, Span key) {
  for (size_t i = 0; i < sizeof free_texts / sizeof *free_texts; i++) {
    if (span_is(kind, free_texts[i].kind) && span_is_listed(key, free_texts[i].keys))
      return free_texts[i].followers;
  }
  return NULL;
}

static bool is_key_char(char c) {
  return is_name_char(c) || c == ':' || c == '/';
}

static bool is_word_char(char c) {
  return !is_space(c);
}

/* Returns an empty span if the word does not start with `Key=`. */
static Span key_of(Span word) {
  Span key = span_take_while(&word, is_key_char);
  if (span_is_empty(key) || !is_upper(*key.at) || !span_take(&word, "="))
    key.end = key.at;
  return key;
}

static const Field *find_field(const Buffer *fields, Span key) {
  const Field *known = (const Field *)fields->data;
  for (size_t i = 0; i < fields->length / sizeof *known; i++) {
    if (span_equals(known[i].key, key))
      return &known[i];
  }
  return NULL;
}

/* Consumes a value, up to the next key of the record or the start of the next record. */
static Span take_value(Span *text, Span kind, const char *followers, const Buffer *fields) {
  Span value = span_take_while(text, is_word_char);
  while (!span_is_empty(*text)) {
    Span gap = span_take_while(text, is_space);
    Span key = key_of(*text);
    if (!span_is_empty(key)) {
      bool next_record = span_contains(gap, "\n") && span_equals(key, kind);
      if (followers == NULL || next_record || span_contains(gap, "\n "))
        break;
      if (span_is_listed(key, followers) && find_field(fields, key) == NULL)
        break;
    }
    if (!span_is_empty(*text))
      value.end = span_take_while(text, is_word_char).end;
  }
  return value;
}

/* Skips lines that are not records, such as "No jobs in the system". */
static Span find_first_key(Span *text) {
  for (;;) {
    span_take_while(text, is_space);
    Span key = key_of(*text);
    if (span_is_empty(*text) || !span_is_empty(key))
      return key;
    span_take_until(text, "\n");
  }
}

bool records_take(Span *text, Buffer *fields) {
  fields->length = 0;
  Span kind = find_first_key(text);
  for (Span key = kind; !span_is_empty(key);) {
    /* The key counts as seen while its value is read, so that it cannot end itself. */
    bool repeated = find_field(fields, key) != NULL;
    if (!repeated)
      buffer_add(fields, &(Field){.key = key}, sizeof(Field));
    text->at = key.end + 1;
    Span value = take_value(text, kind, followers_of(kind, key), fields);
    if (!repeated && !fields->failed)
      ((Field *)(fields->data + fields->length))[-1].value = span_trim(value);
    key = key_of(*text);
    if (span_equals(key, kind) && span_contains((Span){value.end, key.at}, "\n"))
      break;
  }
  return !span_is_empty(kind);
}

Span records_value(const Buffer *fields, const char *key) {
  const Field *field = find_field(fields, span_of(key));
  return field == NULL || slurm_is_unset(field->value) ? span_of("") : field->value;
}

static bool is_padding(char c) {
  return c == ' ';
}

bool records_take_setting(Span *text, Field *setting) {
  while (!span_is_empty(*text)) {
    setting->key = span_take_while(text, is_name_char);
    if (span_is_empty(setting->key)) {
      text->at++;
    } else if (!span_is_empty(span_take_while(text, is_padding)) && span_take(text, "= ")) {
      setting->value = span_take_until(text, "\n");
      return true;
    }
  }
  return false;
}
