#include "ops/math/fixed_point.h"

#include "base/numbers.h"

/* Q0 cannot hold 1, so the nearest value stands for it. */
#define ONE INT32_MAX
#define CONSTANT(real, integer_bits)                                                               \
    ((int32_t)((real) * (double)(1U << (31 - (integer_bits))) + ((real) < 0 ? -0.5 : 0.5)))
#define ROOT_HALF 0.70710678118654752
#define FOURTH_ROOT_2 1.18920711500272107

static int32_t saturate(int64_t value) {
    return (int32_t)CLAMP(value, INT32_MIN, INT32_MAX);
}

static int32_t add(int32_t a, int32_t b) {
    return (int32_t)((uint32_t)a + (uint32_t)b);
}

int32_t fixed_multiply(int32_t a, int32_t b) {
    return saturate(((int64_t)a * b + (1 << 30)) >> 31);
}

int32_t fixed_shift(int32_t value, int shift) {
    if (shift >= 0) return saturate(value * (INT64_C(1) << MIN(shift, 31)));
    int right = MIN(-shift, 33);
    return (int32_t)((value + (INT64_C(1) << (right - 1)) - (value < 0)) >> right);
}

/* Ties go away from zero. */
static int32_t half_sum(int32_t a, int32_t b) {
    int64_t sum = (int64_t)a + b;
    return (int32_t)((sum + (sum < 0 ? -1 : 1)) / 2);
}

/* Four terms of the series around -1/8, for Q0 from -1/4 up to 0. */
static int32_t exp_near_zero(int32_t x) {
    const int32_t at_centre = CONSTANT(0.88249690258459540, 0);
    int32_t first = x + CONSTANT(0.125, 0), second = fixed_multiply(first, first);
    int32_t third = fixed_multiply(second, first), fourth = fixed_multiply(second, second);
    int32_t tail = fixed_multiply(fixed_shift(fourth, -2) + third, CONSTANT(1.0 / 3, 0));
    return add(at_centre, fixed_multiply(at_centre, first + fixed_shift(tail + second, -1)));
}

int32_t fixed_exp(int32_t x, int integer_bits) {
    /* e^-1/4, e^-1/2 and so on to e^-16: a factor for each bit of the whole quarters. */
    static const int32_t factors[] = {
        CONSTANT(0.77880078307140487, 0),  CONSTANT(0.60653065971263342, 0),
        CONSTANT(0.36787944117144232, 0),  CONSTANT(0.13533528323661270, 0),
        CONSTANT(0.01831563888873418, 0),  CONSTANT(0.00033546262790251, 0),
        CONSTANT(1.1253517471925911e-7, 0)};
    if (!x) return ONE;
    int quarter_bit = 29 - integer_bits;
    int32_t quarter = 1 << quarter_bit, rest = (x & (quarter - 1)) - quarter;
    int32_t result = exp_near_zero(fixed_shift(rest, integer_bits));
    uint32_t quarters = ((uint32_t)rest - (uint32_t)x) >> quarter_bit;
    for (int bit = 0; bit < integer_bits + 2; bit++)
        if (quarters >> bit & 1) result = fixed_multiply(result, factors[bit]);
    return result;
}

/* 2 / (1 + x) in Q2 for Q0 from 0 to 1, by three steps of Newton's method. */
static int32_t two_over_one_plus(int32_t x) {
    int32_t half = half_sum(x, ONE);
    int32_t estimate = CONSTANT(48.0 / 17, 2) + fixed_multiply(half, CONSTANT(-32.0 / 17, 2));
    for (int step = 0; step < 3; step++) {
        int32_t shortfall = CONSTANT(1, 2) - fixed_multiply(half, estimate);
        estimate = add(estimate, fixed_shift(fixed_multiply(estimate, shortfall), 2));
    }
    return estimate;
}

static int32_t one_over_one_plus(int32_t x) {
    return fixed_shift(two_over_one_plus(x), 1);
}

