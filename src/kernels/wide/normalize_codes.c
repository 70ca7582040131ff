#include "kernels/wide/normalize_codes.h"

#include <math.h>

#include "kernels/vector/across.h"
#include "kernels/vector/fixed_point.h"
#include "kernels/vector/map_loops.h"
#include "kernels/wide/fixed.h"

enum {
    SUM_FRACTION_BITS = 19, /* sums of exponentials are Q12 */
    WEIGHT_SHIFT = 31 - SUM_FRACTION_BITS,
    REFERENCE_SUM_LIMIT = 512,
    SUMMED_AT_ONCE = 2048, /* so many weights of at most 2^19 have a sum that fits 31 bits */
    SHORT_ROW = 8,         /* vectors do not pay for fewer bytes */
};

static void tabulate_distances(CodeRows *rows) {
    Multipliers by = multipliers_splat(rows->input.multiplier, rows->output.single_rounding);
    rows->radius =
        MIN(fixed_input_radius(DISTANCE_BITS, rows->input.multiplier.exponent), DISTANCES - 1);
    for (int32_t first = 0; first < DISTANCES; first += LANES) {
        Ints distance = lane_numbers() + first, scaled = ints_multiply(-distance, &by);
        Ints weight = (Ints)fixed_exp((Words)scaled, DISTANCE_BITS);
        ints_store(rows->scaled + first, scaled);
        ints_store(rows->weights + first, weight & (distance <= rows->radius));
    }
}

ALWAYS_INLINE int32_t highest_of(const void *codes, size_t start, size_t depth, TareType type) {
    Ints highest = ints_splat(INT32_MIN);
    size_t at = 0;
    for (; at + LANES < depth; at += LANES)
        highest = ints_max(highest, ints_load_typed(codes, start + at, type));
    Ints last = ints_load_typed(codes, start + at, type);
    return ints_highest(ints_max(highest, ints_select(first_lanes(depth - at), last, highest)));
}

ALWAYS_INLINE uint8_t highest_byte(const uint8_t *codes, size_t depth, TareType type) {
    if (depth >= SHORT_ROW)
        return (uint8_t)(type == TARE_INT8 ? highest_of(codes, 0, depth, TARE_INT8)
                                           : highest_of(codes, 0, depth, TARE_UINT8));
    uint8_t flip = type == TARE_INT8 ? 0x80 : 0, highest = 0;
    for (size_t i = 0; i < depth; i++)
        highest = MAX(highest, (uint8_t)(codes[i] ^ flip));
    return highest ^ flip;
}

/* Each is rounded to `shift` fewer bits. */
ALWAYS_INLINE uint64_t sum_weights(const int32_t *weights, size_t depth, int shift) {
    uint64_t total = 0;
    for (size_t start = 0; start < depth; start += SUMMED_AT_ONCE) {
        Words sum = {0};
        for (size_t at = start; at < MIN(depth, start + SUMMED_AT_ONCE); at += LANES) {
            Words weight = (Words)(ints_load(weights + at) & first_lanes(depth - at));
            sum += (weight + (1U << shift >> 1)) >> shift;
        }
        total += (uint32_t)ints_total((Ints)sum);
    }
    return total;
}

/* The sums of several rows' weights. One that would overflow the runtimes' 31 bits is halved. */
typedef struct {
    uint32_t sums[LANES];
    int32_t halvings[LANES];
    uint8_t highest[LANES];
} Totals;

static void weigh_bytes(const CodeRows *rows, size_t count, const uint8_t *codes, int32_t *weights,
                        Totals *totals) {
    const size_t depth = rows->depth;
    *totals = (Totals){0};
    for (size_t row = 0; row < count; row++, codes += depth, weights += depth) {
        uint8_t highest = totals->highest[row] = highest_byte(codes, depth, rows->input.type);
        uint64_t sum = 0;
        if (depth < 4 * LANES) {
            for (size_t i = 0; i < depth; i++) {
                weights[i] = rows->weights[(uint8_t)(highest - codes[i])];
                sum += ((uint32_t)weights[i] + (1 << WEIGHT_SHIFT >> 1)) >> WEIGHT_SHIFT;
            }
        } else {
#pragma GCC unroll 4
            for (size_t i = 0; i < depth; i++)
                weights[i] = rows->weights[(uint8_t)(highest - codes[i])];
            sum = sum_weights(weights, depth, WEIGHT_SHIFT);
            for (; sum > INT32_MAX; sum /= 2)
                totals->halvings[row]++;
        }
        totals->sums[row] = (uint32_t)sum;
    }
}

