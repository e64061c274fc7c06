/* Builds a tree from YAML's events: it follows aliases, merges maps and gives scalars values. */
#ifndef TIDEMARK_FORMATS_YAML_TREE_BINDING_H
#define TIDEMARK_FORMATS_YAML_TREE_BINDING_H

#include <lua.h>

/* libyaml takes quadratic time over brackets that never close. */
enum { YAML_MAX_DEPTH = 100 };

/* Its arguments are a list from `events`, whose tables become the nodes, and the `refuse` of
   core.yaml.tree. It returns the root. */
int yaml_build_tree(lua_State *L);

#endif
