/* A pattern that spells the "k" of "12.3k" or the "m" of "1m23s" means to leave it out of the
   number, and one that passes over it with ".*" does not. PCRE2 cannot say which it is, so the
   pattern is tried again on a line in which that text is changed. */
#include "scan/probe.h"

#include "scan/escapes.h"
#include "scan/partial_number.h"

/* Classes such as `.`, `\S` and `\D` match this character, and nobody spells it. */
#define FILLER "\x1A"

typedef struct {
  Span line;
  const char *utf8;
  Span match;
  Span capture;
} Hit;

static int search(const Probe *probe, Matcher *matcher, const Line *line, Hit *hit) {
  int found = matcher_search(matcher, probe->regex, line->utf8, line->length);
  if (found > 0) {
    size_t start = 0;
    size_t length = matcher_capture(matcher, probe->group, &start);
    const char *text = line->bytes;
    *hit = (Hit){span_sized(text, line->length), line->utf8,
                 (Span){text + matcher->bounds[0], text + matcher->bounds[1]},
                 span_sized(text + start, length)};
  }
  return found;
}

static void start_variant(Probe *probe, const Hit *hit) {
  probe->variant.length = 0;
  buffer_add(&probe->variant, hit->utf8, span_length(hit->line));
}

static char *in_variant(const Probe *probe, const Hit *hit, const char *at) {
  return probe->variant.data + (at - hit->line.at);
}

static bool variant_has_capture(Probe *probe, Matcher *matcher, const Hit *hit) {
  size_t start = 0;
  return matcher_search(matcher, probe->regex, probe->variant.data, probe->variant.length) > 0 &&
         matcher_capture(matcher, probe->group, &start) == span_length(hit->capture) &&
         hit->line.at + start == hit->capture.at;
}

static bool variant_has_match(Probe *probe, Matcher *matcher, const Hit *hit) {
  return variant_has_capture(probe, matcher, hit) &&
         hit->line.at + matcher->bounds[0] == hit->match.at &&
         hit->line.at + matcher->bounds[1] == hit->match.end;
}

static bool spells_joint(Probe *probe, Matcher *matcher, const Hit *hit, int side, Span joint) {
  if (probe->spelled_joints[side] == *joint.at)
    return true;
  start_variant(probe, hit);
  if (probe->variant.failed)
    return false;
  /* Only whole characters are replaced, and bytes that are not UTF-8 are ASCII in the copy. */
  memset(in_variant(probe, hit, joint.at), *FILLER, span_length(joint));
  while (joint.end < hit->line.end && (*in_variant(probe, hit, joint.end) & 0xC0) == 0x80)
    *in_variant(probe, hit, joint.end++) = *FILLER;
  if (variant_has_match(probe, matcher, hit))
    return false;
  probe->spelled_joints[side] = *joint.at;
  return true;
}

static bool matches_without(Probe *probe, Matcher *matcher, const Hit *hit, Span part) {
  start_variant(probe, hit);
  memmove(in_variant(probe, hit, part.at), in_variant(probe, hit, part.end),
          (size_t)(hit->line.end - part.end));
  probe->variant.length -= span_length(part);
  return variant_has_capture(probe, matcher, hit);
}

/* A pattern does not spell a suffix if it also matches without it, or with another prefix or none,
   as "m?s" does. */
static bool spells_suffix(Probe *probe, Matcher *matcher, const Hit *hit, Span suffix) {
  start_variant(probe, hit);
  if (span_is_empty(suffix) || probe->variant.failed)
    return false;
  Span prefix = span_sized(span_trim(suffix).at, 1);
  char *letter = in_variant(probe, hit, prefix.at);
  char own = *letter;
  for (const char *other = "kKMGmun"; is_letter(own) && *other != '\0'; other++) {
    *letter = *other;
    if (to_lower(*other) != to_lower(own) && variant_has_capture(probe, matcher, hit))
      return false;
  }
  return !(is_letter(own) && matches_without(probe, matcher, hit, prefix)) &&
         !matches_without(probe, matcher, hit, suffix);
}

/* A word may be the label of the next number, as in "128M256N", "5 m=3" and "avg 1.2 min 0.9". */
static bool is_label(Span suffix, Span rest) {
  if (is_digit(span_char(rest, 0)) || span_char(rest, 0) == '=')
    return true;
  if (!span_is(suffix, " min") &&
      (*suffix.at != ' ' || span_length(suffix) > 2 || suffix.at[1] == 's'))
    return false;
  span_take(&rest, ":");
  return is_digit(span_char(span_trim(rest), 0));
}

static Span suffix_of(const Hit *hit) {
  Span none = {hit->capture.end, hit->capture.end};
  Span rest = {hit->capture.end, hit->line.end};
  span_take(&rest, " ");
  const char *start = rest.at;
  if (!span_take(&rest, "\xC2\xB5"))
    span_take(&rest, "\xCE\xBC");
  span_take_while(&rest, is_letter);
  Span suffix = {hit->capture.end, rest.at};
  bool is_word = rest.at > start && !is_label(suffix, rest);
  return is_word && span_length(suffix) <= PROBE_LONGEST_SUFFIX ? suffix : none;
}

/* For a few bytes, this loop is faster than a call of memcmp. */
static bool is_same(const Suffix *suffix, Span text) {
  size_t same = 0;
  while (same < suffix->length && suffix->text[same] == span_char(text, same))
    same++;
  return same == suffix->length && same == span_length(text);
}