int32_t fixed_logistic(int32_t x) {
    if (!x) return CONSTANT(0.5, 0);
    int32_t upper = one_over_one_plus(fixed_exp(x < 0 ? x : -x, 4));
    return x > 0 ? upper : ONE - upper;
}

int32_t fixed_tanh(int32_t x) {
    if (!x) return 0;
    int32_t decay = fixed_exp(x < 0 ? x : -x, 5); /* read as Q5, the same bits are 2x */
    int32_t size = fixed_shift(two_over_one_plus(decay) - CONSTANT(1, 2), 2);
    return x > 0 ? size : -size;
}

/* ln(r * 2^(1/4)) in Q6 for Q0 near 2^(-1/4), as a ratio of polynomials. */
static int32_t log_near_centre(int32_t r) {
    const int32_t centre = CONSTANT(1 / FOURTH_ROOT_2, 0);
    int32_t mean = half_sum(r, centre), gap = 2 * (r - centre), square = fixed_multiply(gap, gap);
    int32_t cubic =
        fixed_multiply(fixed_multiply(gap, square), CONSTANT(11.0 / 240 * FOURTH_ROOT_2, 0));
    int32_t above = fixed_multiply(gap, r) + cubic;
    int32_t bend = CONSTANT(2 / FOURTH_ROOT_2 - FOURTH_ROOT_2, 0) + gap +
                   fixed_multiply(CONSTANT(FOURTH_ROOT_2 / 20, 0), square);
    int32_t below =
        fixed_multiply(mean, bend) + fixed_multiply(CONSTANT(FOURTH_ROOT_2 / 4, 0), gap);
    return fixed_multiply(fixed_shift(above, -6), one_over_one_plus(below));
}

/* x is r * 2^power, with r from sqrt(1/2) to 1 by one of two scalings. */
int32_t fixed_log(int32_t x) {
    const int32_t root_half = CONSTANT(ROOT_HALF, 0), quarter = CONSTANT(0.25, 6);
    int room = __builtin_clrsb(x), lesser_room = __builtin_clrsb(fixed_multiply(x, root_half));
    int32_t tilted = fixed_shift(fixed_multiply(fixed_shift(x, room), root_half), 1);
    int32_t straight = fixed_shift(x, lesser_room);
    int32_t power =
        MAX((11 - room) * CONSTANT(1, 6) + quarter, (12 - lesser_room) * CONSTANT(1, 6) - quarter);
    int32_t whole = fixed_multiply(power, CONSTANT(0.69314718055994531, 0));
    return fixed_shift(whole + log_near_centre(MIN(tilted, straight)), 1);
}

TareMultiplier fixed_reciprocal(uint64_t x) {
    int zeros = __builtin_clzll(x);
    int32_t fraction = (int32_t)(x << zeros >> 32 & INT32_MAX);
    return (TareMultiplier){one_over_one_plus(fraction), zeros - 63};
}

TareMultiplier fixed_inverse_root(int32_t x) {
    if (x <= 1) return (TareMultiplier){ONE, 0};
    int right = 11;
    for (; x >= 1 << 29; x /= 4)
        right++;
    for (; x < 1 << 27; x *= 4)
        right--;
    /* Five steps of Newton's method in Q3. */
    int32_t half = fixed_shift(x >> 1, -1), root = CONSTANT(1, 3);
    for (int step = 0; step < 5; step++) {
        int32_t cube = fixed_shift(fixed_multiply(fixed_multiply(root, root), root), 6);
        root = fixed_shift(fixed_multiply(CONSTANT(1.5, 3), root) - fixed_multiply(half, cube), 3);
    }
    root = fixed_multiply(root, CONSTANT(ROOT_HALF, 0));
    return (TareMultiplier){fixed_shift(root, MAX(-right, 0)), -MAX(right, 0)};
}

int32_t fixed_input_radius(int integer_bits, int exponent) {
    int32_t largest = ((1 << integer_bits) - 1) << (31 - integer_bits);
    return largest >> CLAMP(exponent, 0, 31);
}
