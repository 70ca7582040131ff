/* Finds repeats by sorting: unequal constants nearly always differ in their first bytes, whereas a
 * hash would have to read them all. */
#include <stdlib.h>

#include "tflite/writer.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

typedef int Comparison(const void *, const void *);

static int by_kind_and_size(const Use *a, const Use *b) {
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : ORDER(a->bytes.size, b->bytes.size);
}

static int by_address(const void *left, const void *right) {
    const Use *a = *(const Use *const *)left, *b = *(const Use *const *)right;
    int order = by_kind_and_size(a, b);
    return order ? order : ORDER((uintptr_t)a->bytes.data, (uintptr_t)b->bytes.data);
}

static int by_content(const void *left, const void *right) {
    const Use *a = *(const Use *const *)left, *b = *(const Use *const *)right;
    int order = by_kind_and_size(a, b);
    return order || !a->bytes.size ? order : memcmp(a->bytes.data, b->bytes.data, a->bytes.size);
}

/* Leaves one of each group of equal uses in `sorted`, and makes it the leader of the others. */
static size_t join(const Use *all, const Use **sorted, size_t count, Comparison *compare,
                   size_t *leaders) {
    qsort((void *)sorted, count, sizeof *sorted, compare);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || compare((void *)&sorted[kept - 1], (void *)&sorted[i]))
            sorted[kept++] = sorted[i];
        leaders[sorted[i] - all] = (size_t)(sorted[kept - 1] - all);
    }
    return kept;
}

bool number_uses(Uses *uses, size_t first) {
    SCOPED_ARENA(scratch);
    const Use **sorted;
    size_t *leaders, *ranks; /* a leader's rank counts from 1 */
    TRY(ALLOCATE(&scratch, sorted, uses->count) && ALLOCATE(&scratch, leaders, uses->count) &&
        ALLOCATE(&scratch, ranks, uses->count));
    for (size_t i = 0; i < uses->count; i++)
        sorted[i] = &uses->items[i];
    /* By address first, so that a constant with many users is not compared many times. */
    size_t places = join(uses->items, sorted, uses->count, by_address, leaders);
    join(uses->items, sorted, places, by_content, leaders);
    size_t kept = 0;
    for (size_t i = 0; i < uses->count; i++) {
        Use use = uses->items[i];
        size_t *rank = &ranks[leaders[leaders[i]]];
        if (!*rank) {
            uses->items[kept++] = use;
            *rank = kept;
        }
        use.index->count = first + *rank - 1;
    }
    uses->count = kept;
    return true;
}
