#include "kernels/wide/pool.h"

#include <float.h>

#include "kernels/vector/functions.h"
#include "kernels/vector/map_loops.h"

/* Visits a window, with `tap` as each pixel's offset in elements. */
#define FOR_EACH_TAP(run)                                                                          \
    _Pragma("GCC unroll 3") for (size_t row = 0; row < (run)->rows; row++)                         \
        _Pragma("GCC unroll 3") for (size_t column = 0, tap = row * (run)->row_stride;             \
                                     column < (run)->columns; column++, tap += (run)->channels)

/* Visits a run's vectors of `width` channels, with `from` and `to` as offsets in elements. */
#define FOR_EACH_VECTOR(run, width)                                                                \
    for (size_t pixel = 0; pixel < (run)->pixels; pixel++)                                         \
        for (size_t from = pixel * (run)->pixel_stride, to = pixel * (run)->channels,              \
                    end = to + (run)->channels;                                                    \
             to < end; from += (width), to += (width))

/* Outputs are written in order, so a vector may spill into pixels that are still to come. */
ALWAYS_INLINE size_t room_at(const PoolRun *run, size_t to) {
    return run->pixels * run->channels + run->spare - to;
}

ALWAYS_INLINE Floats pool_floats(const PoolRun *run, const float *window, Pooling pooling) {
    Floats result = floats_splat(pooling == POOLING_MAX ? -FLT_MAX : 0);
    FOR_EACH_TAP(run) {
        Floats value = floats_load(window + tap);
        if (pooling == POOLING_MAX) result = floats_max(value, result);
        if (pooling == POOLING_AVERAGE) result += value;
        if (pooling == POOLING_L2) result += value * value;
    }
    if (pooling != POOLING_MAX) result /= (float)(run->rows * run->columns);
    if (pooling == POOLING_L2) result = floats_sqrt(result);
    return floats_clamp(result, floats_splat(run->low), floats_splat(run->high));
}

ALWAYS_INLINE void run_floats(PoolRun run, const float *input, float *output, Pooling pooling) {
    FOR_EACH_VECTOR(&run, LANES) {
        Floats result = pool_floats(&run, input + from, pooling);
        if (room_at(&run, to) >= LANES)
            floats_store(output + to, result);
        else
            floats_store_part(output + to, result, end - to < LANES ? end - to : LANES);
    }
}

ALWAYS_INLINE void run_code_maxima(PoolRun run, const uint8_t *input, uint8_t *output,
                                   TareType type) {
    size_t size = code_size(type), width = VECTOR_BYTES / size;
    Octets low = codes_splat((int32_t)run.low, type), high = codes_splat((int32_t)run.high, type);
    FOR_EACH_VECTOR(&run, width) {
        Octets result = low;
        FOR_EACH_TAP(&run) {
            result = codes_max(result, octets_load(input + (from + tap) * size), type);
        }
        result = codes_min(result, high, type);
        if (room_at(&run, to) >= width)
            octets_store(output + to * size, result);
        else
            octets_store_part(output + to * size, result, (end - to) * size);
    }
}

ALWAYS_INLINE void run_code_averages(PoolRun run, const void *input, void *output, TareType type) {
    Ints low = ints_splat((int32_t)run.low), high = ints_splat((int32_t)run.high);
    FOR_EACH_VECTOR(&run, LANES) {
        Ints sum = {0};
        FOR_EACH_TAP(&run) {
            sum = ints_add_wrapping(sum, ints_load_typed(input, from + tap, type));
        }
        Ints mean =
            ints_clamp(ints_divide_rounding(sum, (int32_t)(run.rows * run.columns)), low, high);
        if (room_at(&run, to) >= LANES)
            ints_store_typed(output, to, type, mean, LANES);
        else
            store_last_ints(output, to, type, mean, end - to);
    }
}

ALWAYS_INLINE PoolRun with_window(PoolRun run, size_t side) {
    run.rows = run.columns = side;
    return run;
}

/* The usual windows, as constants for the compiler. */
#define BY_WINDOW(function, variant)                                                               \
    if (run->rows == 2 && run->columns == 2)                                                       \
        function(with_window(*run, 2), input, output, variant);                                    \
    else if (run->rows == 3 && run->columns == 3)                                                  \
        function(with_window(*run, 3), input, output, variant);                                    \
    else                                                                                           \
        function(*run, input, output, variant)

static void max_floats(const PoolRun *run, const void *input, void *output) {
    BY_WINDOW(run_floats, POOLING_MAX);
}

static void average_floats(const PoolRun *run, const void *input, void *output) {
    BY_WINDOW(run_floats, POOLING_AVERAGE);
}

static void l2_floats(const PoolRun *run, const void *input, void *output) {
    run_floats(*run, input, output, POOLING_L2);
}

static void max_codes(const PoolRun *run, const void *input, void *output) {
    if (run->type != TARE_INT8) {
        run_code_maxima(*run, input, output, run->type);
        return;
    }
    BY_WINDOW(run_code_maxima, TARE_INT8);
}

static void average_codes(const PoolRun *run, const void *input, void *output) {
    if (run->type != TARE_INT8) {
        run_code_averages(*run, input, output, run->type);
        return;
    }
    BY_WINDOW(run_code_averages, TARE_INT8);
}

/* The first input that equals a maximum takes all of its gradient. */
ALWAYS_INLINE Floats share_of(Floats value, Floats result, Floats *gradient, Pooling pooling) {
    if (pooling == POOLING_AVERAGE) return *gradient;
    if (pooling == POOLING_L2) return *gradient * value;
    Floats share = floats_where(value == result, *gradient);
    *gradient = floats_where(value != result, *gradient);
    return share;
}

#define DEFINE_GRADIENT(name, pooling)                                                             \
    static void name(const PoolRun *run, const float *input, const float *output,                  \
                     const float *output_gradient, float *input_gradient) {                        \
        FOR_EACH_VECTOR(run, LANES) {                                                              \
            Floats result = floats_load(output + to);                                              \
            Floats gradient =                                                                      \
                passed_gradient(run, result, floats_load(output_gradient + to), pooling);          \
            for (size_t row = 0; row < run->rows; row++) {                                         \
                size_t at = from + row * run->row_stride;                                          \
                for (size_t column = 0; column < run->columns; column++, at += run->channels) {    \
                    Floats share = share_of(floats_load(input + at), result, &gradient, pooling);  \
                    floats_store_part(input_gradient + at,                                         \
                                      floats_load(input_gradient + at) + share,                    \
                                      MIN(end - to, LANES));                                       \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }

ALWAYS_INLINE Floats passed_gradient(const PoolRun *run, Floats result, Floats gradient,
                                     Pooling pooling) {
    gradient = floats_where((result > run->low) & (result < run->high), gradient);
    if (pooling != POOLING_MAX) gradient /= (float)(run->rows * run->columns);
    return pooling == POOLING_L2 ? floats_where(result > 0, gradient / result) : gradient;
}

DEFINE_GRADIENT(max_gradient, POOLING_MAX)
DEFINE_GRADIENT(average_gradient, POOLING_AVERAGE)
DEFINE_GRADIENT(l2_gradient, POOLING_L2)

const PoolKernels KERNEL_TABLE(pool_kernels) = {
    .floats = {max_floats, average_floats, l2_floats},
    .codes = {max_codes, average_codes},
    .gradients = {max_gradient, average_gradient, l2_gradient},
};
