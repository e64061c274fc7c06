/* Classes of ASCII characters. Unlike those of <ctype.h>, they do not depend on the locale. */
#ifndef TIDEMARK_BASE_ASCII_H
#define TIDEMARK_BASE_ASCII_H

#include <stdbool.h>

static inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static inline bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}

static inline bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}

static inline bool is_letter(char c) {
  return is_lower(c) || is_upper(c);
}

static inline char to_lower(char c) {
  return (char)(is_upper(c) ? c - 'A' + 'a' : c);
}

static inline bool is_alphanumeric(char c) {
  return is_letter(c) || is_digit(c);
}

/* A name is an identifier, as in bash, Lua and C. */
static inline bool is_name_char(char c) {
  return is_alphanumeric(c) || c == '_';
}

static inline bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

static inline bool is_space(char c) {
  return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Unlike strchr, this finds NUL in no set. */
static inline bool is_one_of(char c, const char *set) {
  while (*set != '\0' && *set != c)
    set++;
  return *set != '\0';
}

/* Returns the value of a hexadecimal digit, or -1 for any other character. */
static inline int hex_digit_value(char c) {
  if (is_digit(c))
    return c - '0';
  if (c >= 'a' && c <= 'f')
    return c - 'a' + 10;
  if (c >= 'A' && c <= 'F')
    return c - 'A' + 10;
  return -1;
}

#endif
