/* Pools over runs of neighbouring pixels whose windows have one size. */
#ifndef KERNELS_WIDE_POOL_H
#define KERNELS_WIDE_POOL_H

#include "kernels/backend.h"

/* No count is 0. Strides are in elements. */
typedef struct {
    TareType type;
    size_t channels, pixels, pixel_stride;
    size_t rows, columns, row_stride; /* of a window */
    size_t spare;                     /* elements after the run's output that may be overwritten */
    float low, high;                  /* real bounds, or codes */
} PoolRun;

typedef void PoolKernel(const PoolRun *run, const void *input, void *output);

/* Adds to the input's gradient. */
typedef void PoolGradient(const PoolRun *run, const float *input, const float *output,
                          const float *output_gradient, float *input_gradient);

typedef enum { POOLING_MAX, POOLING_AVERAGE, POOLING_L2, POOLING_COUNT } Pooling;

typedef struct {
    PoolKernel *floats[POOLING_COUNT], *codes[POOLING_L2];
    PoolGradient *gradients[POOLING_COUNT];
} PoolKernels;

DECLARE_WIDE_KERNELS(PoolKernels, pool_kernels);

#endif
