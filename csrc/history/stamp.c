#include "history/stamp.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "accounts/map.h"

/* A file is opened because that asks an NFS server, whereas stat may answer from a cache. */
static int open_in(int folder, const char *name) {
  return openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

static uint64_t joined(const char *name, uint64_t hash) {
  uint64_t words[] = {map_hash(span_of(name)), hash};
  return map_hash(span_sized((const char *)words, sizeof words));
}

static uint64_t stamp_of_file(int folder, const char *name) {
  struct stat status = {0};
  int file = open_in(folder, name);
  if (file < 0)
    return 0;
  (void)fstat(file, &status);
  close(file);
  uint64_t words[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_mtim.tv_sec,
                      (uint64_t)status.st_mtim.tv_nsec};
  return joined(name, map_hash(span_sized((const char *)words, sizeof words)));
}

/* The stamps are added up, since the order of a listing can change. The folder's own time is left
   out, since whoever reads a run makes a folder in `drivers` for a moment. */
static uint64_t stamp_of_folder(int parent, const char *name,
                                uint64_t (*stamp_of)(int folder, const char *name)) {
  int folder = open_in(parent, name);
  DIR *listing = folder < 0 ? NULL : fdopendir(folder);
  if (listing == NULL) {
    if (folder >= 0)
      close(folder);
    return 0;
  }
  uint64_t sum = 0;
  for (struct dirent *entry; (entry = readdir(listing)) != NULL;)
    sum += entry->d_name[0] == '.' ? 0 : stamp_of(folder, entry->d_name);
  closedir(listing);
  return joined(name, sum);
}

static uint64_t stamp_of_driver(int drivers, const char *name) {
  return stamp_of_folder(drivers, name, stamp_of_file);
}

uint64_t stamp_of_run(const char *path) {
  static const char *const names[] = {"run.json", "plan.json", "remote.json"};
  int run = open_in(AT_FDCWD, path);
  if (run < 0)
    return 0;
  uint64_t sum = stamp_of_folder(run, "drivers", stamp_of_driver);
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    sum += stamp_of_file(run, names[i]);
  close(run);
  return sum;
}
