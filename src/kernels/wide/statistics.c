#include "kernels/wide/statistics.h"

#include <math.h>

#include "kernels/vector/integer.h"

/* Per-channel loops walk down this many rows at a time, which then stay in the first cache. */
enum { TILE_ROWS = 16, CHAINS = 4 };

#define FOR_EACH_TILE(first, end, rows)                                                            \
    for (size_t(first) = 0, (end); ((end) = MIN((first) + TILE_ROWS, rows)) > (first);             \
         (first) = (end))

static void widen_range(const float *values, size_t count, float *low, float *high) {
    Floats lows[CHAINS], highs[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++) {
        lows[chain] = floats_splat(*low);
        highs[chain] = floats_splat(*high);
    }
    size_t done = 0;
    for (; done + (size_t)CHAINS * LANES <= count; done += (size_t)CHAINS * LANES) {
#pragma GCC unroll 4
        for (size_t chain = 0; chain < CHAINS; chain++) {
            Floats vector = floats_load(values + done + chain * LANES);
            lows[chain] = floats_min(vector, lows[chain]);
            highs[chain] = floats_max(vector, highs[chain]);
        }
    }
    Floats lowest = floats_min(floats_min(lows[0], lows[1]), floats_min(lows[2], lows[3]));
    Floats highest = floats_max(floats_max(highs[0], highs[1]), floats_max(highs[2], highs[3]));
    float least = lowest[0], most = highest[0];
    for (int lane = 1; lane < LANES; lane++) {
        least = MIN(lowest[lane], least);
        most = MAX(highest[lane], most);
    }
    for (; done < count; done++) {
        least = MIN(values[done], least);
        most = MAX(values[done], most);
    }
    *low = least;
    *high = most;
}

/* Magnitudes order as their bits do, with NaN above infinity. */
static float peak(const float *values, size_t count) {
    Ints largest = {0};
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        largest = ints_max(largest, ints_load(values + done) & INT32_MAX);
    Ints rest = {0};
    memcpy(&rest, values + done, (count - done) * sizeof *values);
    largest = ints_max(largest, rest & INT32_MAX);
    for (int lane = 1; lane < LANES; lane++)
        largest[0] = MAX(largest[0], largest[lane]);
    return ((Floats)largest)[0];
}

static float sum_squares(const float *values, size_t count) {
    Floats sums = {0};
    size_t done = 0;
    for (; done + LANES <= count; done += LANES)
        sums += floats_load(values + done) * floats_load(values + done);
    float sum = 0;
    for (; done < count; done++)
        sum += values[done] * values[done];
    for (int lane = 0; lane < LANES; lane++)
        sum += sums[lane];
    return sum;
}

ALWAYS_INLINE void insert_ranked(Floats candidate, float *ranked, size_t stride) {
    for (size_t rank = 0; rank < TAIL_DEPTH; rank++) {
        Floats holder = floats_load(ranked + rank * stride);
        floats_store(ranked + rank * stride, floats_max(candidate, holder));
        candidate = floats_min(candidate, holder);
    }
}

static void rank_extremes(const float *values, size_t rows, size_t channels, float *highs,
                          float *lows, float *scratch) {
    size_t stride = channel_stride(channels);
    float *most = scratch, *least = scratch + stride;
    for (size_t c = 0; c < channels; c += LANES) {
        floats_store(most + c, floats_splat(-INFINITY));
        floats_store(least + c, floats_splat(INFINITY));
    }
    FOR_EACH_TILE(first, end, rows) {
        for (size_t c = 0; c < channels; c += LANES) {
            Floats high = floats_load(most + c), low = floats_load(least + c);
#pragma GCC unroll 4
            for (size_t row = first; row < end; row++) {
                Floats vector = floats_load(values + row * channels + c);
                high = floats_max(vector, high);
                low = floats_min(vector, low);
            }
            floats_store(most + c, high);
            floats_store(least + c, low);
        }
    }
    for (size_t c = 0; c < channels; c += LANES) {
        insert_ranked(floats_load(most + c), highs + c, stride);
        insert_ranked(-floats_load(least + c), lows + c, stride);
    }
}

ALWAYS_INLINE void accumulate(float *sums, Floats addend) {
    floats_store(sums, floats_load(sums) + addend);
}

static void add_gradient_sums(const float *values, const float *gradient, size_t rows,
                              size_t channels, const float *bounds, float *sums) {
    size_t stride = channel_stride(channels);
    FOR_EACH_TILE(first, end, rows) {
        for (size_t c = 0; c < channels; c += LANES) {
            Floats zero = {0}, all = zero, live = zero, sum = zero, squares = zero, above = zero,
                   below = zero;
            Floats high = floats_load(bounds + c), low = floats_load(bounds + stride + c);
            for (size_t row = first; row < end; row++) {
                Floats value = floats_load(values + row * channels + c);
                Floats slope = floats_load(gradient + row * channels + c);
                all += slope * slope;
                live += floats_select(value != zero, slope * slope, zero);
                sum += value;
                squares = floats_multiply_add(value, value, squares);
                above = floats_multiply_add(floats_max(value - high, zero), slope, above);
                below = floats_multiply_add(floats_max(low - value, zero), slope, below);
            }
            accumulate(sums + SUM_GRADIENT2 * stride + c, all);
            accumulate(sums + SUM_LIVE_GRADIENT2 * stride + c, live);
            accumulate(sums + SUM_VALUE * stride + c, sum);
            accumulate(sums + SUM_VALUE2 * stride + c, squares);
            accumulate(sums + SUM_HIGH_EFFECT * stride + c, above);
            accumulate(sums + SUM_LOW_EFFECT * stride + c, below);
        }
    }
}

static void add_channels(const float *values, size_t rows, size_t channels, float *sums) {
    FOR_EACH_TILE(first, end, rows) {
        for (size_t c = 0; c < channels; c += LANES) {
            Floats sum = {0};
            for (size_t row = first; row < end; row++)
                sum += floats_load(values + row * channels + c);
            accumulate(sums + c, sum);
        }
    }
}

static void add_channel_codes(const void *codes, TareCodes type, int32_t zero_point, size_t rows,
                              size_t channels, float *sums) {
    FOR_EACH_TILE(first, end, rows) {
        for (size_t c = 0; c < channels; c += LANES) {
            Ints sum = ints_splat(-zero_point * (int32_t)(end - first));
            for (size_t row = first; row < end; row++)
                sum += ints_load_codes(codes, row * channels + c, type);
            accumulate(sums + c, __builtin_convertvector(sum, Floats));
        }
    }
}

const StatisticsKernels KERNEL_TABLE(statistics_kernels) = {
    widen_range,       peak,         sum_squares,      rank_extremes,
    add_gradient_sums, add_channels, add_channel_codes};