/* Stores `value`, an expression in `row` and the element index `at`, for `count` rows. They are
 * written in order, so a vector may spill into the rows to come. */
#define STORE_ROWS(output, type, count, depth, value)                                              \
    for (size_t row = 0, end = (count) * (depth); row < (count); row++) {                          \
        for (size_t at = row * (depth); at < (row + 1) * (depth); at += LANES) {                   \
            Ints stored = (value);                                                                 \
            if (at + LANES <= end)                                                                 \
                ints_store_typed(output, at, type, stored, LANES);                                 \
            else                                                                                   \
                store_last_ints(output, at, type, stored, end - at);                               \
        }                                                                                          \
    }

static bool softmax_bytes(const CodeRows *rows, size_t count, const void *input, void *output,
                          void *scratch) {
    const size_t depth = rows->depth;
    const CodeOutput codes = rows->output;
    const int32_t *weights = scratch, bits = 8 * (int32_t)code_size(codes.type);
    Totals totals;
    weigh_bytes(rows, count, input, scratch, &totals);
    Words sums = (Words)ints_load(totals.sums);
    Ratios share = fixed_reciprocal(sums);
    Ints right = WEIGHT_SHIFT - bits + ints_load(totals.halvings) - share.exponent;
    int32_t mantissas[LANES], shifts[LANES];
    ints_store(mantissas, share.mantissa & (right < 32));
    ints_store(shifts, ints_clamp(right, ints_splat(1), ints_splat(31)));
    STORE_ROWS(output, codes.type, count, depth, __extension__({
                   Words part = fixed_multiply((Words)ints_load(weights + at),
                                               (Words)ints_splat(mantissas[row]));
                   (Ints)((((part >> (shifts[row] - 1)) + 1) >> 1) + (uint32_t)codes.low);
               }))
    return bits == 8 && any_lane(sums >> SUM_FRACTION_BITS >= REFERENCE_SUM_LIMIT);
}

static bool log_softmax(const CodeRows *rows, size_t count, const void *input, void *output,
                        void *scratch) {
    const size_t depth = rows->depth;
    const CodeOutput codes = rows->output;
    Totals totals;
    weigh_bytes(rows, count, input, scratch, &totals);
    Words logs = fixed_log((Words)ints_load(totals.sums)) +
                 (Words)ints_load(totals.halvings) * FIXED(M_LN2, 5);
    /* From this distance on, the result would leave Q5. */
    Multipliers undo = multipliers_splat(rows->undo, codes.single_rounding);
    Ints reach =
        ints_max(ints_multiply((Ints)logs | INT32_MIN, &undo), ints_splat(-rows->radius - 1));
    Multipliers by = multipliers_splat(rows->input.multiplier, codes.single_rounding);
    const int32_t flip = rows->input.type == TARE_INT8 ? 0x80 : 0;
    STORE_ROWS(output, codes.type, count, depth, __extension__({
                   Ints below = (ints_load_uint8((const uint8_t *)input + at) ^ flip) -
                                (totals.highest[row] ^ flip);
                   Ints steps = (Ints)fixed_lower((Words)ints_multiply(below, &by) - logs[row], 22);
                   ints_select(below > reach[row], steps + codes.high, ints_splat(codes.low));
               }))
    return false;
}

