/* Functions of one float, and their gradients. */
#ifndef KERNELS_WIDE_UNARY_H
#define KERNELS_WIDE_UNARY_H

#include "kernels/wide/map.h"

typedef enum {
    UNARY_CLAMP, /* to low and high */
    UNARY_LEAKY_RELU,
    UNARY_HARD_SWISH,
    UNARY_LOGISTIC,
    UNARY_TANH,
    UNARY_ELU,
    UNARY_GELU,
    UNARY_GELU_APPROXIMATE,
    UNARY_ABS,
    UNARY_NEG,
    UNARY_SQUARE,
    UNARY_SQRT,
    UNARY_RSQRT,
    UNARY_EXP,
    UNARY_LOG,
    UNARY_SIN,
    UNARY_COS,
    UNARY_FLOOR,
    UNARY_CEIL,
    UNARY_ROUND,
    UNARY_SIGN,
    UNARY_SNAP, /* clamped, then moved to the nearest multiple of alpha above low */
    UNARY_COUNT,
} Unary;

/* All take RealSettings. */
typedef struct {
    MapKernel *value;
    MapKernel
        *gradient; /* from the input, the output and the output's gradient; NULL for a staircase */
} UnaryKernel;

typedef struct {
    UnaryKernel of[UNARY_COUNT];
} UnaryKernels;

DECLARE_WIDE_KERNELS(UnaryKernels, unary_kernels);

#endif
