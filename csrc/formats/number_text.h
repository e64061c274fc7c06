/* Writes numbers so that they read back exactly, the same in every locale. */
#ifndef TIDEMARK_FORMATS_NUMBER_TEXT_H
#define TIDEMARK_FORMATS_NUMBER_TEXT_H

#include <stdint.h>

#include "base/buffer.h"

/* Adds the fewest digits that read back as this finite value, with a point or an exponent. */
void number_write_float(Buffer *out, double value);

void number_write_integer(Buffer *out, int64_t value);

#endif
