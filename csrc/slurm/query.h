/* The one way in which Tidemark asks squeue and sacct about jobs. */
#ifndef TIDEMARK_SLURM_QUERY_H
#define TIDEMARK_SLURM_QUERY_H

#include "base/binding.h"

/* This is `slurm.query` of types/tidemark/core/slurm.lua. */
int slurm_query(lua_State *L);

#endif
