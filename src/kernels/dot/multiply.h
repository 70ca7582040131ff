/* Sums of products of staged activations and packed weights, a tile of registers at a time. */
#ifndef KERNELS_DOT_MULTIPLY_H
#define KERNELS_DOT_MULTIPLY_H

#include "kernels/backend.h"

/* What a 32-bit lane holds of either operand. */
typedef enum { FORM_SHORTS, FORM_BYTES, FORM_COUNT } DotForm;

/* A panel is 1, 2 or 4 vectors of output channels; tables of kernels go by the logarithm. */
enum { PANEL_SIZES = 3, DEPTHWISE_PANEL_SIZES = 2, GROUP_BYTES = 4 };

/* sums[pixel][lane] = bias[lane] + the sum over steps of dot(data, weights[step][lane]), where the
 * data is at staged + sources[pixel] + taps[step]: one group for all lanes, or if depthwise one
 * for each. */
typedef struct {
    const uint8_t *staged;
    const uint32_t *sources, *taps;
    size_t pixels, steps; /* at least 1 */
    const void *weights;  /* whatever follows them is prefetched */
    const int32_t *bias;
    int32_t *sums;
} Product;

typedef void MultiplyFunction(const Product *product);

typedef struct {
    size_t lanes;
    int widest_panel;    /* for more than a few pixels */
    bool has_byte_dot;   /* otherwise bytes are slower than shorts, and no weight may be -128 */
    bool unsigned_bytes; /* staged bytes are code + 128 */
    MultiplyFunction *dense[FORM_COUNT][PANEL_SIZES]; /* NULL where there are no bytes */
    MultiplyFunction *depthwise[FORM_COUNT][DEPTHWISE_PANEL_SIZES];
} MultiplyKernels;

DECLARE_DOT_KERNELS(MultiplyKernels, multiply_kernels);

#endif
