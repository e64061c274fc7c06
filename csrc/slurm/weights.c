#include "slurm/weights.h"

#include <math.h>

#include "slurm/values.h"

#define MEBIBYTE 0x1p20
#define GIBIBYTE 0x1p30

static bool is_number_char(char c) {
  return is_digit(c) || is_one_of(c, ".eE+-");
}

/* Only the first letter of a unit counts, as in Slurm. Returns 0 if the text is not a unit. */
static double unit_named(Span text) {
  if (span_is_empty(text))
    return 1;
  if (span_skip(text, 0, is_letter) < span_length(text))
    return 0;
  static const char *const letters[] = {"Kk", "Mm", "Gg", "Tt", "Pp"};
  double unit = 1;
  for (size_t i = 0; i < sizeof letters / sizeof *letters; i++) {
    unit *= 1024;
    if (is_one_of(*text.at, letters[i]))
      return unit;
  }
  return 0;
}

static bool is_tres(Span name) {
  if (span_is_listed(name, "cpu mem node energy billing vmem pages"))
    return true;
  Span type = span_take_while(&name, is_letter);
  return !span_is_empty(type) && span_take(&name, "/") && !span_is_empty(name);
}

/* Slurm counts memory and burst buffers in MiB, and Tidemark counts them in GiB and in bytes. */
static double scaled(Span tres, double weight, double unit) {
  if (span_is(tres, "mem"))
    return weight * (GIBIBYTE / fmax(unit, MEBIBYTE));
  return weight / (span_take(&tres, "bb/") ? fmax(unit, MEBIBYTE) : unit);
}

static int reject(lua_State *L, const char *before, Span text, const char *after) {
  luaL_pushfail(L);
  values_push_between(L, before, text, after);
  return 2;
}

int slurm_weights(lua_State *L) {
  Span list = binding_check_span(L, 1);
  bool is_empty = true;
  lua_newtable(L);
  for (Span item; span_take_word(&list, ", ", &item); is_empty = false) {
    Span rest = item;
    Span name = span_take_until(&rest, "=");
    span_take(&rest, "=");
    bool is_number = values_push_number(L, span_take_while(&rest, is_number_char));
    double weight = lua_tonumber(L, -1);
    double unit = unit_named(rest);
    lua_pop(L, 1);
    if (span_is_empty(name) || !is_number || !isfinite(weight) || weight < 0 || unit == 0)
      return reject(L, "'", item,
                    "' is not a billing weight; "
                    "write NAME=NUMBER, as in CPU=1,Mem=0.25G,GRES/gpu=10");
    Span tres = values_push_lower(L, name);
    if (!is_tres(tres))
      return reject(L, "Slurm has no resource '", name,
                    "'; use CPU, Mem, Node, GRES/NAME or License/NAME");
    weight = scaled(tres, weight, unit);
    if (!isfinite(weight))
      return reject(L, "the weight '", item, "' is too large");
    lua_pushnumber(L, weight);
    lua_rawset(L, -3);
  }
  return is_empty ? reject(L, "there are no weights in it", span_of(""), "") : 1;
}
