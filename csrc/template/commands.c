#include "template/commands.h"

#include "template/shell.h"
#include "template/unquote.h"

/* Each command repeats the name of its function, so a limit keeps the list small. */
enum { LONGEST_FUNCTION_NAME = 255 };

/* A function whose definition the lexer is inside of. */
typedef struct {
  Span name;
  size_t header_end; /* the offset after `name()` */
  int nesting;       /* of the definition itself; its body is deeper */
  bool in_body;
} Function;

/* Nested double parentheses would otherwise be read an exponential number of times. */
enum { MOST_SECOND_READINGS = 32 };

/* Where a `((` ended, and how long the list was then. */
typedef struct {
  size_t offset;
  size_t entries_length;
  size_t count;
} Checkpoint;

typedef struct {
  Shell shell; /* first, so that the listener can find the rest */
  CommandList *list;
  size_t commands[SHELL_MAX_DEPTH]; /* for each frame, the command that takes arguments, or 0 */
  int compounds;                    /* how many of `{`, `if`, `case` and so on are open */
  bool follows_function;            /* the previous word was the keyword `function` */
  Span outer_function;              /* the function around the backticks that hold this script */
  Function functions[SHELL_MAX_DEPTH];
  int function_count;
  Checkpoint checkpoints[SHELL_MAX_DEPTH]; /* for each frame of arithmetic */
  bool is_complete;
} Lister;

static bool list_script(CommandList *list, Buffer *script, Span outer_function);

static int nesting_of(const Lister *lister) {
  return lister->shell.depth + lister->compounds;
}

static Span current_function(const Lister *lister) {
  int count = lister->function_count;
  return count > 0 ? lister->functions[count - 1].name : lister->outer_function;
}

static void add_entry(CommandList *list, EntryKind kind, size_t command, Span word) {
  CommandEntry entry = {.kind = kind, .command = command, .start = list->texts->length};
  unquote_word(list->texts, word);
  entry.end = list->texts->length;
  buffer_add(list->entries, &entry, sizeof entry);
}

/* Consumes the `()` after the name of a function. */
static bool take_parentheses(Span *text) {
  Span rest = *text;
  span_take_while(&rest, is_blank);
  if (!span_take(&rest, "("))
    return false;
  span_take_while(&rest, is_blank);
  if (!span_take(&rest, ")"))
    return false;
  *text = rest;
  return true;
}

/* Returns false if the word is not the name in the definition of a function. */
static bool begin_function(Lister *lister, Span word, bool follows_keyword) {
  Shell *shell = &lister->shell;
  Span rest = {word.end, shell->text.end};
  if (!take_parentheses(&rest) && !follows_keyword)
    return false;
  if (lister->function_count == SHELL_MAX_DEPTH || span_length(word) > LONGEST_FUNCTION_NAME) {
    shell->stopped = RESTRICTION_UNPARSED;
    return true;
  }
  lister->functions[lister->function_count++] = (Function){
      .name = word,
      .header_end = (size_t)(rest.at - shell->text.at),
      .nesting = nesting_of(lister),
  };
  return true;
}

/* A body is one compound command, so it ends when the nesting is back where it started. */
static void follow_function(Lister *lister) {
  Function *function = &lister->functions[lister->function_count - 1];
  if (lister->shell.at <= function->header_end ||
      shell_frame(&lister->shell)->context == IN_COMMENT)
    return;
  if (nesting_of(lister) > function->nesting)
    function->in_body = true;
  else if (function->in_body)
    lister->function_count--;
}

/* Returns 1 if the word opens a compound command, -1 if it closes one, and otherwise 0. */
static int compound_change(const Frame *frame, Position next) {
  static const char *const openers[] = {"{", "[[", "case", "for", "if", "select", "until", "while"};
  static const char *const closers[] = {"}", "done", "esac", "fi"};
  if (frame->position == AT_TEST || frame->position == AT_FIRST_PATTERN)
    return next == AT_COMMAND ? -1 : 0;
  if (frame->position != AT_COMMAND || next == AT_ARGUMENT)
    return 0;
  for (size_t i = 0; i < sizeof openers / sizeof *openers; i++) {
    if (word_is(&frame->word, openers[i]))
      return 1;
  }
  for (size_t i = 0; i < sizeof closers / sizeof *closers; i++) {
    if (word_is(&frame->word, closers[i]))
      return -1;
  }
  return 0;
}

