/* embed FILE...: prints the C source that defines what csrc/host/embedded.h declares. It is linked
   with the same Lua as the executable, so the bytecode fits; line numbers stay in it. Files
   that are not Lua go in as they are, and so does the Lua that plugins carry. */
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES_PER_LINE = 32 };

static int print_bytes(lua_State *L, const void *bytes, size_t length, void *unused) {
  (void)L;
  (void)unused;
  for (size_t i = 0; i < length; i++)
    printf(i % BYTES_PER_LINE == 0 ? "\n%d," : "%d,", ((const unsigned char *)bytes)[i]);
  return 0;
}

static bool print_compiled(lua_State *L, const char *path) {
  if (luaL_loadfilex(L, path, "t") != LUA_OK) {
    (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
    return false;
  }
  lua_dump(L, print_bytes, NULL, 0);
  lua_pop(L, 1);
  return true;
}

static bool print_verbatim(const char *path) {
  FILE *file = fopen(path, "rb");
  if (file == NULL) {
    perror(path);
    return false;
  }
  char block[BUFSIZ];
  while (!feof(file) && !ferror(file))
    print_bytes(NULL, block, fread(block, 1, sizeof block, file), NULL);
  bool ok = !ferror(file);
  if (!ok)
    perror(path);
  return fclose(file) == 0 && ok;
}

static bool is_needed_as_text(const char *path) {
  if (strstr(path, "/portable/") != NULL)
    return true;
  const char *ending = strrchr(path, '.');
  return ending != NULL && strcmp(ending, ".lua") != 0;
}

static int compare_paths(const void *one, const void *other) {
  return strcmp(*(char *const *)one, *(char *const *)other);
}

int main(int argc, char **argv) {
  qsort((void *)(argv + 1), (size_t)argc - 1, sizeof *argv, compare_paths);
  lua_State *L = luaL_newstate();
  if (L == NULL)
    return EXIT_FAILURE;
  puts("#include \"host/embedded.h\"");
  for (int i = 1; i < argc; i++) {
    printf("static const unsigned char code_%d[] = {", i);
    if (!(is_needed_as_text(argv[i]) ? print_verbatim(argv[i]) : print_compiled(L, argv[i]))) {
      lua_close(L);
      return EXIT_FAILURE;
    }
    puts("};");
  }
  lua_close(L);

  puts("const EmbeddedFile embedded_files[] = {");
  for (int i = 1; i < argc; i++)
    printf("{\"%s\", code_%d, sizeof code_%d},\n", argv[i], i, i);
  printf("};\nconst size_t embedded_file_count = %d;\n", argc - 1);
  return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
