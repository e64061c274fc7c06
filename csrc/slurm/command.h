/* Runs a command of Slurm, free of the variables that would change what it does or prints. */
#ifndef TIDEMARK_SLURM_COMMAND_H
#define TIDEMARK_SLURM_COMMAND_H

#include "base/binding.h"

/* Sets `run` and `variables` of types/tidemark/core/slurm.lua in the table on top of the stack. */
void command_register(lua_State *L);

#endif
