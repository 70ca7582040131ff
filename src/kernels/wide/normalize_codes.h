/* The passes over a row that the integer softmaxes and L2_NORMALIZATION are made of. */
#ifndef KERNELS_WIDE_NORMALIZE_CODES_H
#define KERNELS_WIDE_NORMALIZE_CODES_H

#include "kernels/wide/codes.h"

/* `depth` is not 0, and arrays of 32-bit values may be written a vector past their end. */
typedef struct {
    int32_t (*highest)(const void *codes, TareType type, size_t depth);

    /* weights[i] = by_distance[highest - codes[i]] for 8-bit codes. Returns their sum, each rounded
     * to 12 fewer bits. */
    uint64_t (*weigh_bytes)(const uint8_t *codes, int32_t highest, const int32_t *by_distance,
                            size_t depth, int32_t *weights);

    /* Interpolates each int16 code's scaled distance from the highest in the curve of e^x. Returns
     * the weights' sum. */
    uint64_t (*weigh_shorts)(const int16_t *codes, int32_t highest, const CodeOutput *distance,
                             const int16_t *curve, size_t depth, int32_t *weights);

    /* The sum of (code - zero_point)^2, which wraps. */
    int32_t (*energy)(const void *codes, const CodeInput *input, size_t depth);
} RowCodeKernels;

DECLARE_WIDE_KERNELS(RowCodeKernels, row_code_kernels);

#endif
