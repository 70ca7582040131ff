/* Folds blocks of values into running results, which are 32 bits wide. */
#ifndef KERNELS_WIDE_FOLD_H
#define KERNELS_WIDE_FOLD_H

#include "kernels/wide/map.h"

typedef enum { FOLD_SUM, FOLD_MAX, FOLD_MIN, FOLD_PRODUCT, FOLD_COUNT } Fold;

/* Neither count is 0. */
typedef struct {
    size_t results, terms;
    size_t stride; /* in elements, along whichever of the two is not contiguous */
} FoldBlock;

/* Combines the block with `results`, which may be written up to a vector past their end. */
typedef void FoldKernel(const FoldBlock *block, const void *values, void *results);

typedef struct {
    FoldKernel *down;   /* neighbouring values belong to neighbouring results */
    FoldKernel *across; /* neighbouring values belong to one result */
    int64_t identity;   /* the bits of a result of no terms */
} Folder;

/* Sums of codes become means, ties away from zero. */
typedef struct {
    TareType type;
    int32_t terms, low, high;
} CodeAverage;

typedef struct {
    Folder floats[FOLD_COUNT];
    Folder int8s[FOLD_PRODUCT], uint8s[FOLD_PRODUCT], int16s[FOLD_PRODUCT]; /* sums wrap */
    MapKernel *divide;         /* RealSettings: by alpha, then clamped */
    MapKernel *average;        /* CodeAverage */
    MapKernel *pass_to_equals; /* RealSettings; input 0 where inputs 1 and 2 are equal, else 0 */
} FoldKernels;

DECLARE_WIDE_KERNELS(FoldKernels, fold_kernels);

#endif
