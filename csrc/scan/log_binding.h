/* The functions of core.scan that read logs, and what scan/binding.c shares with them. */
#ifndef TIDEMARK_SCAN_LOG_BINDING_H
#define TIDEMARK_SCAN_LOG_BINDING_H

#include <lua.h>

#define REGEX_TYPE "tidemark.regex"

/* Adds `log`, `titles`, `row` and `pair` to the table on top of the stack. */
void scan_add_log_functions(lua_State *L);

/* Returns `nil, message, code` for the `error` of a Lines. */
int scan_fail_to_read(lua_State *L, const char *path, int error);

#endif
