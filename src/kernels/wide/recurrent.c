#include "kernels/wide/recurrent.h"

#include "base/numbers.h"
#include "kernels/vector/integer.h"

ALWAYS_INLINE void add_column_sums(const GateWeights *weights, size_t at, Words sum,
                                   int16_t *sums) {
    if (at >= weights->columns) return;
    Multipliers by = multipliers_from(ints_load(weights->mantissas + at),
                                      ints_load(weights->exponents + at), weights->single_rounding);
    Ints term = ints_multiply((Ints)sum, &by);
    term = ints_clamp(term, ints_splat(INT16_MIN), ints_splat(INT16_MAX));
    ints_store_codes(sums, at, TARE_CODES_INT16, term + ints_load_int16(sums + at),
                     MIN(weights->columns - at, LANES));
}

static void project(const GateWeights *weights, const int8_t *input, int16_t *sums) {
    for (size_t at = 0; at < weights->columns; at += 2 * LANES) {
        Words left = (Words)ints_load(weights->biases + at);
        Words right = (Words)ints_load(weights->biases + at + LANES);
        const int8_t *row = weights->weights + at;
        for (size_t i = 0; i < weights->inputs; i++, row += weights->stride) {
            Ints value = ints_splat(input[i] - weights->zero_point);
            left += (Words)(value * ints_load_int8(row));
            right += (Words)(value * ints_load_int8(row + LANES));
        }
        add_column_sums(weights, at, left, sums);
        add_column_sums(weights, at + LANES, right, sums);
    }
}

static void gate(const Gating *gating, const int16_t *a, const int16_t *b, void *output,
                 size_t count) {
    Multipliers by = multipliers_splat(gating->multiplier, gating->single_rounding);
    for (size_t at = 0; at < count; at += LANES) {
        Ints product = ints_multiply(ints_load_int16(a + at) * ints_load_int16(b + at), &by);
        ints_store_codes(output, at, gating->type,
                         ints_add_wrapping(product, ints_splat(gating->zero_point)),
                         MIN(count - at, LANES));
    }
}

static void add(const int16_t *terms, int16_t low, int16_t high, int16_t *sums, size_t count) {
    for (size_t at = 0; at < count; at += LANES) {
        Ints sum = ints_load_int16(terms + at) + ints_load_int16(sums + at);
        ints_store_codes(sums, at, TARE_CODES_INT16,
                         ints_clamp(sum, ints_splat(low), ints_splat(high)),
                         MIN(count - at, LANES));
    }
}

const RecurrentKernels KERNEL_TABLE(recurrent_kernels) = {project, gate, add};
