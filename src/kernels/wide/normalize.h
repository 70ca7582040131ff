/* Functions of a whole row of floats: softmax and the normalizations. */
#ifndef KERNELS_WIDE_NORMALIZE_H
#define KERNELS_WIDE_NORMALIZE_H

#include "kernels/backend.h"

typedef struct {
    size_t depth; /* not 0 */
    float alpha, beta, bias;
    size_t radius; /* at most the depth */
} RowSettings;

/* A gradient's inputs are the row's input, its output and the output's gradient. `scratch` holds
 * two arrays of depth + 2 * radius floats, each padded like a buffer. */
typedef void RowKernel(const RowSettings *settings, const float *const *inputs, float *output,
                       float *scratch);

typedef enum {
    NORMALIZE_SOFTMAX,
    NORMALIZE_LOG_SOFTMAX,
    NORMALIZE_L2,
    NORMALIZE_LOCAL_RESPONSE,
    NORMALIZE_COUNT,
} Normalization;

typedef struct {
    RowKernel *values[NORMALIZE_COUNT], *gradients[NORMALIZE_COUNT];
} NormalizeKernels;

DECLARE_WIDE_KERNELS(NormalizeKernels, normalize_kernels);

#endif
