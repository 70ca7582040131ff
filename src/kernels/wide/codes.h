/* Element-wise arithmetic on quantized codes, exactly as the runtimes do it. */
#ifndef KERNELS_WIDE_CODES_H
#define KERNELS_WIDE_CODES_H

#include "kernels/wide/map.h"
#include "tare/affine.h"

/* How a 32-bit value becomes a code: clamp(zero_point + value * multiplier). Every multiplier here
 * has an exponent from -31 to 30. */
typedef struct {
    TareType type; /* a code, or int32 */
    TareMultiplier multiplier;
    int32_t zero_point, low, high;
    bool single_rounding;
} CodeOutput;

typedef struct {
    TareType type; /* a code, or int32 */
    int32_t zero_point;
    TareMultiplier multiplier; /* to the scale that both inputs share, where they need one */
} CodeInput;

/* (a * factors[0] + b * factors[1] + bias) >> shift, with the codes as they are stored. */
typedef struct {
    int32_t factors[2], bias, shift;
} LinearForm;

/* value * factor, moved away from zero by `offset`, with its fraction dropped. */
typedef struct {
    float factor, offset;
} ProductForm;

/* The settings of every kernel below that names no others. */
typedef struct {
    CodeInput inputs[2];
    CodeOutput output;
    int32_t headroom; /* the bits that inputs gain before they are multiplied */
    bool subtracts;

    /* If its shift is not 0, this gives the same clamped code for every pair of int8 inputs. */
    LinearForm linear;

    /* Likewise if their factors are not 0: for the product of the inputs, and PRELU's upper side.
     */
    ProductForm product, above;

    /* Below the zero point, the two-sided kernels use this multiplier, between two signs. */
    TareMultiplier below;
    bool negates_before, negates_after;
} CodeArithmetic;

/* clamp(byte ^ flip_before) ^ flip_after, on unsigned bytes. */
typedef struct {
    uint8_t flip_before, low, high, flip_after;
} ByteClamp;

/* The runtimes' table for a function of int16: its value at every 128th code. */
enum { CURVE_POINTS = 513 };

/* The input of an int16 LOGISTIC or TANH, times multiplier / 2^shift, is in units of 1 / 12288. */
typedef struct {
    int32_t multiplier, shift;
} SigmoidInput;

typedef enum { OUTCOME_LESS = 1, OUTCOME_EQUAL = 2, OUTCOME_GREATER = 4, OUTCOME_NAN = 8 } Outcome;

typedef struct {
    CodeArithmetic codes; /* without headroom, the integers are compared as they are */
    unsigned outcomes;    /* those for which the comparison holds */
} Comparison;

typedef struct {
    MapKernel *add, *multiply, *squared_difference, *prelu;
    MapKernel *maximum, *minimum; /* of the codes as they are */
    MapKernel *rescale, *rescale_two_sided;
    MapKernel *scale_products;          /* ProductForm, on int32 */
    MapKernel *look_up;                 /* 256 bytes */
    MapKernel *clamp_bytes;             /* ByteClamp */
    MapKernel *interpolate;             /* CURVE_POINTS of int16 */
    MapKernel *logistic_16, *tanh_16;   /* SigmoidInput */
    MapKernel *compare, *compare_reals; /* Comparison */
} CodeKernels;

DECLARE_WIDE_KERNELS(CodeKernels, code_kernels);

#endif
