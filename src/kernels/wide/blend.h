/* Bilinear resizing: along a row into 32-bit values, then between two such rows. */
#ifndef KERNELS_WIDE_BLEND_H
#define KERNELS_WIDE_BLEND_H

#include "kernels/backend.h"

/* Signed codes are blended with weights of this many bits. */
enum { BLEND_BITS = 10 };

/* The two inputs of one output along an axis, and the weight of the second. */
typedef struct {
    int32_t first, second;
    float weight;
    int32_t fixed_weight;
} Blend;

/* Neither count is 0. */
typedef struct {
    TareType type;
    size_t channels, width;
    const Blend *columns;
    bool single_rounding;
} RowBlends;

typedef struct {
    /* For float32, int8 and int16. It may write a vector past the end of `blended`. */
    void (*along_row)(const RowBlends *row, const void *input, void *blended);
    void (*between_rows)(const RowBlends *row, const Blend *blend, const void *first,
                         const void *second, void *output);

    /* Both at once for uint8, which is rounded from a float sum of four products. */
    void (*unsigned_row)(const RowBlends *row, const Blend *blend, const uint8_t *first,
                         const uint8_t *second, uint8_t *output);

    /* Adds an output row's gradient, times `weight`, to an input row's. */
    void (*row_gradient)(const RowBlends *row, float weight, const float *output_gradient,
                         float *input_gradient);
} BlendKernels;

DECLARE_WIDE_KERNELS(BlendKernels, blend_kernels);

#endif
