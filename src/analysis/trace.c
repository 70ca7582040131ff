#include "analysis/trace.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/wide/errors.h"

enum {
    LEAST_PERIOD = 64,
    HISTOGRAM_PICKS = 256, /* from each sample */
    SPARE = KERNEL_OVERREAD / sizeof(float),
};

/* A value whose gradient is below this share of the tensor's root mean square hardly matters. */
static const float LIVE_GRADIENT = 0.01F;

/* One twin in one sample. */
typedef struct {
    float *gradient; /* zeros where the backward pass does not reach */
    float least_gradient;
    ErrorSums sums;
    size_t period;
    float *lows, *highs, *noises; /* by place in the period */
    uint32_t histogram[HISTOGRAM_BINS];
    uint64_t *levels; /* a bit for each code, over all of the tracer's samples */
} Reading;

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

typedef struct LayerTotals {
    double total_effect, unclipped_effect, spans, widest_span;
    double lasting, lasting_squares; /* of its effect times that of all layers */
    size_t live_samples;
    uint64_t *levels;
} LayerTotals;

static size_t level_words(const Twin *twin) {
    return twin->grid ? ((size_t)1 << type_bits(twin->grid->type)) / 64 : 0;
}

static bool describe_layer(Arena *result, const Twin *twin, LayerError *layer) {
    const Tensor *original = twin->original, *stored = twin->grid ? twin->grid : twin->last;
    const Operator *op = original->producer;

    TareAffine affine = twin->grid ? tensor_affine(twin->grid) : (TareAffine){0};
    float lowest = tare_affine_dequantize(affine, affine.lowest);
    float highest = tare_affine_dequantize(affine, affine.highest);
    float low = twin->gains ? lowest : fminf(lowest, twin->seen_low);
    float high = twin->gains ? highest : fmaxf(highest, twin->seen_high);
    float margin = high > low ? high / 14 - low / 14 : 1;
    *layer =
        (LayerError){.name = arena_format(result, "%s", original->name),
                     .twin_name = arena_format(result, "%s", stored->name),
                     .operator_name = arena_format(result, "%s", op ? operator_name(op) : "INPUT"),
                     .tensor = original->index,
                     .position = op ? op->position : 0,
                     .shape = original->shape,
                     .type = stored->type,
                     .is_input = !op,
                     .is_rescaled = twin->gains != NULL,
                     .low = twin->grid ? lowest : -INFINITY,
                     .high = twin->grid ? highest : INFINITY,
                     .step = twin->step,
                     .zero_point = affine.zero_point,
                     .levels = 64 * level_words(twin),
                     .channels = shape_channels(&original->shape),
                     .histogram_low = fmaxf(low - margin, -1e30F),
                     .histogram_high = fminf(high + margin, 1e30F)};
    TRY(layer->name && layer->twin_name && layer->operator_name);
    if (original->consumer_count == 1)
        TRY(layer->reader_name = arena_format(result, "%s", operator_name(original->consumers[0])));
    TRY(ALLOCATE(result, layer->channel_lows, layer->channels));
    TRY(ALLOCATE(result, layer->channel_highs, layer->channels));
    for (size_t c = 0; c < layer->channels; c++) {
        layer->channel_lows[c] = INFINITY;
        layer->channel_highs[c] = -INFINITY;
    }
    return ALLOCATE(result, layer->channel_noises, layer->channels);
}

bool trace_begin(Arena *arena, Arena *result, Trace *trace) {
    const Matching *matching = trace->matching;
    TRY(ALLOCATE(arena, trace->totals, matching->count));
    TRY(ALLOCATE(result, trace->layers, matching->count));
    for (size_t i = 0; i < matching->count; i++) {
        TRY(describe_layer(result, &matching->twins[i], &trace->layers[i]));
        TRY(ALLOCATE(arena, trace->totals[i].levels, level_words(&matching->twins[i])));
    }
    return true;
}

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
        TRY(ALLOCATE(arena, reading->levels, level_words(twin)));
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

static size_t bin_of(const LayerError *layer, float per_bin, float value) {
    float bin = (value - layer->histogram_low) * per_bin;
    return bin > 0 ? (size_t)MIN(bin, HISTOGRAM_BINS - 1) : 0;
}

