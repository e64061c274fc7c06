#include "host/pool.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SIZE_STEP = 16, PAGE_BYTES = 1 << 14 };
enum { FIRST_SLAB = 1 << 18, HUGE_PAGE = 1 << 21, LARGEST_SLAB = 1 << 23 };

/* AddressSanitizer watches only what comes from malloc. */
#ifdef __SANITIZE_ADDRESS__
enum { LARGEST_POOLED = 1 };
#else
enum { LARGEST_POOLED = 512 };
#endif

typedef struct Block {
  struct Block *next;
} Block;

/* A page is this header and then blocks of one size. Each page has its own free list: a shared list
   would scatter objects that are made together, and would tie memory to one size for ever. */
typedef struct Page {
  struct Page *next;
  struct Page *previous;
  Block *freed;
  uint32_t unused_at; /* the offset of the first block that was never used */
  uint32_t used;
} Page;

/* For each size, a ring of the pages that have room; blocks are taken from the first. */
static Page *open_pages[LARGEST_POOLED / SIZE_STEP + 2];
static Page *empty_pages;
static char *spare;
static size_t spare_size;
static size_t next_slab_size = FIRST_SLAB;

static size_t size_class_of(size_t size) {
  return (size + SIZE_STEP - 1) / SIZE_STEP;
}

static void *add_slab(void) {
  size_t size = next_slab_size;
  char *slab = aligned_alloc(size < HUGE_PAGE ? PAGE_BYTES : HUGE_PAGE, size);
  if (slab == NULL)
    return NULL;
  if (size >= HUGE_PAGE)
    (void)madvise(slab, size, MADV_HUGEPAGE);
  if (size < LARGEST_SLAB)
    next_slab_size = 2 * size;
  spare = slab;
  spare_size = size;
  return slab;
}

static Page *new_page(void) {
  Page *page = empty_pages;
  if (page != NULL) {
    empty_pages = page->next;
  } else if (spare_size > 0 || add_slab() != NULL) {
    page = (Page *)spare;
    spare += PAGE_BYTES;
    spare_size -= PAGE_BYTES;
  } else {
    return NULL;
  }
  *page = (Page){.unused_at = (uint32_t)size_class_of(sizeof *page) * SIZE_STEP};
  return page;
}

/* A page joins at the end, so that the collector can free more of it before it is used again. */
static void join_ring(Page **ring, Page *page) {
  if (*ring == NULL) {
    *ring = page->next = page->previous = page;
    return;
  }
  page->next = *ring;
  page->previous = (*ring)->previous;
  page->previous->next = page->next->previous = page;
}

static void leave_ring(Page **ring, Page *page) {
  page->previous->next = page->next;
  page->next->previous = page->previous;
  if (*ring == page)
    *ring = page->next == page ? NULL : page->next;
}

static bool is_full(const Page *page, size_t size_class) {
  return page->freed == NULL && page->unused_at + size_class * SIZE_STEP > PAGE_BYTES;
}

static void *allocate(size_t size) {
  if (size > LARGEST_POOLED)
    return malloc(size);
  size_t size_class = size_class_of(size);
  Page *page = open_pages[size_class];
  if (page == NULL) {
    page = new_page();
    if (page == NULL)
      return NULL;
    join_ring(&open_pages[size_class], page);
  }
  Block *block = page->freed;
  if (block != NULL) {
    page->freed = block->next;
  } else {
    block = (Block *)((char *)page + page->unused_at);
    page->unused_at += (uint32_t)size_class * SIZE_STEP;
  }
  page->used++;
  if (is_full(page, size_class))
    leave_ring(&open_pages[size_class], page);
  return block;
}

/* Lua passes a block's size when it frees the block, so blocks need no header. */
static void release(void *block, size_t size) {
  if (size > LARGEST_POOLED) {
    free(block);
    return;
  }
  size_t size_class = size_class_of(size);
  Page *page = (Page *)((char *)block - (uintptr_t)block % PAGE_BYTES);
  if (is_full(page, size_class))
    join_ring(&open_pages[size_class], page);
  Block *head = block;
  head->next = page->freed;
  page->freed = head;
  if (--page->used == 0 && page != open_pages[size_class]) {
    leave_ring(&open_pages[size_class], page);
    page->next = empty_pages;
    empty_pages = page;
  }
}

void *pool_allocate(void *unused, void *block, size_t old_size, size_t new_size) {
  (void)unused;
  if (block == NULL)
    return new_size == 0 ? NULL : allocate(new_size);
  if (new_size == 0) {
    release(block, old_size);
    return NULL;
  }
  if (old_size > LARGEST_POOLED && new_size > LARGEST_POOLED)
    return realloc(block, new_size);
  void *moved = allocate(new_size);
  if (moved != NULL) {
    memcpy(moved, block, old_size < new_size ? old_size : new_size);
    release(block, old_size);
  }
  return moved;
}
