#include "analysis/tracer.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

enum {
    LEAST_PERIOD = 64,
    HISTOGRAM_PICKS = 256, /* from each sample */
    SPARE = KERNEL_OVERREAD / sizeof(float),
};

/* A value whose gradient is below this share of the tensor's root mean square hardly matters. */
static const float LIVE_GRADIENT = 0.01F;

struct Tracer {
    const Trace *trace;
    const ErrorKernels *kernels;
    Runner *imposed;
    Sweep *sweep;
    Reading *readings;
    float *came, *exact, *ideal;
    Runner *floats;
    const Runner *quantized;
    uint64_t draw;
};

/* A whole number of rows and of vectors, so that a place is always in one channel. */
static size_t period_of(const Tensor *tensor) {
    size_t period = shape_channels(&tensor->shape);
    while (period % ERRORS_LANES || period < LEAST_PERIOD)
        period *= 2;
    return MIN(period, round_up(tensor_elements(tensor), ERRORS_LANES));
}

bool tracer_create(Arena *arena, const Trace *trace, Tracer **result) {
    const Matching *matching = trace->matching;
    Tracer *tracer;
    TRY(ALLOCATE(arena, tracer, 1));
    *tracer = (Tracer){trace, WIDE_KERNELS(error_kernels, trace->couple->pair.backend)};
    TRY(runner_create(arena, trace->couple->layered, NULL, &tracer->imposed));
    TRY(sweep_create(arena, trace->backward, &tracer->sweep));
    TRY(ALLOCATE(arena, tracer->readings, matching->count));

    /* One block, so that it gets huge pages. */
    size_t largest = round_up(matching->largest, ERRORS_LANES) + SPARE, total = 3 * largest;
    for (size_t i = 0; i < matching->count; i++) {
        const Tensor *original = matching->twins[i].original;
        total += round_up(tensor_elements(original), ERRORS_LANES) + 3 * period_of(original);
    }
    TRY(ALLOCATE(arena, tracer->came, total + SPARE));
    tracer->exact = tracer->came + largest;
    tracer->ideal = tracer->exact + largest;
    float *next = tracer->ideal + largest;
    for (size_t i = 0; i < matching->count; i++) {
        const Twin *twin = &matching->twins[i];
        size_t period = period_of(twin->original);
        Reading *reading = &tracer->readings[i];
        *reading =
            (Reading){next + 3 * period, .period = period, next, next + period, next + 2 * period};
        next = reading->gradient + round_up(tensor_elements(twin->original), ERRORS_LANES);
        TRY(ALLOCATE(arena, reading->levels, trace->layers[i].levels / 64));
    }
    *result = tracer;
    return true;
}

static void seed(void *context, size_t index, const float *values, float *gradient) {
    const Tracer *tracer = context;
    const Trace *trace = tracer->trace;
    score_seed(trace->couple->pair.outputs, trace->scores, index, tracer->draw, values, gradient);
}

static bool keep_gradient(void *context, const Tensor *tensor, const float *values,
                          const float *gradient) {
    (void)values;
    const Tracer *tracer = context;
    const Matching *matching = tracer->trace->matching;
    const Twin *twin = matching_twin(matching, tensor);
    if (!twin) return true;
    Reading *reading = &tracer->readings[twin - matching->twins];
    size_t count = tensor_elements(tensor);
    if (twin->gains) {
        twin_rescale_gradient(twin, tracer->kernels, gradient, reading->gradient);
        gradient = reading->gradient;
    }
    float squares = tracer->kernels->keep_gradient(gradient, reading->gradient, count);
    reading->least_gradient = LIVE_GRADIENT * sqrtf(squares / (float)count);
    return true;
}

