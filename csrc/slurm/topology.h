/* Reads the switches and blocks that `scontrol show topology` prints. */
#ifndef TIDEMARK_SLURM_TOPOLOGY_H
#define TIDEMARK_SLURM_TOPOLOGY_H

#include <lua.h>

int slurm_topology(lua_State *L);

#endif
