/* Elementary functions in each lane, to a few units in the last place. NaN stays NaN.
 *
 * The polynomials are minimax fits of the relative error on the reduced range. */
#ifndef KERNELS_VECTOR_FUNCTIONS_H
#define KERNELS_VECTOR_FUNCTIONS_H

#include <math.h>

#include "base/numbers.h"
#include "kernels/vector/integer.h"

/* Coefficients go from the constant term up. */
#define FLOATS_POLYNOMIAL(x, ...)                                                                  \
    floats_horner(x, (const float[]){__VA_ARGS__}, COUNT_OF(((const float[]){__VA_ARGS__})))

ALWAYS_INLINE Floats floats_horner(Floats x, const float *coefficients, size_t count) {
    Floats sum = floats_splat(coefficients[count - 1]);
#pragma GCC unroll 8
    for (size_t power = count - 1; power > 0; power--)
        sum = floats_multiply_add(sum, x, floats_splat(coefficients[power - 1]));
    return sum;
}

ALWAYS_INLINE Floats floats_where(Ints holds, Floats vector) {
    return (Floats)(holds & (Ints)vector);
}

/* Adding this rounds a small number to an integer, and leaves it in the lowest bits. */
#define ROUNDING_BIAS 0x1.8p23F

/* ln 2 in two parts, the first so short that its multiples are exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F

/* e^x = 2^n * (1 + excess). The low bits of `exponent` are those of a float that is 2^n. */
typedef struct {
    Words exponent;
    Floats excess;
} Exponential;

ALWAYS_INLINE Exponential exponential_parts(Floats x) {
    Floats bias = floats_splat(ROUNDING_BIAS + 127);
    Floats biased = floats_multiply_add(x, floats_splat((float)M_LOG2E), bias), n = biased - bias;
    Floats rest = floats_multiply_add(n, floats_splat(-LN2_HIGH), x);
    rest = floats_multiply_add(n, floats_splat(-LN2_LOW), rest);
    Floats ratio = FLOATS_POLYNOMIAL(rest, 1, 0.499999982F, 0.166665435F, 0.0416672004F,
                                     0.00836654141F, 0.0013882526F);
    return (Exponential){(Words)biased, rest * ratio};
}

/* For x <= 0. The floor is where 2^n becomes 0. */
ALWAYS_INLINE Exponential decay_parts(Floats x, Floats *power) {
    Exponential parts = exponential_parts(floats_max(floats_splat(-88), x));
    *power = (Floats)(parts.exponent << 23);
    return parts;
}

/* e^x for x <= 0. */
ALWAYS_INLINE Floats floats_decay(Floats x) {
    Floats power, excess = decay_parts(x, &power).excess;
    return floats_multiply_add(power, excess, power);
}

/* e^x - 1 for x <= 0. */
ALWAYS_INLINE Floats floats_decay_minus_one(Floats x) {
    Floats power, excess = decay_parts(x, &power).excess;
    return floats_multiply_add(power, excess, power - 1);
}

ALWAYS_INLINE Floats floats_exp(Floats x) {
    Exponential parts = exponential_parts(floats_clamp(x, floats_splat(-104), floats_splat(89)));
    /* In two factors, since 2^n may be no normal float. */
    Words both = parts.exponent + 127, half = both >> 1;
    Floats first = (Floats)(half << 23), second = (Floats)((both - half) << 23);
    return floats_multiply_add(first, parts.excess, first) * second;
}

ALWAYS_INLINE Floats floats_log(Floats x) {
    Ints is_tiny = x < 0x1p-126F;
    Words bits = (Words)floats_select(is_tiny, x * 0x1p23F, x);
    Ints exponent = (Ints)(bits - (Words)floats_splat((float)M_SQRT1_2)) >> 23;
    Floats mantissa = (Floats)(bits - ((Words)exponent << 23));
    Floats n = floats_from_ints(exponent - (is_tiny & 23));
    /* ln m = 2 atanh((m - 1) / (m + 1)) */
    Floats ratio = (mantissa - 1) / (mantissa + 1);
    Floats series = FLOATS_POLYNOMIAL(ratio * ratio, 2, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
    Floats result = floats_multiply_add(n, floats_splat((float)M_LN2), ratio * series);
    Floats special = floats_select(x == 0, floats_splat(-INFINITY), floats_splat(NAN));
    return floats_select(x > 0, floats_select(x < INFINITY, result, x), special);
}

/* The bounds are where 2^n becomes 0 and infinity. */
ALWAYS_INLINE Floats floats_logistic(Floats x) {
    Exponential parts = exponential_parts(floats_clamp(-x, floats_splat(-88), floats_splat(89)));
    return 1 /
           floats_multiply_add((Floats)(parts.exponent << 23), parts.excess + 1, floats_splat(1));
}

/* A ratio of polynomials, fitted up to 9, that passes 1 soon after. */
ALWAYS_INLINE Floats floats_tanh(Floats x) {
    x = floats_clamp(x, floats_splat(-16), floats_splat(16));
    Floats square = x * x;
    Floats above = FLOATS_POLYNOMIAL(square, 1, 0.133839808F, 0.00349899673F, 2.06612725e-05F,
                                     1.34198341e-08F);
    Floats below =
        FLOATS_POLYNOMIAL(square, 1, 0.467173023F, 0.0258902089F, 0.000329103941F, 7.8047347e-07F);
    return floats_clamp(x * above / below, floats_splat(-1), floats_splat(1));
}

ALWAYS_INLINE Floats floats_hard_swish(Floats x) {
    Floats gate = floats_multiply_add(x, floats_splat(1.F / 6), floats_splat(0.5F));
    return x * floats_clamp(gate, floats_splat(0), floats_splat(1));
}

ALWAYS_INLINE Floats floats_leaky_relu(Floats x, Floats slope) {
    return floats_select(x >= 0, x, x * slope);
}

/* The share of a standard normal distribution that lies below x. */
ALWAYS_INLINE Floats floats_normal_share(Floats x) {
    Floats t = 1 / floats_multiply_add(floats_abs(x), floats_splat(0.25F), floats_splat(1));
    Floats ratio = FLOATS_POLYNOMIAL(t, 0.0995866912F, 0.101973847F, 0.0798050197F, 0.124408563F,
                                     -0.00936939133F, 0.0960149944F, 0.0347249167F, -0.02714482F);
    Floats tail = t * ratio * floats_decay(-0.5F * x * x);
    return floats_select(x > 0, 1 - tail, tail);
}

/* Where the reduction below stops being exact. */
#define SINE_REACH 8192.F

/* sin(x + pi * lead), where lead is 0 or 1/2, for x within SINE_REACH. */
ALWAYS_INLINE Floats floats_sine(Floats x, float lead) {
    static const float pi_parts[] = {0x1.92p1F, 0x1.fb4p-11F, 0x1.444p-23F, 0x1.68cp-38F};
    Floats biased = x * (float)M_1_PI + lead + ROUNDING_BIAS, turns = biased - ROUNDING_BIAS - lead;
#pragma GCC unroll 4
    for (size_t part = 0; part < COUNT_OF(pi_parts); part++)
        x = floats_multiply_add(turns, floats_splat(-pi_parts[part]), x);
    Floats ratio = FLOATS_POLYNOMIAL(x * x, 1, -0.166666595F, 0.00833306497F, -0.00019809503F,
                                     2.60554697e-06F);
    return floats_with_sign(x * ratio, (Floats)((Words)biased << 31));
}

#endif
