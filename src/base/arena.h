/* An arena owns memory and other resources and gives them all up at once, so that a function can
 * return at any failure without a leak. One thread uses an arena at a time. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include "base/error.h"

enum { ARENA_ALIGNMENT = 64 };

typedef struct {
    struct ArenaBlock *newest;
} Arena;

typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* Declares an arena that is freed when its scope ends. */
#define SCOPED_ARENA(name) __attribute__((cleanup(arena_free))) Arena name = {0}

/* Zeroed and aligned. NULL only on failure, even for a count of 0. */
void *arena_allocate(Arena *arena, size_t count, size_t size) MUST_CHECK;
void *arena_copy(Arena *arena, const void *source, size_t count, size_t size) MUST_CHECK;
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2) MUST_CHECK;

/* `items`, or a copy of it, with room for one item more. Only for an array that grew from NULL
 * through this function, since the capacity is implied by the count. */
void *arena_grow(Arena *arena, void *items, size_t count, size_t size) MUST_CHECK;

/* Calls release(resource) when the arena is freed, newest first, or at once on failure. */
bool arena_defer(Arena *arena, void (*release)(void *), void *resource) MUST_CHECK;

/* An arena that is freed with its parent, and may be emptied sooner or lent to another thread. */
Arena *arena_child(Arena *parent) MUST_CHECK;

/* Leaves the arena empty and usable. */
void arena_free(Arena *arena);

/* Each of these is false on failure: TRY(ALLOCATE(arena, sums, channels)). */
#define ALLOCATE(arena, pointer, count)                                                            \
    (((pointer) = arena_allocate(arena, count, sizeof *(pointer))) != NULL)
#define DUPLICATE(arena, pointer, source, count)                                                   \
    (((pointer) = arena_copy(arena, source, count, sizeof *(pointer))) != NULL)
#define APPEND(arena, items, count, ...)                                                           \
    (((items) = arena_grow(arena, items, count, sizeof *(items))) != NULL &&                       \
     ((items)[count] = (__VA_ARGS__), ++(count), true))

#endif
