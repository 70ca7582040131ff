#include "kernels/wide/normalize_codes.h"

#include "kernels/vector/across.h"
#include "kernels/vector/map_loops.h"

/* So many weights of at most 2^19 have a sum that fits a lane, and all lanes together. */
enum { SUMMED_AT_ONCE = 2048 };

ALWAYS_INLINE int32_t highest_of(const void *codes, TareType type, size_t depth) {
    Ints highest = ints_splat(INT32_MIN);
    size_t at = 0;
    for (; at + LANES < depth; at += LANES)
        highest = ints_max(highest, ints_load_typed(codes, at, type));
    Ints last = ints_select(first_lanes(depth - at), ints_load_typed(codes, at, type), highest);
    return ints_highest(ints_max(highest, last));
}

static int32_t highest(const void *codes, TareType type, size_t depth) {
    return type == TARE_INT8 ? highest_of(codes, TARE_INT8, depth) : highest_of(codes, type, depth);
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

static uint64_t weigh_bytes(const uint8_t *codes, int32_t peak, const int32_t *by_distance,
                            size_t depth, int32_t *weights) {
#pragma GCC unroll 4
    for (size_t i = 0; i < depth; i++)
        weights[i] = by_distance[(uint8_t)(peak - codes[i])];
    return sum_weights(weights, depth, 12);
}

static uint64_t weigh_shorts(const int16_t *codes, int32_t peak, const CodeOutput *distance,
                             const int16_t *curve, size_t depth, int32_t *weights) {
    Multipliers by = multipliers_splat(distance->multiplier, distance->single_rounding);
    Ints low = ints_splat(INT16_MIN), high = ints_splat(INT16_MAX);
    for (size_t at = 0; at < depth; at += LANES) {
        Ints scaled = ints_multiply(ints_load_int16(codes + at) - peak, &by);
        Ints place = ints_clamp(ints_add_wrapping(scaled, high), low, high);
        ints_store(weights + at, ints_interpolate(curve, place));
    }
    return sum_weights(weights, depth, 0);
}

static int32_t energy(const void *codes, const CodeInput *input, size_t depth) {
    Ints sum = {0};
    for (size_t at = 0; at < depth; at += LANES) {
        Ints value = ints_load_typed(codes, at, input->type) - input->zero_point;
        sum = ints_add_wrapping(sum, (value * value) & first_lanes(depth - at));
    }
    return ints_total(sum);
}

const RowCodeKernels KERNEL_TABLE(row_code_kernels) = {highest, weigh_bytes, weigh_shorts, energy};
