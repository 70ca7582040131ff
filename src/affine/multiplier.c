/* Fixed-point multipliers. Where the runtimes' 32-bit arithmetic wraps, this wraps too. */
#include "rounding.h"

static int32_t clamp(int32_t value, int32_t lowest, int32_t highest) {
    if (value < lowest) return lowest;
    return value > highest ? highest : value;
}

TareMultiplier tare_multiplier(double real) {
    if (real == 0 || __builtin_isnan(real)) return (TareMultiplier){0, 0};
    union {
        double real;
        uint64_t bits;
    } fraction = {real};
    const uint64_t exponent_bits = UINT64_C(0x7ff) << 52, bias_of_one_half = 1022;
    int32_t exponent = (int32_t)((fraction.bits & exponent_bits) >> 52) - (int32_t)bias_of_one_half;
    fraction.bits = (fraction.bits & ~exponent_bits) | (bias_of_one_half << 52);

    const int64_t one = INT64_C(1) << 31;
    int64_t mantissa = round_within(fraction.real * (double)one, TARE_ROUND_AWAY, -one, one);
    if (mantissa == one) {
        mantissa /= 2;
        exponent++;
    }
    if (exponent < -31) return (TareMultiplier){0, 0};
    return (TareMultiplier){(int32_t)mantissa, exponent};
}

/* value * factor / 2^shift, with ties upward. */
static int64_t scale_down(int64_t value, int32_t factor, int32_t shift) {
    uint64_t product = (uint64_t)value * (uint64_t)(int64_t)factor;
    return (int64_t)(product + (UINT64_C(1) << (shift - 1))) >> shift;
}

int32_t tare_multiply(int32_t value, TareMultiplier multiplier) {
    int32_t left = clamp(multiplier.exponent, 0, 31), right = -clamp(multiplier.exponent, -31, 0);
    int64_t high = scale_down((int32_t)((uint32_t)value << left), multiplier.mantissa, 31);
    if (high > INT32_MAX) high = INT32_MAX;
    if (right == 0) return (int32_t)high;
    return (int32_t)scale_down(high < 0 ? high - 1 : high, 1, right); /* ties away from zero */
}

int32_t tare_multiply_single(int32_t value, TareMultiplier multiplier) {
    if (multiplier.exponent > 30) multiplier = (TareMultiplier){INT32_MAX, 30};
    return (int32_t)scale_down(value, multiplier.mantissa,
                               31 - clamp(multiplier.exponent, -31, 30));
}

int32_t tare_multiply_wide(int64_t value, TareMultiplier multiplier) {
    int32_t reduced = clamp((int32_t)scale_down(multiplier.mantissa, 1, 16), INT16_MIN, INT16_MAX);
    return (int32_t)scale_down(value, reduced, 15 - clamp(multiplier.exponent, -31, 14));
}
