/* The runtimes' fixed-point functions, bit for bit. Qn is a 32-bit value with n integer bits. */
#ifndef OPS_MATH_FIXED_POINT_H
#define OPS_MATH_FIXED_POINT_H

#include "tare/affine.h"

/* a * b / 2^31, ties upward: the integer bits of a product are the sum of its factors'. */
int32_t fixed_multiply(int32_t a, int32_t b);

/* value * 2^shift, saturated, or rounded with ties away from zero. */
int32_t fixed_shift(int32_t value, int shift);

/* e^x in Q0, for x <= 0 with at most 5 integer bits. */
int32_t fixed_exp(int32_t x, int integer_bits);

/* From Q4 to Q0. */
int32_t fixed_logistic(int32_t x);
int32_t fixed_tanh(int32_t x);

/* From Q12 to Q5, for x >= 1. */
int32_t fixed_log(int32_t x);

/* 1 / x and 1 / sqrt(x) of whole numbers above 0. */
TareMultiplier fixed_reciprocal(uint64_t x);
TareMultiplier fixed_inverse_root(int32_t x);

/* The largest whole input whose product with a multiplier of this exponent is sure to fit. */
int32_t fixed_input_radius(int integer_bits, int exponent);

#endif
