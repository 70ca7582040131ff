/* The gradient of a fused activation. */
#ifndef KERNELS_CLAMP_GRADIENT_H
#define KERNELS_CLAMP_GRADIENT_H

#include "kernels/backend.h"

typedef struct {
    /* Copies the gradient where the clamp's output lies strictly between its bounds; else 0. */
    void (*pass)(const float *gradient, const float *output, size_t count, float low, float high,
                 float *to);
} ClampGradientKernels;
DECLARE_WIDE_KERNELS(ClampGradientKernels, clamp_gradient_kernels);

#endif
