/* The form of every element-wise kernel. */
#ifndef KERNELS_WIDE_MAP_H
#define KERNELS_WIDE_MAP_H

#include "kernels/backend.h"

enum { MAX_MAP_INPUTS = 4 };

/* Each input has `count` elements, as the output has; `count` is not 0. The output may be an input
 * of the same width. */
typedef void MapKernel(const void *settings, const void *const *inputs, void *output, size_t count);

/* The settings of a kernel on floats; each reads those that apply to it. */
typedef struct {
    float low, high;
    float alpha;
} RealSettings;

#endif
