/* The runtimes' fixed-point functions, bit for bit. Qn is a 32-bit value with n integer bits.
 * Arithmetic is on Words, so that lanes which hold nothing may wrap. */
#ifndef KERNELS_VECTOR_FIXED_POINT_H
#define KERNELS_VECTOR_FIXED_POINT_H

#include "kernels/vector/arithmetic.h"

#define FIXED(real, integer_bits)                                                                  \
    (Words) ints_splat(                                                                            \
        (int32_t)((real) * (double)(1U << (31 - (integer_bits))) + ((real) < 0 ? -0.5 : 0.5)))
#define FIXED_ONE ((Words)ints_splat(INT32_MAX)) /* as near as Q0 comes */
#define ROOT_HALF 0.70710678118654752
#define FOURTH_ROOT_2 1.18920711500272107

ALWAYS_INLINE Words words_select(Ints holds, Words chosen, Words otherwise) {
    return (Words)ints_select(holds, (Ints)chosen, (Ints)otherwise);
}

/* Ties go up. A product has the integer bits of both its factors. */
ALWAYS_INLINE Words fixed_multiply(Words a, Words b) {
    return (Words)ints_multiply_high((Ints)a, (Ints)b, ints_splat(1 << 30));
}

/* Saturates. */
ALWAYS_INLINE Words fixed_shift_left(Words value, Ints shift) {
    Words shifted = value << (Words)shift;
    return words_select((Ints)shifted >> shift == (Ints)value, shifted, FIXED_ONE + (value >> 31));
}

ALWAYS_INLINE Words fixed_raise(Words value, int shift) {
    return fixed_shift_left(value, ints_splat(shift));
}

/* Ties go away from zero. */
ALWAYS_INLINE Words fixed_lower(Words value, int shift) {
    return (Words)ints_shift_rounding((Ints)value, ints_splat(shift));
}

/* How far a value can be shifted left and keep its sign. It is read from a float's exponent, with
 * the bits cleared that could round it up. */
ALWAYS_INLINE Ints spare_bits(Words value) {
    Ints size = (Ints)value ^ ((Ints)value >> 31);
    Ints exponent = (Ints)floats_from_ints(size & ~(size >> 1)) >> 23;
    return ints_min(127 + 30 - exponent, ints_splat(31));
}

/* Four terms of the series around -1/8, for Q0 from -1/4 up to 0. */
ALWAYS_INLINE Words fixed_exp_near_zero(Words x) {
    const Words at_centre = FIXED(0.88249690258459540, 0);
    Words first = x + FIXED(0.125, 0), second = fixed_multiply(first, first);
    Words third = fixed_multiply(second, first), fourth = fixed_multiply(second, second);
    Words tail = fixed_multiply(fixed_lower(fourth, 2) + third, FIXED(1.0 / 3, 0));
    return at_centre + fixed_multiply(at_centre, first + fixed_lower(tail + second, 1));
}

/* e^x in Q0, for x <= 0 with at most 5 integer bits. */
static inline Words fixed_exp(Words x, int integer_bits) {
    /* e^-1/4, e^-1/2 and so on to e^-16: a factor for each bit of the whole quarters. */
    const Words factors[] = {FIXED(0.77880078307140487, 0),  FIXED(0.60653065971263342, 0),
                             FIXED(0.36787944117144232, 0),  FIXED(0.13533528323661270, 0),
                             FIXED(0.01831563888873418, 0),  FIXED(0.00033546262790251, 0),
                             FIXED(1.1253517471925911e-7, 0)};
    uint32_t quarter = 1U << (29 - integer_bits);
    Words rest = (x & (quarter - 1)) - quarter, quarters = rest - x;
    Words result = fixed_exp_near_zero(rest << integer_bits);
    for (int bit = 0; bit < integer_bits + 2; bit++)
        result = words_select((quarters & quarter << bit) != 0,
                              fixed_multiply(result, factors[bit]), result);
    return words_select(x == 0, FIXED_ONE, result);
}

/* 2 / (1 + x) in Q2 for Q0 from 0 to 1, by three steps of Newton's method. */
static inline Words fixed_two_over_one_plus(Words x) {
    Words half = (x + FIXED_ONE + 1) >> 1;
    Words estimate = FIXED(48.0 / 17, 2) + fixed_multiply(half, FIXED(-32.0 / 17, 2));
    for (int step = 0; step < 3; step++)
        estimate += fixed_multiply(estimate, FIXED(1, 2) - fixed_multiply(half, estimate)) << 2;
    return estimate;
}

