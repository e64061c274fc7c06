/* The executable's allocator for Lua. It pools small blocks, because a plan or a journal is
   millions of small tables and strings. */
#ifndef TIDEMARK_HOST_POOL_H
#define TIDEMARK_HOST_POOL_H

#include <stddef.h>

/* A lua_Alloc for one state, which lives as long as the process: freed blocks are reused, but
   never given back to the system. */
void *pool_allocate(void *unused, void *block, size_t old_size, size_t new_size);

#endif
