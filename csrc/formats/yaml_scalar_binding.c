#include "formats/yaml_scalar_binding.h"

#include <stdlib.h>

/* Any number of this many octal digits fits in a lua_Integer. */
enum { MOST_OCTAL_DIGITS = 21 };

static bool consists_of(Span text, const char *characters) {
  return !span_is_empty(text) && strspn(text.at, characters) == span_length(text);
}

static bool push_number(lua_State *L, Span text) {
  if (consists_of(text, "0123456789.eE+-"))
    return lua_stringtonumber(L, text.at) != 0;
  Span hex = text, octal = text, magnitude = text;
  bool negative = decimal_take_sign(&magnitude);
  if (span_take(&hex, "0x") && consists_of(hex, "0123456789abcdefABCDEF")) {
    double rounded = strtod(text.at, NULL);
    if (rounded < 0x1p63)
      lua_pushinteger(L, strtoll(hex.at, NULL, 16));
    else
      lua_pushnumber(L, rounded);
  } else if (span_take(&octal, "0o") && consists_of(octal, "01234567") &&
             span_length(octal) <= MOST_OCTAL_DIGITS) {
    lua_pushinteger(L, strtoll(octal.at, NULL, 8));
  } else if (span_is_any_case(magnitude, ".INF")) {
    lua_pushnumber(L, negative ? -HUGE_VAL : HUGE_VAL);
  } else if (span_is_any_case(text, ".NAN")) {
    lua_pushnumber(L, NAN);
  } else {
    return false;
  }
  return true;
}

void yaml_push_scalar(lua_State *L, Span text) {
  if (span_is_empty(text) || span_is(text, "~") || span_is(text, "null") || span_is(text, "Null") ||
      span_is(text, "NULL"))
    lua_pushlightuserdata(L, NULL);
  else if (span_is_any_case(text, "TRUE") || span_is_any_case(text, "FALSE"))
    lua_pushboolean(L, span_is_any_case(text, "TRUE"));
  else if (!push_number(L, text))
    binding_push_span(L, text);
}
