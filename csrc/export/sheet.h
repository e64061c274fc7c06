/* Makes rows of CSV from a table of samples. Most cells recur in many rows, so a sheet formats them
   once and then copies their text. types/tidemark/core/export.lua describes its methods. */
#ifndef TIDEMARK_EXPORT_SHEET_H
#define TIDEMARK_EXPORT_SHEET_H

#include "base/binding.h"

/* Writes the Lua value at an index as one cell. It must not be a table. */
void sheet_write_scalar(lua_State *L, Buffer *out, int index);

/* `encode` is the index of the function that writes a list as JSON. */
void sheet_push_new(lua_State *L, int encode);

#endif