static void on_word(Shell *shell, Span word, Position next) {
  Lister *lister = (Lister *)shell;
  const Frame *frame = shell_frame(shell);
  if (frame->word.role != ROLE_NONE)
    return;
  bool follows_function = lister->follows_function;
  lister->follows_function = next == AT_NAME && word_is(&frame->word, "function");
  lister->compounds += compound_change(frame, next);
  size_t *command = &lister->commands[shell->depth];
  if (frame->position != AT_ARGUMENT) {
    *command = 0;
    bool is_loop_list = frame->position == AT_COMMAND && word_is(&frame->word, "in");
    bool is_name = follows_function || (next == AT_ARGUMENT && !is_loop_list);
    if (!is_name || begin_function(lister, word, follows_function))
      return;
    *command = ++lister->list->count;
    add_entry(lister->list, ENTRY_COMMAND, *command, current_function(lister));
  }
  if (*command != 0)
    add_entry(lister->list, ENTRY_WORD, *command, word);
}

static void list_inner_script(Lister *lister, Buffer *script) {
  if (!list_script(lister->list, script, current_function(lister)))
    lister->is_complete = false;
}

/* Bash reads the text between backticks as a script, after it has removed some backslashes. Each
   level doubles those, so the recursion is only as deep as the logarithm of the length. */
static void list_backticks(Lister *lister) {
  Shell *shell = &lister->shell;
  size_t start = shell->at;
  int outer_depth = shell->depth - 1;
  while (shell_frame(shell)->context == IN_BACKTICKS && shell_step(shell))
    continue;
  if (shell->depth != outer_depth || shell->at <= start ||
      span_char(shell->text, shell->at - 1) != '`')
    return;
  Buffer script = {0};
  Span inside = span_sized(shell->text.at + start, shell->at - 1 - start);
  unquote_backticks(&script, inside, shell_frame(shell)->context == IN_DOUBLE_QUOTES);
  list_inner_script(lister, &script);
}

/* In `((a) | b)` only the first `)`, at the offset `end`, shows that `a` was not arithmetic. */
static void reread_as_subshell(Lister *lister, size_t end) {
  CommandList *list = lister->list;
  const Checkpoint *start = &lister->checkpoints[lister->shell.depth];
  if (++list->second_readings > MOST_SECOND_READINGS) {
    lister->shell.stopped = RESTRICTION_UNPARSED;
    return;
  }
  list->entries->length = start->entries_length;
  list->count = start->count;
  Buffer script = {0};
  buffer_add(&script, lister->shell.text.at + start->offset, end - start->offset);
  list_inner_script(lister, &script);
}

static bool step(Lister *lister) {
  Shell *shell = &lister->shell;
  size_t at = shell->at;
  int depth = shell->depth;
  bool closes_arithmetic =
      shell_frame(shell)->context == IN_ARITHMETIC && span_char(shell->text, at) == ')';
  if (!shell_step(shell))
    return false;
  Context context = shell_frame(shell)->context;
  if (context == IN_BACKTICKS)
    list_backticks(lister);
  else if (context == IN_ARITHMETIC && shell->depth > depth)
    lister->checkpoints[shell->depth] =
        (Checkpoint){shell->at, lister->list->entries->length, lister->list->count};
  else if (closes_arithmetic && shell->depth == depth)
    reread_as_subshell(lister, at);
  if (lister->function_count > 0)
    follow_function(lister);
  return true;
}

/* Frees the script. */
static bool list_script(CommandList *list, Buffer *script, Span outer_function) {
  /* A newline ends the last word. The second one is for a script that ends in a backslash. */
  buffer_add_text(script, "\n\n");
  list->texts->failed = list->texts->failed || script->failed;
  Lister lister = {.list = list, .outer_function = outer_function, .is_complete = true};
  Shell *shell = &lister.shell;
  shell_start(shell);
  shell->text = span_of_buffer(script);
  shell->on_word = on_word;
  while (step(&lister))
    continue;
  buffer_free(script);
  return lister.is_complete && shell->stopped == RESTRICTION_NONE && shell->depth == 0 &&
         lister.compounds == 0;
}

bool commands_list(CommandList *list, Span script) {
  Buffer copy = {0};
  buffer_add(&copy, script.at, strnlen(script.at, span_length(script)));
  return list_script(list, &copy, span_of("")) && !span_has(script, '\0');
}
