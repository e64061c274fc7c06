/* Lists the simple commands of a bash script, without running it.
   types/tidemark/core/template.lua states the limits. */
#ifndef TIDEMARK_TEMPLATE_COMMANDS_H
#define TIDEMARK_TEMPLATE_COMMANDS_H

#include "base/span.h"

typedef enum {
  ENTRY_COMMAND, /* a command starts; the text is the name of the function around it, or empty */
  ENTRY_WORD,    /* a command gets its next word */
} EntryKind;

/* The words of two commands can alternate, as in `a $(b c) d`, so each entry names its command. */
typedef struct {
  EntryKind kind;
  size_t command;    /* counted from 1 */
  size_t start, end; /* the offsets of its text in `texts` */
} CommandEntry;

/* The caller owns both buffers, and checks them for lack of memory. */
typedef struct {
  Buffer *entries; /* of CommandEntry */
  Buffer *texts;
  size_t count;
  int second_readings; /* of text that looked like arithmetic at first */
} CommandList;

/* Returns false if the script leaves a construct open, or goes beyond a limit of the lexer. The
   commands before that place are listed all the same. */
bool commands_list(CommandList *list, Span script);

#endif
