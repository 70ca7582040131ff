#include "tare/arrays.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/pool.h"
#include "graph/tensor.h"
#include "kernels/wide/convert.h"

enum {
    SHORT_RUN = 32,         /* under this, a kernel call for each run costs more than a table */
    TABLE_SPAN = 2048,      /* values that one call takes from the tables */
    TAIL = KERNEL_OVERREAD, /* values so near the end that a kernel might read past it */
    HUGE_PAGE = 2 << 20,
    WORTH_THREADS = 1 << 22, /* values */
};

typedef struct {
    const TareArrayOptions *options;
    size_t count, channels, run;
    MapKernel *kernel;
    TareType type; /* of the codes */
    const uint8_t *from;
    uint8_t *to;
    size_t from_width, to_width;

    /* For short runs, each value's parameters through one cycle of channels and a span more. */
    float *scales;
    int32_t *zero_points;
} Sweep;

static int32_t zero_point_of(const Sweep *sweep, size_t channel) {
    return sweep->options->zero_points ? sweep->options->zero_points[channel] : 0;
}

static bool check_parameters(const Sweep *sweep) {
    const TareArrayOptions *options = sweep->options;
    REQUIRE(options->scales, "no scale was given");
    REQUIRE(sweep->count % sweep->run == 0 && sweep->count / sweep->run % sweep->channels == 0,
            "%zu values are not whole runs of %zu in each of %zu channels", sweep->count,
            sweep->run, sweep->channels);
    TareAffine limits = tare_affine_from(1, 0, options->codes);
    for (size_t i = 0; i < sweep->channels; i++) {
        int32_t zero_point = zero_point_of(sweep, i);
        REQUIRE(isnormal(options->scales[i]) && options->scales[i] > 0,
                "scale %zu is %g, but must be positive, finite and normal", i, options->scales[i]);
        REQUIRE(zero_point >= limits.lowest && zero_point <= limits.highest,
                "zero point %zu is %d, but must be a code from %d to %d", i, zero_point,
                limits.lowest, limits.highest);
    }
    return true;
}

static bool fill_tables(Arena *arena, Sweep *sweep) {
    size_t size = sweep->channels * sweep->run + TABLE_SPAN + TAIL;
    TRY(ALLOCATE(arena, sweep->scales, size) && ALLOCATE(arena, sweep->zero_points, size));
    for (size_t i = 0; i < size; i++) {
        size_t channel = i / sweep->run % sweep->channels;
        sweep->scales[i] = sweep->options->scales[channel];
        sweep->zero_points[i] = zero_point_of(sweep, channel);
    }
    return true;
}

/* Converts values `first` to `end`, which start at `from`. */
static void convert_span(const Sweep *sweep, const uint8_t *from, size_t first, size_t end) {
    Conversion conversion = {.type = sweep->type,
                             .per_element = sweep->scales != NULL,
                             .rounding = sweep->options->rounding};
    for (size_t at = first, count; at < end; at += count) {
        const void *inputs[MAX_MAP_INPUTS] = {from + (at - first) * sweep->from_width};
        if (conversion.per_element) {
            size_t phase = at % (sweep->channels * sweep->run);
            inputs[1] = sweep->scales + phase;
            inputs[2] = sweep->zero_points + phase;
            count = MIN(end - at, TABLE_SPAN);
        } else {
            size_t channel = at / sweep->run % sweep->channels;
            conversion.scale = sweep->options->scales[channel];
            conversion.zero_point = zero_point_of(sweep, channel);
            count = MIN(end - at, sweep->run - at % sweep->run);
        }
        sweep->kernel(&conversion, inputs, sweep->to + at * sweep->to_width, count);
    }
}

static size_t tail_start(const Sweep *sweep) {
    return sweep->count - MIN(sweep->count, TAIL);
}

/* The first value in the nth huge page that the destination touches. Each page goes to one thread,
 * since two that fault in the same page both clear it. */
static size_t page_start(const Sweep *sweep, size_t page) {
    size_t skew = page ? (uintptr_t)sweep->to % HUGE_PAGE : 0;
    return MIN((page * HUGE_PAGE - skew) / sweep->to_width, tail_start(sweep));
}

static bool convert_page(void *context, size_t page, int worker) {
    (void)worker;
    const Sweep *sweep = context;
    size_t first = page_start(sweep, page);
    convert_span(sweep, sweep->from + first * sweep->from_width, first,
                 page_start(sweep, page + 1));
    return true;
}

static bool run_sweep(Sweep *sweep) {
    SCOPED_ARENA(arena);
    if (sweep->channels == 1) sweep->run = sweep->count;
    if (sweep->channels > 1 && sweep->run < SHORT_RUN) TRY(fill_tables(&arena, sweep));
    size_t tail = tail_start(sweep);
    Pool *pool = NULL;
    if (sweep->count >= WORTH_THREADS) TRY(pool_create(&arena, sweep->options->threads, &pool));
    TRY(pool_for(pool, divide_up(tail * sweep->to_width, HUGE_PAGE) + 1, convert_page, sweep));

    float padded[TAIL + KERNEL_OVERREAD / sizeof(float)] = {0};
    memcpy(padded, sweep->from + tail * sweep->from_width,
           (sweep->count - tail) * sweep->from_width);
    convert_span(sweep, (const uint8_t *)padded, tail, sweep->count);
    return true;
}

static bool convert_array(const void *from, size_t count, const TareArrayOptions *options,
                          bool quantizes, void *to) {
    static const TareType types[] = {TARE_INT8, TARE_UINT8, TARE_INT16};
    const Backend *backend;
    TRY(backend_choose(&backend));
    REQUIRE(options && (unsigned)options->codes < COUNT_OF(types) &&
                (unsigned)options->rounding <= TARE_ROUND_ZERO,
            "the options are missing, or the codes or the rounding is none of its enum's values");
    const ConvertKernels *kernels = WIDE_KERNELS(convert_kernels, backend);
    size_t code_width = type_bytes(types[options->codes], 1);
    Sweep sweep = {.options = options,
                   .count = count,
                   .channels = MAX(options->channels, 1),
                   .run = MAX(options->run, 1),
                   .kernel = quantizes ? kernels->quantize : kernels->dequantize,
                   .type = types[options->codes],
                   .from = from,
                   .to = to,
                   .from_width = quantizes ? sizeof(float) : code_width,
                   .to_width = quantizes ? code_width : sizeof(float)};
    return check_parameters(&sweep) && (count == 0 || run_sweep(&sweep));
}

TareStatus tare_array_quantize(const float *reals, size_t count, const TareArrayOptions *options,
                               void *codes) {
    return status_of(convert_array(reals, count, options, true, codes));
}

TareStatus tare_array_dequantize(const void *codes, size_t count, const TareArrayOptions *options,
                                 float *reals) {
    return status_of(convert_array(codes, count, options, false, reals));
}
