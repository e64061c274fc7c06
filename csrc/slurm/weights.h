/* Reads TRESBillingWeights, such as "CPU=1.0,Mem=0.25G,GRES/gpu=10". */
#ifndef TIDEMARK_SLURM_WEIGHTS_H
#define TIDEMARK_SLURM_WEIGHTS_H

#include <lua.h>

int slurm_weights(lua_State *L);

#endif
