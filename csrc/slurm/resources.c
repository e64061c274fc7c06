#include "slurm/resources.h"

#define NOT_A_GRES "expected NAME[:TYPE][:COUNT]"

static Fault take_comma(Span *list) {
  if (span_take(list, ",") && span_is_empty(*list))
    return "it ends with a comma";
  return NULL;
}

static bool is_tres_name_char(char c) {
  return (unsigned char)c > ' ' && c != '=' && c != ',';
}

/* Slurm keeps memory and burst buffers in MiB. */
static bool counts_mebibytes(Span name) {
  return span_is_any_case(name, "MEM") || span_is(name, "vmem") || span_take(&name, "bb/");
}

Fault resources_take_tres(Span *list, Resource *tres) {
  *tres = (Resource){.name = span_take_while(list, is_tres_name_char)};
  if (span_is_empty(tres->name) || !span_take(list, "="))
    return "expected NAME=COUNT";
  Span count = span_take_until(list, ",");
  Fault fault = counts_mebibytes(tres->name) ? quantity_size(count, &tres->count)
                                             : quantity_count(count, &tres->count);
  return fault != NULL ? fault : take_comma(list);
}

static bool is_gres_word_char(char c) {
  return is_name_char(c) || c == '-' || c == '.';
}

static bool has_letter(Span word) {
  while (!span_is_empty(word) && !is_letter(*word.at))
    word.at++;
  return !span_is_empty(word);
}

/* Consumes what follows the name. A type may start with a digit, as `1g.5gb` does. */
static Fault take_type_and_count(Span *list, Resource *gres, bool *counted) {
  bool typed = false;
  while (!*counted && (span_take(list, ":") || span_take(list, "="))) {
    bool after_equals = list->at[-1] == '=';
    if (span_take(list, "(null)") || span_take(list, "no_consume"))
      continue;
    Span word = span_take_while(list, is_gres_word_char);
    bool last = span_is_empty(*list) || (*list->at != ':' && *list->at != '=');
    if (last && quantity_count(word, &gres->count) == NULL) {
      *counted = true;
    } else if (typed || after_equals || span_is_empty(word) || (last && !has_letter(word))) {
      return NOT_A_GRES;
    } else {
      gres->type = word;
      typed = true;
    }
  }
  return gres->count.fraction == 0 ? NULL : "a count is not whole";
}

Fault resources_take_gres(Span *list, Resource *gres) {
  if (!span_take(list, "gres/"))
    span_take(list, "gres:");
  *gres = (Resource){.name = span_take_while(list, is_gres_word_char), .count = {1, 0}};
  if (!has_letter(gres->name))
    return NOT_A_GRES;
  bool counted = false;
  Fault fault = take_type_and_count(list, gres, &counted);
  if (fault != NULL)
    return fault;
  /* Without a count, `gpu(IDX:0-3)` would pass for one GPU. */
  while (counted && span_take(list, "(")) {
    span_take_until(list, "()");
    if (!span_take(list, ")"))
      return "a parenthesis is not closed";
  }
  if (!span_is_empty(*list) && *list->at != ',')
    return NOT_A_GRES;
  return take_comma(list);
}
