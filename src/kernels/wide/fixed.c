#include "kernels/wide/fixed.h"

#include "kernels/vector/code_loops.h"
#include "kernels/vector/fixed_point.h"

/* Past the radius, Q4 overflows and the function has long been flat. */
#define BYTE_SIGMOID_KERNEL(name, function, shift)                                                 \
    MAP_KERNEL(name) {                                                                             \
        CODE_OPERANDS(1);                                                                          \
        TareMultiplier to_q4 = arithmetic.inputs[0].multiplier;                                    \
        int32_t radius = fixed_input_radius(4, to_q4.exponent);                                    \
        to_q4.exponent = MIN(to_q4.exponent, 30);                                                  \
        Multipliers by = multipliers_splat(to_q4, arithmetic.output.single_rounding);              \
        STORE_CODES(__extension__({                                                                \
            Ints value = CENTRED(0);                                                               \
            Ints steps = (Ints)fixed_lower(function((Words)ints_multiply(value, &by)), shift);     \
            Ints code = ints_select(value >= radius, finish.high, place(steps, &finish));          \
            ints_select(value <= -radius, finish.low, code);                                       \
        }))                                                                                        \
    }
BYTE_SIGMOID_KERNEL(logistic_8, fixed_logistic, 23)
BYTE_SIGMOID_KERNEL(tanh_8, fixed_tanh, 24)

/* LiteRT rounds this one toward zero. */
MAP_KERNEL(square_root) {
    const QuantizedRoot root = *(const QuantizedRoot *)settings;
    const void *from = inputs[0];
    STORE_INTS(output, root.output.type, count, __extension__({
                   Ints value = ints_load_typed(from, at, root.input.type) - root.input.zero_point;
                   Floats real = floats_sqrt(floats_from_ints(value) * root.input_scale);
                   Floats steps = floats_min(real / root.output_scale, floats_splat(0x1p17F));
                   ints_from_floats(steps) + root.output.zero_point;
               }))
}

ALWAYS_INLINE Ints multiply_16(Ints value, TareMultiplier multiplier) {
    int32_t mantissa = MIN(((multiplier.mantissa >> 15) + 1) >> 1, INT16_MAX);
    return (value * mantissa + (1 << 14)) >> 15;
}

/* value * 2^shift, saturated to 16 bits or rounded. */
ALWAYS_INLINE Ints shift_16(Ints value, int shift) {
    if (shift < 0) return ints_shift_rounding(value, ints_splat(-shift));
    return ints_clamp(value * (1 << MIN(shift, 15)), ints_splat(INT16_MIN), ints_splat(INT16_MAX));
}

/* The input at the output's scale, times a gate that is x / 3 moved into [0, 1]. */
ALWAYS_INLINE Ints hard_swish_of(Ints value, TareMultiplier to_gate, TareMultiplier to_output) {
    Ints fine = value * 128, gate = shift_16(fine, MAX(to_gate.exponent - 1, 0));
    gate = (shift_16(multiply_16(gate, to_gate), MIN(to_gate.exponent, 1)) + (1 << 15)) >> 1;
    return shift_16(gate * multiply_16(fine, to_output) / (1 << 15), to_output.exponent);
}

MAP_KERNEL(hard_swish) {
    CODE_OPERANDS(1);
    STORE_CODES(place(
        hard_swish_of(CENTRED(0), arithmetic.inputs[0].multiplier, arithmetic.output.multiplier),
        &finish))
}

MAP_KERNEL(inverse_root) {
    enum { FRACTION_BITS = 20 };
    CODE_OPERANDS(1);
    bool single = arithmetic.output.single_rounding;
    TareMultiplier rest = arithmetic.output.multiplier;
    rest.exponent = MAX(rest.exponent - FRACTION_BITS, -31);
    Multipliers to_output = multipliers_splat(rest, single);
    STORE_CODES(__extension__({
        Ints value = CENTRED(0);
        Ratios root = fixed_inverse_root((Words)value);
        Multipliers by = multipliers_from(root.mantissa, root.exponent + FRACTION_BITS, single);
        Ints steps = ints_multiply(ints_multiply(ints_splat(1), &by), &to_output);
        ints_select(value > 0, place(steps, &finish), finish.high);
    }))
}

/* The dividend, shifted as far up as it goes, times the divisor's reciprocal. */
ALWAYS_INLINE Ints quotient_of(Ints dividend, Ints divisor, const CodeOutput *output) {
    dividend = ints_negate_where(divisor < 0, dividend);
    Ratios reciprocal = fixed_reciprocal((Words)ints_negate_where(divisor < 0, divisor));
    Ints room = spare_bits((Words)dividend), zero = {0};
    Words quotient = fixed_multiply((Words)dividend << (Words)room, (Words)reciprocal.mantissa);
    Ints mantissa = ints_splat(output->multiplier.mantissa);
    Ints exponent = output->multiplier.exponent + reciprocal.exponent - room;
    Multipliers by = multipliers_from(mantissa, ints_clamp(exponent, ints_splat(-31), zero),
                                      output->single_rounding);
    Ints steps = ints_multiply((Ints)quotient, &by);

    /* A quotient well under one step makes the runtimes shift by 32 or more. This is what they then
     * give on x86, so that a comparison with the float model shows the damage. */
    Ints scaled = (Ints)fixed_multiply(quotient, (Words)mantissa);
    Ints stray = output->single_rounding ? zero : (scaled >> (-exponent & 31)) - (scaled >= 0);
    steps = ints_select(exponent < -31, stray, steps);

    /* Where the runtimes have no result, this gives the end of the range. */
    Ints is_endless = (divisor == 0) | (exponent > 0);
    return ints_select(is_endless, ints_clamp(dividend, zero - 1, zero + 1) * UINT16_MAX, steps);
}

MAP_KERNEL(divide) {
    CODE_OPERANDS(2);
    STORE_CODES(place(quotient_of(CENTRED(0), CENTRED(1), &arithmetic.output), &finish))
}

const FixedKernels KERNEL_TABLE(fixed_kernels) = {logistic_8,   tanh_8,      hard_swish,
                                                  inverse_root, square_root, divide};
