#include "editor/libedit.h"

#include <dlfcn.h>
#include <locale.h>
#include <stdbool.h>
#include <string.h>

/* The Lua interpreter may link GNU readline, and libedit would then bind to its symbols. A separate
   link namespace prevents that, and gives libedit its own C library and locale. RTLD_DEEPBIND would
   mix two heaps under a preloaded allocator or a sanitizer. */
static void *open_isolated(const char *name) {
#ifdef LM_ID_NEWLM
  return dlmopen(LM_ID_NEWLM, name, RTLD_NOW);
#else
  return dlsym(RTLD_DEFAULT, "readline") == NULL ? dlopen(name, RTLD_NOW) : NULL;
#endif
}

/* `slot` is the address of a pointer: ISO C has no cast from dlsym's result to a function. */
static bool find(void *library, const char *name, void *slot) {
  void *address = dlsym(library, name);
  memcpy(slot, (const void *)&address, sizeof address);
  return address != NULL;
}

static bool find_all(void *library, Libedit *edit) {
  const struct {
    const char *name;
    void *slot;
  } symbols[] = {
      {"readline", &edit->readline},
      {"add_history", &edit->add_history},
      {"rl_attempted_completion_function", &edit->completer},
      {"rl_attempted_completion_over", &edit->completion_over},
      {"rl_completion_append_character", &edit->completion_suffix},
      {"rl_basic_word_break_characters", &edit->word_breaks},
      {"calloc", &edit->calloc},
      {"strdup", &edit->strdup},
      {"free", &edit->free},
  };
  for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
    if (!find(library, symbols[i].name, symbols[i].slot))
      return false;
  }
  return true;
}

/* In the C locale libedit drops every byte beyond ASCII, so UTF-8 is assumed there. */
static void choose_encoding(void *library) {
  static const char *const locales[] = {"", "C.UTF-8", "en_US.UTF-8", NULL};
  char *(*set_locale)(int category, const char *name) = NULL;
  if (!find(library, "setlocale", &set_locale))
    return;
  for (const char *const *name = locales; *name != NULL; name++) {
    const char *chosen = set_locale(LC_CTYPE, *name);
    if (chosen != NULL && strcmp(chosen, "C") != 0 && strcmp(chosen, "POSIX") != 0)
      return;
  }
}

static bool load(Libedit *edit) {
  static const char *const names[] = {"libedit.so.2", "libedit.so.0", "libedit.so", NULL};
  for (const char *const *name = names; *name != NULL; name++) {
    void *library = open_isolated(*name);
    if (library == NULL)
      continue;
    if (find_all(library, edit)) {
      choose_encoding(library);
      return true;
    }
    dlclose(library);
  }
  return false;
}

const Libedit *libedit_load(void) {
  static Libedit edit;
  static bool tried;
  static bool loaded;
  if (!tried)
    loaded = load(&edit);
  tried = true;
  return loaded ? &edit : NULL;
}