ALWAYS_INLINE Words fixed_one_over_one_plus(Words x) {
    return fixed_raise(fixed_two_over_one_plus(x), 1);
}

ALWAYS_INLINE Words negative_size(Words x) {
    return (Words)ints_negate_where((Ints)x > 0, (Ints)x);
}

/* From Q4 to Q0. */
ALWAYS_INLINE Words fixed_logistic(Words x) {
    Words upper = fixed_one_over_one_plus(fixed_exp(negative_size(x), 4));
    return words_select(x == 0, FIXED(0.5, 0), words_select((Ints)x > 0, upper, FIXED_ONE - upper));
}

/* From Q4 to Q0. Read as Q5, the same bits are 2x. */
ALWAYS_INLINE Words fixed_tanh(Words x) {
    Words decay = fixed_exp(negative_size(x), 5);
    Words size = fixed_raise(fixed_two_over_one_plus(decay) - FIXED(1, 2), 2);
    return (Words)(ints_negate_where((Ints)x < 0, (Ints)size) & (x != 0));
}

/* ln(r * 2^(1/4)) in Q6 for Q0 near 2^(-1/4), as a ratio of polynomials. */
ALWAYS_INLINE Words fixed_log_near_centre(Words r) {
    const Words centre = FIXED(1 / FOURTH_ROOT_2, 0);
    Words mean = (r + centre + 1) >> 1, gap = 2 * (r - centre), square = fixed_multiply(gap, gap);
    Words cubic = fixed_multiply(fixed_multiply(gap, square), FIXED(11.0 / 240 * FOURTH_ROOT_2, 0));
    Words above = fixed_multiply(gap, r) + cubic;
    Words bend = FIXED(2 / FOURTH_ROOT_2 - FOURTH_ROOT_2, 0) + gap +
                 fixed_multiply(FIXED(FOURTH_ROOT_2 / 20, 0), square);
    Words below = fixed_multiply(mean, bend) + fixed_multiply(FIXED(FOURTH_ROOT_2 / 4, 0), gap);
    return fixed_multiply(fixed_lower(above, 6), fixed_one_over_one_plus(below));
}

/* From Q12 to Q5, for x >= 1. It is r * 2^power, with r from sqrt(1/2) to 1 by one of two
 * scalings. */
ALWAYS_INLINE Words fixed_log(Words x) {
    const Words root_half = FIXED(ROOT_HALF, 0), quarter = FIXED(0.25, 6);
    Ints room = spare_bits(x), more_room = spare_bits(fixed_multiply(x, root_half));
    Words tilted = fixed_raise(fixed_multiply(x << (Words)room, root_half), 1);
    Words straight = fixed_shift_left(x, more_room);
    Ints power = ints_max((Ints)((Words)(11 - room) * FIXED(1, 6) + quarter),
                          (Ints)((Words)(12 - more_room) * FIXED(1, 6) - quarter));
    Words whole = fixed_multiply((Words)power, FIXED(0.69314718055994531, 0));
    Words r = (Words)ints_min((Ints)tilted, (Ints)straight);
    return fixed_raise(whole + fixed_log_near_centre(r), 1);
}

/* A TareMultiplier in each lane. */
typedef struct {
    Ints mantissa, exponent;
} Ratios;

/* 1 / x of whole numbers above 0. */
ALWAYS_INLINE Ratios fixed_reciprocal(Words x) {
    Ints room = spare_bits(x);
    return (Ratios){(Ints)fixed_one_over_one_plus(x << (Words)room << 1 & FIXED_ONE), room - 30};
}

/* 1 / sqrt(x) of whole numbers, by five steps of Newton's method in Q3. */
static inline Ratios fixed_inverse_root(Words x) {
    Ints pairs = (spare_bits(x) >> 1) - 1, zero = {0}; /* these bring x to 28 or 29 bits */
    Words scaled = x << (Words)(2 * ints_max(pairs, zero)) >> (Words)(2 * ints_max(-pairs, zero));
    Words half = fixed_lower(scaled >> 1, 1), root = FIXED(1, 3);
    for (int step = 0; step < 5; step++) {
        Words cube = fixed_raise(fixed_multiply(fixed_multiply(root, root), root), 6);
        root = fixed_raise(fixed_multiply(FIXED(1.5, 3), root) - fixed_multiply(half, cube), 3);
    }
    Ints exponent = pairs - 11, is_more = (Ints)x > 1;
    root = fixed_multiply(root, FIXED(ROOT_HALF, 0)) << (Words)ints_max(exponent, zero);
    return (Ratios){(Ints)words_select(is_more, root, FIXED_ONE),
                    ints_min(exponent, zero) & is_more};
}

#endif
