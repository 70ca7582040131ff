/* Element-wise functions of codes that the runtimes compute in fixed point. */
#ifndef KERNELS_WIDE_FIXED_H
#define KERNELS_WIDE_FIXED_H

#include "kernels/wide/codes.h"

typedef struct {
    CodeInput input;
    CodeOutput output;
    float input_scale, output_scale;
} QuantizedRoot;

/* Those that name no settings take CodeArithmetic. */
typedef struct {
    MapKernel *logistic_8, *tanh_8; /* the input's multiplier gives Q4 */
    MapKernel *hard_swish;          /* the input's multiplier gives the gate; both have 16 bits */
    MapKernel *inverse_root;
    MapKernel *square_root; /* QuantizedRoot */
    MapKernel *divide;
} FixedKernels;

DECLARE_WIDE_KERNELS(FixedKernels, fixed_kernels);

/* The largest whole input whose product with a multiplier of this exponent is sure to fit. */
static inline int32_t fixed_input_radius(int integer_bits, int exponent) {
    int32_t largest = ((1 << integer_bits) - 1) << (31 - integer_bits);
    return exponent > 31 ? 0 : largest >> (exponent < 0 ? 0 : exponent);
}

#endif