static void note_suffix(Probe *probe, Matcher *matcher, const Hit *hit, Location location) {
  Span text = suffix_of(hit);
  size_t index = 0;
  Suffix *suffix = probe->suffixes;
  for (; index < probe->suffix_count; index++, suffix++) {
    if (is_same(suffix, text))
      break;
  }
  if (index == PROBE_MOST_SUFFIXES)
    return;
  if (index == probe->suffix_count) {
    probe->suffix_count++;
    suffix->length = span_length(text);
    memcpy(suffix->text, text.at, suffix->length);
    suffix->is_spelled = spells_suffix(probe, matcher, hit, text);
  }
  if ((probe->used_suffixes >> index & 1) == 0)
    suffix->location = location;
  probe->used_suffixes |= UINT32_C(1) << index;
}

/* Returns true if the capture is only a part of a number, and then widens `text` to the whole. */
static bool is_partial(Probe *probe, Matcher *matcher, const Hit *hit, Location location,
                       Span *text) {
  if (partial_number_widen(hit->line, hit->match, text))
    return true;
  if (probe->reducer.notation == NOTATION_PLAIN)
    return false;
  Neighbours found;
  bool has_neighbours = neighbours_find(hit->line, hit->capture, &found);
  for (int side = 0; has_neighbours && side < SIDES; side++) {
    Neighbour neighbour = found.sides[side];
    if (span_is_empty(neighbour.joint) || spells_joint(probe, matcher, hit, side, neighbour.joint))
      continue;
    if (neighbour.is_likely) {
      *text = found.whole;
      return true;
    }
    if (!probe->doubtful.is_set)
      quote_set(&probe->doubtful, found.whole, location);
  }
  return false;
}

typedef enum { HIDE_FRAMES, HIDE_DIGITS } Hiding;

/* The frame of an escape is its first and its last character. */
static bool matches_hidden(Probe *probe, Matcher *matcher, const Hit *hit, Hiding hiding) {
  start_variant(probe, hit);
  Span escape = escapes_find(hit->line);
  for (; !span_is_empty(escape) && !probe->variant.failed;
       escape = escapes_find((Span){escape.end, hit->line.end})) {
    for (const char *at = escape.at; at < escape.end; at++) {
      bool is_frame = at == escape.at || at == escape.end - 1;
      if (hiding == HIDE_FRAMES ? is_frame : is_digit(*at))
        *in_variant(probe, hit, at) = *FILLER;
    }
  }
  return !probe->variant.failed && variant_has_capture(probe, matcher, hit);
}

/* Tells whether a match in a line with its escapes is what the pattern's author meant. It is if the
   pattern spells an escape, or steps over one that touches the number, as ".{5}(\d+)" does. */
static bool expects_escapes(Probe *probe, Matcher *matcher, const Hit *hit) {
  bool overlaps = false, touches = false;
  Span escape = escapes_find(hit->line);
  for (; !span_is_empty(escape); escape = escapes_find((Span){escape.end, hit->line.end})) {
    overlaps = overlaps || (escape.at < hit->capture.end && hit->capture.at < escape.end);
    touches = touches || (escape.end == hit->capture.at && hit->match.at < hit->capture.at) ||
              (escape.at == hit->capture.end && hit->match.end > hit->capture.end);
  }
  if (overlaps && probe->reducer.reduce != REDUCE_COUNT)
    return false;
  return !matches_hidden(probe, matcher, hit, HIDE_FRAMES) ||
         (touches && !overlaps && matches_hidden(probe, matcher, hit, HIDE_DIGITS));
}

static bool has_whole_number(const Probe *probe, const Hit *hit) {
  Span text = hit->capture;
  Number number;
  return !partial_number_widen(hit->line, hit->match, &text) &&
         notation_read(text, probe->reducer.notation, &number) != READ_NOTHING;
}

/* A pattern sees one line and nothing else, so no anchor, class or lookaround can leave it. */
int probe_try(Probe *probe, Matcher *matcher, const char *path, const Line *line,
              const Line *plain) {
  Hit hit;
  int found = search(probe, matcher, plain, &hit);
  if (plain != line && (found == 0 || (found > 0 && !has_whole_number(probe, &hit)))) {
    Hit with_escapes;
    int found_with = search(probe, matcher, line, &with_escapes);
    if (found_with < 0)
      return found_with;
    if (found_with > 0 && expects_escapes(probe, matcher, &with_escapes)) {
      hit = with_escapes;
      found = found_with;
    }
  }
  if (found <= 0 || !reducer_count(&probe->reducer))
    return found;
  if (probe->reducer.reduce == REDUCE_LAST) {
    probe->used_suffixes = 0;
    probe->doubtful.is_set = false;
  }
  Location location = {path, line->number};
  Span text = hit.capture;
  bool is_part =
      !neighbours_are_absent(hit.line, text) && is_partial(probe, matcher, &hit, location, &text);
  if (!is_part && probe->reducer.notation != NOTATION_PLAIN)
    note_suffix(probe, matcher, &hit, location);
  reducer_add(&probe->reducer, text, is_part, location);
  return found;
}

void probe_free(Probe *probe) {
  reducer_free(&probe->reducer);
  buffer_free(&probe->doubtful.text);
  buffer_free(&probe->variant);
}
