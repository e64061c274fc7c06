#include "template/wrappers.h"

/* A wrapper is a command that runs the rest of its words as a command. */
typedef struct {
  const char *name;
  const char *valued; /* the options that take the next word as their value, between spaces */
  int operands;       /* how many words stand between the options and the command */
  bool (*is_exempt)(Span word); /* with this word it runs nothing, or runs outside the job */
} Wrapper;

static bool only_describes(Span word) {
  return span_take(&word, "-v") || span_take(&word, "-V") || span_take(&word, "-pv") ||
         span_take(&word, "-pV");
}

static bool env_leaves_job(Span word) {
  return span_is(word, "-") || span_is(word, "-i") || span_contains(word, "SLURM_JOBID") ||
         span_contains(word, "SLURM_JOB_ID") || span_take(&word, "--ignore-e");
}

static bool exec_leaves_job(Span word) {
  return span_take(&word, "-c") || span_take(&word, "-lc");
}

static const Wrapper wrappers[] = {
    {.name = "--"}, /* bash's `time --` leaves this word */
    {.name = "command", .is_exempt = only_describes},
    {.name = "env", .valued = "-u --unset -C --chdir", .is_exempt = env_leaves_job},
    {.name = "exec", .valued = "-a", .is_exempt = exec_leaves_job},
    {.name = "ionice", .valued = "-c --class -n --classdata"},
    {.name = "nice", .valued = "-n --adjustment"},
    {.name = "nohup"},
    {.name = "numactl",
     .valued = "-C --physcpubind -N --cpunodebind -m --membind -i --interleave -p --preferred"},
    {.name = "setsid"},
    {.name = "stdbuf", .valued = "-i -o -e"},
    {.name = "taskset", .operands = 1},
    {.name = "time", .valued = "-f --format -o --output"},
    {.name = "timeout", .valued = "-k --kill-after -s --signal", .operands = 1},
    {.name = "xargs", .valued = "-a -d -E -I -L -n -P -s"},
};

static const Wrapper *find_wrapper(Span name) {
  for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
    if (span_is(name, wrappers[i].name))
      return &wrappers[i];
  }
  return NULL;
}

static bool is_option_or_assignment(Span word) {
  return span_char(word, 0) == '-' ||
         (span_is_name(span_take_until(&word, "=")) && !span_is_empty(word));
}

/* Returns where the wrapper's command starts, or `words.end` if there is none to look at. */
static Span *skip_wrapper(const Wrapper *wrapper, Words words) {
  bool is_value = false;
  for (; words.at < words.end && (is_value || is_option_or_assignment(*words.at)); words.at++) {
    if (wrapper->is_exempt != NULL && wrapper->is_exempt(*words.at))
      return words.end;
    is_value = !is_value && wrapper->valued != NULL && span_is_listed(*words.at, wrapper->valued);
  }
  return words.end - words.at > wrapper->operands ? words.at + wrapper->operands : words.end;
}

Words wrappers_skip(Words command) {
  while (command.at < command.end) {
    const char *slash = memrchr(command.at->at, '/', span_length(*command.at));
    if (slash != NULL)
      command.at->at = slash + 1;
    const Wrapper *wrapper = find_wrapper(*command.at);
    if (wrapper == NULL)
      break;
    command.at = skip_wrapper(wrapper, (Words){command.at + 1, command.end});
  }
  return command;
}

/* Returns the word after a shell's -c, or `words.end`. With -n a shell runs nothing. */
static Span *find_shell_script(Words words) {
  for (; words.at < words.end; words.at++) {
    Span option = *words.at;
    if (!span_take(&option, "-") || span_has(option, 'n'))
      break;
    if (span_skip(option, 0, is_letter) < span_length(option))
      continue;
    if (span_has(option, 'c'))
      return words.at + 1;
    if (span_last(option) == 'o' && words.at + 1 < words.end)
      words.at++;
  }
  return words.end;
}

bool wrappers_find_script(Words command, Words *script) {
  Span program = *command.at;
  *script = (Words){command.at + 1, command.end};
  if (span_is(program, "eval"))
    return true;
  if (span_is_listed(program, "bash sh dash"))
    script->at = find_shell_script(*script);
  else if (!span_is(program, "trap"))
    return false;
  if (script->at == script->end)
    return false;
  script->end = script->at + 1;
  return true;
}
