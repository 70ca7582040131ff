/* Sums of products of staged activations and packed weights, a tile of registers at a time. */
#ifndef KERNELS_DOT_MULTIPLY_H
#define KERNELS_DOT_MULTIPLY_H

#include "kernels/dot/panel.h"

/* What a 32-bit lane holds of either operand. */
typedef enum { FORM_SHORTS, FORM_BYTES, FORM_COUNT } DotForm;

typedef struct {
    size_t lanes;
    /* In steps: past this a tile four vectors wide has too few rows to keep the CPU busy. */
    size_t deepest_wide_panel;
    size_t shorts_cost;  /* the instructions that a dot product of shorts takes, to one of bytes */
    bool has_byte_dot;   /* otherwise bytes are slower than shorts, and no weight may be -128 */
    bool unsigned_bytes; /* staged bytes are code + 128 */
    /* A form that the CPU lacks is NULL throughout, and one that is seldom used ends at sums. */
    ProductFunction *dense[FORM_COUNT][PANEL_SIZES][ENDING_COUNT];
    ProductFunction *depthwise[FORM_COUNT][DEPTHWISE_PANEL_SIZES][ENDING_COUNT];
} MultiplyKernels;

DECLARE_DOT_KERNELS(MultiplyKernels, multiply_kernels);

#endif