static uint64_t weigh_shorts(const CodeRows *rows, const int16_t *codes, int32_t *weights) {
    const size_t depth = rows->depth;
    Multipliers by = multipliers_splat(rows->input.multiplier, rows->output.single_rounding);
    Ints low = ints_splat(INT16_MIN), high = ints_splat(INT16_MAX);
    int32_t highest = highest_of(codes, 0, depth, TARE_INT16);
    for (size_t at = 0; at < depth; at += LANES) {
        Ints scaled = ints_multiply(ints_load_int16(codes + at) - highest, &by);
        Ints place = ints_clamp(ints_add_wrapping(scaled, high), low, high);
        ints_store(weights + at, ints_interpolate(rows->exp_curve, place));
    }
    return sum_weights(weights, depth, 0);
}

static bool softmax_shorts(const CodeRows *rows, size_t count, const void *input, void *output,
                           void *scratch) {
    const size_t depth = rows->depth;
    int32_t *weights = scratch, bits[LANES] = {0}, places[LANES] = {0}, reciprocals[LANES];
    for (size_t row = 0; row < count; row++) {
        /* The sum is (1 + x) * 2^bits, and the curve has 1 / (1 + x) for x from 0 to 1. */
        uint64_t sum =
            weigh_shorts(rows, (const int16_t *)input + row * depth, weights + row * depth);
        int zeros = __builtin_clzll(sum | 2);
        int32_t place = (int32_t)(((sum << zeros >> 46) + 1) >> 1) - (3 << 15);
        places[row] = CLAMP(place, INT16_MIN, INT16_MAX);
        bits[row] = MIN(63 - zeros, 31);
    }
    ints_store(reciprocals, ints_interpolate(rows->reciprocal_curve, ints_load(places)));
    STORE_ROWS(
        output, TARE_INT16, count, depth,
        (Ints)(((Words)ints_load(weights + at) * (uint32_t)reciprocals[row] >> (bits[row] - 1)) +
               1) >>
            1)
    return false;
}

static bool l2(const CodeRows *rows, size_t count, const void *input, void *output, void *scratch) {
    (void)scratch;
    const size_t depth = rows->depth;
    const CodeInput from = rows->input;
    const CodeOutput codes = rows->output;
    int32_t energies[LANES] = {0};
    for (size_t row = 0; row < count; row++) {
        Ints sum = {0};
        for (size_t at = 0; at < depth; at += LANES) {
            Ints value = ints_load_typed(input, row * depth + at, from.type) - from.zero_point;
            sum = ints_add_wrapping(sum, (value * value) & first_lanes(depth - at));
        }
        energies[row] = ints_total(sum);
    }
    /* The output has 7 fraction bits. For uint8 they come before the rounding. */
    Ratios share = fixed_inverse_root((Words)ints_load(energies));
    const int early = from.type == TARE_UINT8 ? 7 : 0;
    STORE_ROWS(output, codes.type, count, depth, __extension__({
                   TareMultiplier own = {share.mantissa[row], share.exponent[row] + 7 - early};
                   Multipliers by = multipliers_splat(own, codes.single_rounding);
                   Ints value = ints_load_typed(input, at, from.type) - from.zero_point;
                   ints_multiply(value * (1 << early), &by) + codes.zero_point;
               }))
    return false;
}

/* The functions above take a row for each lane at most. */
#define IN_BATCHES(function)                                                                       \
    static bool function##_in_batches(const CodeRows *rows, size_t count, const void *input,       \
                                      void *output, void *scratch) {                               \
        bool is_past_limit = false;                                                                \
        for (size_t first = 0; first < count; first += LANES) {                                    \
            size_t at = first * rows->depth;                                                       \
            is_past_limit |=                                                                       \
                function(rows, MIN(count - first, LANES),                                          \
                         (const char *)input + at * code_size(rows->input.type),                   \
                         (char *)output + at * code_size(rows->output.type), scratch);             \
        }                                                                                          \
        return is_past_limit;                                                                      \
    }
IN_BATCHES(softmax_bytes)
IN_BATCHES(softmax_shorts)
IN_BATCHES(log_softmax)
IN_BATCHES(l2)

const CodeRowKernels KERNEL_TABLE(code_row_kernels) = {tabulate_distances, softmax_bytes_in_batches,
                                                       softmax_shorts_in_batches,
                                                       log_softmax_in_batches, l2_in_batches};
