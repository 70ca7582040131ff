/* Functions of two floats, and their gradients. */
#ifndef KERNELS_WIDE_BINARY_H
#define KERNELS_WIDE_BINARY_H

#include "kernels/wide/map.h"

typedef enum {
    BINARY_ADD, /* these four clamp their result */
    BINARY_SUB,
    BINARY_MUL,
    BINARY_DIV,
    BINARY_MAXIMUM,
    BINARY_MINIMUM,
    BINARY_SQUARED_DIFFERENCE,
    BINARY_PRELU,
    BINARY_POW,
    BINARY_FLOOR_DIV,
    BINARY_FLOOR_MOD,
    BINARY_ATAN2,
    BINARY_COUNT,
} Binary;

/* All take RealSettings. */
typedef struct {
    MapKernel *value;
    /* Of each input, from both inputs, the output and its gradient; NULL for a staircase. */
    MapKernel *gradients[2];
} BinaryKernel;

typedef struct {
    BinaryKernel of[BINARY_COUNT];
} BinaryKernels;

DECLARE_WIDE_KERNELS(BinaryKernels, binary_kernels);

#endif
