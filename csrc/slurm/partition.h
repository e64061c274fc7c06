/* Decodes the partitions of `scontrol show partitions`, with what they inherit from the cluster. */
#ifndef TIDEMARK_SLURM_PARTITION_H
#define TIDEMARK_SLURM_PARTITION_H

#include <lua.h>

int slurm_partitions(lua_State *L);

#endif
