/* Disjoint sets of the numbers below a count. */
#ifndef QUANTIZE_PARTITION_H
#define QUANTIZE_PARTITION_H

#include "base/arena.h"

typedef struct {
    size_t *parents;
} Partition;

static inline bool partition_create(Arena *arena, size_t count, Partition *partition) {
    TRY(ALLOCATE(arena, partition->parents, count));
    for (size_t i = 0; i < count; i++)
        partition->parents[i] = i;
    return true;
}

/* The lowest member of the set, which stands for it. */
static inline size_t partition_find(Partition partition, size_t member) {
    size_t *parents = partition.parents;
    while (parents[member] != member)
        member = parents[member] = parents[parents[member]];
    return member;
}

static inline void partition_join(Partition partition, size_t a, size_t b) {
    a = partition_find(partition, a);
    b = partition_find(partition, b);
    partition.parents[a < b ? b : a] = a < b ? a : b;
}

#endif
