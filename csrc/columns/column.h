/* A column is a list of Lua values that takes 8 bytes a row. */
#ifndef TIDEMARK_COLUMNS_COLUMN_H
#define TIDEMARK_COLUMNS_COLUMN_H

#include <lua.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

#define COLUMN_TYPE "tidemark.column"

/* The first user value of a column is the list of its values that are no integers. */
enum { COLUMN_VALUES = 1 };

enum { COLUMN_MOST_HEX_DIGITS = 15 };

/* An odd cell holds an integer. An even one holds a position in the values, where 0 is nil. */
typedef int64_t ColumnCell;

typedef struct StoredColumn {
  Buffer cells;
  const struct StoredColumn *source; /* has the cells of a mapped column */
  bool hides_integers;
  int hex_digits; /* if set, each integer stands for a text of so many digits */
} StoredColumn;

static inline size_t column_rows(const StoredColumn *column) {
  return column->cells.length / sizeof(ColumnCell);
}

static inline ColumnCell column_cell(const StoredColumn *column, lua_Integer row) {
  const StoredColumn *owner = column->source != NULL ? column->source : column;
  ColumnCell cell = 0;
  if (row >= 1 && (lua_Unsigned)row <= column_rows(owner))
    memcpy(&cell, owner->cells.data + (size_t)(row - 1) * sizeof cell, sizeof cell);
  return cell % 2 != 0 && column->hides_integers ? 0 : cell;
}

static inline bool column_is_integer(ColumnCell cell) {
  return cell % 2 != 0;
}

static inline int64_t column_integer(ColumnCell cell) {
  return (cell - 1) / 2;
}

static inline lua_Integer column_position(ColumnCell cell) {
  return cell / 2;
}

/* Writes the `hex_digits` characters that an integer's cell stands for. */
static inline void column_spell_hex(const StoredColumn *column, ColumnCell cell, char *text) {
  uint64_t number = (uint64_t)column_integer(cell);
  for (int i = column->hex_digits - 1; i >= 0; i--, number /= 16)
    text[i] = "0123456789abcdef"[number % 16];
}

#endif