static float bins_per_unit(const LayerError *layer) {
    return HISTOGRAM_BINS / (layer->histogram_high - layer->histogram_low);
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
    return measure_all(context, op->outputs);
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

static double squared(double value) {
    return isfinite(value) ? value * value : 0;
}

static void gather_sums(const ErrorSums *sums, size_t sample, LayerError *layer,
                        LayerTotals *totals) {
    difference_merge(&layer->accumulated, &(Difference){sums->exact_squares, sums->total_squares,
                                                        sums->came_squares, sums->total_max});
    difference_merge(&layer->alone, &(Difference){sums->ideal_squares, sums->own_squares,
                                                  sums->came_squares, sums->own_max});
    layer->clipping_noise += sums->clipping_squares;
    layer->rounding_noise += sums->rounding_squares;
    layer->saturated += sums->saturated;
    layer->effect += squared(sums->own_effect);
    layer->clipping_effect += squared(sums->clipping_effect);
    layer->rounding_effect += squared(sums->rounding_effect);
    totals->total_effect += squared(sums->total_effect);
    totals->unclipped_effect += squared((double)sums->own_effect - sums->clipping_effect);

    layer->live_low = fminf(layer->live_low, sums->live_low);
    layer->live_high = fmaxf(layer->live_high, sums->live_high);
    double span = (double)sums->live_high - sums->live_low;
    if (span > totals->widest_span) layer->widest_sample = sample;
    totals->widest_span = fmax(totals->widest_span, span);
    totals->spans += span;
    totals->live_samples += span > 0;
}

void trace_gather(Trace *trace, const Tracer *tracer, size_t sample) {
    double all = 0;
    for (size_t i = 0; i < trace->matching->count; i++)
        if (isfinite(tracer->readings[i].sums.own_effect))
            all += tracer->readings[i].sums.own_effect;
    trace->visits++;
    trace->effect += all * all;
    for (size_t i = 0; i < trace->matching->count; i++) {
        const Reading *reading = &tracer->readings[i];
        LayerError *layer = &trace->layers[i];
        gather_sums(&reading->sums, sample, layer, &trace->totals[i]);
        trace->totals[i].lasting += reading->sums.own_effect * all;
        trace->totals[i].lasting_squares += squared(reading->sums.own_effect * all);
        for (size_t place = 0, c = 0; place < reading->period; place++) {
            layer->channel_lows[c] = MIN(layer->channel_lows[c], reading->lows[place]);
            layer->channel_highs[c] = MAX(layer->channel_highs[c], reading->highs[place]);
            layer->channel_noises[c] += reading->noises[place];
            if (++c == layer->channels) c = 0;
        }
        for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
            layer->histogram[bin] += reading->histogram[bin];
        for (size_t word = 0; word < layer->levels / 64; word++)
            trace->totals[i].levels[word] |= reading->levels[word];
    }
}

/* Errors from unlike sources add as energies, so the operator's is what the others leave. */
static void split_effect(LayerError *layer, double unclipped_effect) {
    double rounding = fmin(layer->rounding_effect, unclipped_effect);
    double all = layer->clipping_effect + unclipped_effect;
    double per_part = all > 0 ? layer->effect / all : 0;
    layer->clipping_effect *= per_part;
    layer->rounding_effect = rounding * per_part;
    layer->operator_effect = (unclipped_effect - rounding) * per_part;
}

/* Corrected biases and refitted weights take earlier errors back. What lasts of an error is its
 * covariance with the whole; that is noisy, so only its upper confidence bound is used. And a layer
 * that corrects is not blamed for more than the error that it leaves. */
static double most_lasting(const LayerTotals *totals) {
    return fmin(fmax(totals->lasting, 0) + 2 * sqrt(totals->lasting_squares), totals->total_effect);
}

void trace_finish(Trace *trace) {
    trace->effect /= (double)trace->visits;
    for (size_t i = 0; i < trace->matching->count; i++) {
        LayerError *layer = &trace->layers[i];
        const LayerTotals *totals = &trace->totals[i];
        layer->saturated /= (double)trace->visits * (double)shape_elements(&layer->shape);
        layer->effect = fmin(layer->effect, most_lasting(totals)) / (double)trace->visits;
        split_effect(layer, totals->unclipped_effect);
        layer->typical_span = totals->widest_span;
        if (totals->live_samples > 1)
            layer->typical_span =
                (totals->spans - totals->widest_span) / (double)(totals->live_samples - 1);
        if (layer->clipping_effect >
            layer->rounding_effect) { /* of several ranges, the one that cuts */
            layer->low = trace->matching->twins[i].low;
            layer->high = trace->matching->twins[i].high;
        }
        for (size_t word = 0; word < layer->levels / 64; word++)
            layer->levels_used += (size_t)__builtin_popcountll(totals->levels[word]);
        layer->data_low = INFINITY;
        layer->data_high = -INFINITY;
        for (size_t c = 0; c < layer->channels; c++) {
            layer->data_low = fminf(layer->data_low, layer->channel_lows[c]);
            layer->data_high = fmaxf(layer->data_high, layer->channel_highs[c]);
        }
        /* The picks may have missed the extremes. */
        layer->histogram[bin_of(layer, bins_per_unit(layer), layer->data_low)]++;
        layer->histogram[bin_of(layer, bins_per_unit(layer), layer->data_high)]++;
    }
}
