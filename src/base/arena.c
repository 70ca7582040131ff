#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/numbers.h"

enum { HUGE_PAGE = 2 << 20, FIRST_CAPACITY = 4 };

/* Every allocation is a block of its own, so that AddressSanitizer sees each one's bounds. */
typedef struct ArenaBlock {
    struct ArenaBlock *older;
    void (*release)(void *);
    void *resource;
    size_t mapped_size; /* 0 for a block from calloc */
} Block;

#if defined(__SANITIZE_ADDRESS__) || !defined(MADV_HUGEPAGE)
#define USE_HUGE_PAGES 0
#elif defined(__has_feature)
#define USE_HUGE_PAGES !__has_feature(address_sanitizer)
#else
#define USE_HUGE_PAGES 1
#endif

static void *align(void *address, size_t alignment) {
    return (char *)address + (-(uintptr_t)address & (alignment - 1));
}

/* Faulting in small pages costs more than most of what tare then does with them. */
static Block *new_block(size_t size) {
#if USE_HUGE_PAGES
    if (size >= HUGE_PAGE / 2) {
        size_t used = round_up(size + HUGE_PAGE / 2, HUGE_PAGE) - HUGE_PAGE;
        size_t mapped_size = size + 2 * (size_t)HUGE_PAGE;
        void *mapping =
            mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (mapping == MAP_FAILED) return NULL;
        Block *block = align(mapping, HUGE_PAGE);
        madvise(block, used, MADV_HUGEPAGE); /* whole pages that are at least half used */
        *block = (Block){.resource = mapping, .mapped_size = mapped_size};
        return block;
    }
#endif
    return calloc(1, size);
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    bool fits = !__builtin_mul_overflow(count, size, &bytes) && bytes < PTRDIFF_MAX / 2;
    Block *block = fits ? new_block(sizeof(Block) + ARENA_ALIGNMENT + bytes) : NULL;
    if (!block) {
        set_error(TARE_NO_MEMORY, "out of memory (asked for %.0f bytes)",
                  (double)count * (double)size);
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    return align(block + 1, ARENA_ALIGNMENT);
}

void *arena_copy(Arena *arena, const void *source, size_t count, size_t size) {
    void *copy = arena_allocate(arena, count, size);
    return copy && count ? memcpy(copy, source, count * size) : copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_allocate(arena, size, 1);
    if (!text) return NULL;
    va_start(arguments, format);
    (void)vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t size) {
    bool full = !items || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
    if (!full) return items;
    void *larger = arena_allocate(arena, MAX(2 * count, (size_t)FIRST_CAPACITY), size);
    return larger && items ? memcpy(larger, items, count * size) : larger;
}

bool arena_defer(Arena *arena, void (*release)(void *), void *resource) {
    if (!arena_allocate(arena, 0, 0)) {
        release(resource);
        return false;
    }
    arena->newest->release = release;
    arena->newest->resource = resource;
    return true;
}

static void free_child(void *child) {
    arena_free(child);
}

Arena *arena_child(Arena *parent) {
    Arena *child;
    return ALLOCATE(parent, child, 1) && arena_defer(parent, free_child, child) ? child : NULL;
}

void arena_free(Arena *arena) {
    /* Emptied first, because the arena itself may lie in one of its blocks. */
    Block *block = arena->newest;
    arena->newest = NULL;
    while (block) {
        Block *older = block->older;
        if (block->release) block->release(block->resource);
        if (block->mapped_size)
            munmap(block->resource, block->mapped_size);
        else
            free(block);
        block = older;
    }
}
