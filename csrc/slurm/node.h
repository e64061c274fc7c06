/* Decodes the nodes of `scontrol show nodes`. */
#ifndef TIDEMARK_SLURM_NODE_H
#define TIDEMARK_SLURM_NODE_H

#include <lua.h>

int slurm_nodes(lua_State *L);

#endif
