/* The values of YAML's scalars. They follow YAML 1.2, because 1.1 reads a time such as 1:00:00 as
   the number 3600. */
#ifndef TIDEMARK_FORMATS_YAML_SCALAR_BINDING_H
#define TIDEMARK_FORMATS_YAML_SCALAR_BINDING_H

#include "base/binding.h"

/* Pushes null, a boolean, a number or else the text, which a NUL byte must follow. */
void yaml_push_scalar(lua_State *L, Span text);

#endif
