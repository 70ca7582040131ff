/* The arithmetic of kernels/wide/codes.h on one vector, for kernels that fuse it. */
#ifndef KERNELS_VECTOR_ARITHMETIC_H
#define KERNELS_VECTOR_ARITHMETIC_H

#include "kernels/vector/integer.h"
#include "kernels/wide/codes.h"

/* The type is a code, bool or int32. */
ALWAYS_INLINE Ints ints_load_typed(const void *values, size_t index, TareType type) {
    if (type == TARE_INT8) return ints_load_codes(values, index, TARE_CODES_INT8);
    if (type == TARE_INT16) return ints_load_codes(values, index, TARE_CODES_INT16);
    if (type == TARE_INT32) return ints_load((const int32_t *)values + index);
    return ints_load_codes(values, index, TARE_CODES_UINT8);
}

ALWAYS_INLINE void ints_store_typed(void *values, size_t index, TareType type, Ints vector,
                                    size_t count) {
    if (type == TARE_INT8)
        ints_store_codes(values, index, TARE_CODES_INT8, vector, count);
    else if (type == TARE_INT16)
        ints_store_codes(values, index, TARE_CODES_INT16, vector, count);
    else if (type == TARE_INT32)
        octets_store_part((int32_t *)values + index, (Octets)vector, count * sizeof(int32_t));
    else
        ints_store_codes(values, index, TARE_CODES_UINT8, vector, count);
}

ALWAYS_INLINE Ints ints_subtract_wrapping(Ints a, Ints b) {
    return (Ints)((Words)a - (Words)b);
}

ALWAYS_INLINE Ints ints_multiply_wrapping(Ints a, Ints b) {
    return (Ints)((Words)a * (Words)b);
}

/* Negates the lanes where a comparison held. */
ALWAYS_INLINE Ints ints_negate_where(Ints holds, Ints vector) {
    return ints_subtract_wrapping(vector ^ holds, holds);
}

/* A multiplier from 0 up to 1, which both roundings apply in fewer steps than ints_multiply takes,
 * to values below 2^30. */
typedef struct {
    Ints mantissa, nudge, half, right;
    Ints tie_mask; /* set where ties go away from zero */
} Fractions;

ALWAYS_INLINE Fractions fractions_splat(TareMultiplier multiplier, bool single_rounding) {
    int32_t right = -multiplier.exponent;
    return (Fractions){.mantissa = ints_splat(multiplier.mantissa),
                       .nudge = ints_splat(single_rounding && right ? 0 : 1 << 30),
                       .half = ints_splat((int32_t)(1U << right >> 1)),
                       .right = ints_splat(right),
                       .tie_mask = ints_splat(single_rounding || !right ? 0 : -1)};
}

ALWAYS_INLINE Ints ints_multiply_fraction(Ints value, const Fractions *by) {
    Ints high = ints_multiply_high(value, by->mantissa, by->nudge);
    return ints_add_wrapping(high, by->half + ((value & by->tie_mask) >> 31)) >> by->right;
}

/* The inputs of ADD, SUB, SQUARED_DIFFERENCE or a comparison, brought to one scale. */
typedef struct {
    Ints zero_point, headroom;
    Fractions fraction;
} Alignment;

ALWAYS_INLINE Alignment alignment_of(const CodeArithmetic *arithmetic, size_t slot) {
    const CodeInput *input = &arithmetic->inputs[slot];
    return (Alignment){ints_splat(input->zero_point), ints_splat(arithmetic->headroom),
                       fractions_splat(input->multiplier, arithmetic->output.single_rounding)};
}

ALWAYS_INLINE Ints align_codes(Ints codes, const Alignment *to) {
    return ints_multiply_fraction((Ints)((Words)(codes - to->zero_point) << (Words)to->headroom),
                                  &to->fraction);
}

/* An ADD or SUB, taken apart outside a loop. Its results are codes, not yet clamped. */
typedef struct {
    Alignment inputs[2];
    Ints subtracts, zero_point;
    Fractions output;
} Addition;

ALWAYS_INLINE Addition addition_of(const CodeArithmetic *arithmetic) {
    const CodeOutput *output = &arithmetic->output;
    return (Addition){{alignment_of(arithmetic, 0), alignment_of(arithmetic, 1)},
                      ints_splat(-arithmetic->subtracts),
                      ints_splat(output->zero_point),
                      fractions_splat(output->multiplier, output->single_rounding)};
}

ALWAYS_INLINE Ints add_codes(Ints a, Ints b, const Addition *addition) {
    Ints right = ints_negate_where(addition->subtracts, align_codes(b, &addition->inputs[1]));
    Ints sum = ints_add_wrapping(align_codes(a, &addition->inputs[0]), right);
    return ints_add_wrapping(ints_multiply_fraction(sum, &addition->output), addition->zero_point);
}

/* The same once clamped, and much faster, for arithmetic that has a linear form. */
ALWAYS_INLINE Ints add_codes_linearly(Ints a, Ints b, LinearForm form) {
    Words sum = (Words)a * (uint32_t)form.factors[0] + (Words)b * (uint32_t)form.factors[1];
    return (Ints)(sum + (uint32_t)form.bias) >> ints_splat(form.shift);
}

/* Ties go away from zero. The quotient is that of a mean of codes, so a float comes within 1. */
ALWAYS_INLINE Ints ints_divide_rounding(Ints sum, int32_t terms) {
    Ints size = (Ints)((Words)ints_negate_where(sum < 0, sum) + (uint32_t)terms / 2) & INT32_MAX;
    Floats estimate = floats_from_ints(size) * (1 / (float)terms);
    Ints quotient = ints_from_floats(floats_min(estimate, floats_splat(0x1p17F)));
    Ints rest = ints_subtract_wrapping(size, ints_multiply_wrapping(quotient, ints_splat(terms)));
    return ints_negate_where(sum < 0, quotient - (rest >= terms) + (rest < 0));
}

/* Each lane's 16-bit entry, with the next entry in the upper half. */
ALWAYS_INLINE Words gather_pairs(const void *entries, Ints indices) {
    Words pairs = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        uint32_t pair;
        memcpy(&pair, (const uint16_t *)entries + indices[lane], sizeof pair);
        pairs[lane] = pair;
    }
    return pairs;
}

/* Interpolates int16 codes in a table of CURVE_POINTS. The slope wraps, as in the runtimes. */
ALWAYS_INLINE Ints ints_interpolate(const int16_t *curve, Ints codes) {
    Words pairs = gather_pairs(curve, (codes >> 7) + 256);
    Ints base = (Ints)(pairs << 16) >> 16, slope = (Ints)(pairs - (pairs << 16)) >> 16;
    return (Ints)((Words)(base + ((slope * (codes & 127) + 64) >> 7)) << 16) >> 16;
}

#endif