static void mark_levels(const Tensor *grid, const void *codes, uint64_t *levels) {
    size_t count = tensor_elements(grid);
    if (grid->type == TARE_INT16) {
        for (const uint16_t *code = codes, *end = code + count; code < end; code++)
            levels[*code / 64] |= (uint64_t)1 << *code % 64;
        return;
    }
    if (!~(levels[0] & levels[1] & levels[2] & levels[3])) return;
    if (count < 512) {
        for (const uint8_t *code = codes, *end = code + count; code < end; code++)
            levels[*code / 64] |= (uint64_t)1 << *code % 64;
        return;
    }
    bool seen[256] = {0}; /* stores alone, so that no turn waits for the one before */
    for (const uint8_t *code = codes, *end = code + count; code < end; code++)
        seen[*code] = true;
    for (size_t code = 0; code < 256; code++)
        levels[code / 64] |= (uint64_t)seen[code] << code % 64;
}

/* Picks by a prime stride, which no channel count is a multiple of. */
static void fill_histogram(const LayerError *layer, const float *values, size_t count,
                           uint64_t draw, uint32_t *histogram) {
    float per_bin = bins_per_unit(layer);
    size_t stride = count > HISTOGRAM_PICKS ? 2147483659U % count : 1, at = draw % count;
    memset(histogram, 0, HISTOGRAM_BINS * sizeof *histogram);
    for (size_t left = MIN(count, (size_t)HISTOGRAM_PICKS); left; left--) {
        histogram[bin_of(layer, per_bin, values[at])]++;
        at += stride;
        if (at >= count) at -= count;
    }
}

static bool measure(const Tracer *tracer, const Tensor *tensor) {
    const Matching *matching = tracer->trace->matching;
    const Twin *twin = matching_twin(matching, tensor);
    if (!twin) return true;
    size_t index = (size_t)(twin - matching->twins);
    Reading *reading = &tracer->readings[index];
    float *imposed = runner_tensor(tracer->imposed, tensor);
    ErrorOperands operands = {runner_tensor(tracer->floats, tensor),
                              imposed,
                              tracer->came,
                              reading->gradient,
                              tensor_elements(tensor),
                              twin->low,
                              twin->high,
                              twin->step,
                              reading->least_gradient,
                              reading->period,
                              reading->lows,
                              reading->highs,
                              reading->noises};
    TRY(pair_reals(&tracer->trace->couple->pair, tracer->quantized, twin->last, tracer->came));
    if (twin->gains) {
        twin_rescale(twin, tracer->kernels, operands.exact, tracer->came, tracer->exact);
        twin_rescale(twin, tracer->kernels, operands.ideal, tracer->came, tracer->ideal);
        operands.exact = tracer->exact;
        operands.ideal = tracer->ideal;
    }
    for (size_t place = 0; place < reading->period; place++) {
        reading->lows[place] = INFINITY;
        reading->highs[place] = -INFINITY;
        reading->noises[place] = 0;
    }
    tracer->kernels->sum(&operands, &reading->sums);
    fill_histogram(&tracer->trace->layers[index], operands.exact, operands.count, tracer->draw,
                   reading->histogram);
    if (twin->grid)
        mark_levels(twin->grid, runner_tensor(tracer->quantized, twin->grid), reading->levels);
    twin_impose(twin, tracer->kernels, tracer->came, imposed);
    return true;
}

static bool measure_all(const Tracer *tracer, TensorList tensors) {
    for (size_t i = 0; i < tensors.count; i++)
        TRY(measure(tracer, tensors.items[i]));
    return true;
}

static bool measure_outputs(void *context, const Operator *op, const Runner *runner) {
    (void)runner;
    const Tracer *tracer = context;
    return !graph_holds(tracer->trace->couple->pair.reference, op) ||
           measure_all(tracer, op->outputs);
}

bool tracer_run(Tracer *tracer, Runner *floats, const Runner *quantized, uint64_t draw) {
    const Graph *graph = tracer->trace->couple->pair.reference;
    tracer->floats = floats;
    tracer->quantized = quantized;
    tracer->draw = draw;
    TRY(sweep_run(tracer->sweep, floats, &(GradientObserver){seed, keep_gradient, tracer}));
    feed_copy(graph, runner_inputs(floats), tracer->imposed);
    TRY(measure_all(tracer, graph->inputs));
    return runner_run_span(tracer->imposed, 0, graph->operator_count,
                           &(Observer){measure_outputs, tracer});
}

const Reading *tracer_readings(const Tracer *tracer) {
    return tracer->readings;
}
