/* Compressed constants. The stored values are the leaves of a tree with one level for each
 * dimension, and one more for each dimension that is cut into blocks. */
#ifndef GRAPH_SPARSITY_H
#define GRAPH_SPARSITY_H

#include "graph/tensor.h"

typedef struct {
    TareType type;
    const void *values; /* NULL when absent */
    size_t count;
} IndexList;

typedef struct {
    size_t extent; /* how many positions the level has */
    size_t stride; /* elements of the dense tensor between two of them */
    /* Node n of the level above has the children from segments[n] up to segments[n + 1], at the
     * positions in `indices`. Without segments it has a child at every position. */
    IndexList segments, indices;
} SparseLevel;

typedef struct Sparsity {
    size_t level_count;
    SparseLevel levels[2 * MAX_RANK];
    const void *file_details;
} Sparsity;

/* Checks that the levels' lists agree with each other and with the tensor's data. */
bool sparsity_validate(const Tensor *tensor) MUST_CHECK;

/* Stores the values of a validated tensor in a dense array of zeros. */
void sparsity_expand(const Tensor *tensor, void *zeroed);

#endif
