/* Reads the tree of accounts and users that `sshare --parsable2` prints. */
#ifndef TIDEMARK_SLURM_ASSOCIATIONS_H
#define TIDEMARK_SLURM_ASSOCIATIONS_H

#include <lua.h>

int slurm_associations(lua_State *L);

#endif
