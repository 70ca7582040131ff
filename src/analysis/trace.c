#include "analysis/trace.h"

#include <math.h>

#include "base/numbers.h"

typedef struct LayerTotals {
    double total_effect, unclipped_effect, spans, widest_span;
    double lasting, lasting_squares; /* of its effect times that of all layers */
    size_t live_samples;
    uint64_t *levels;
} LayerTotals;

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
                     .levels = twin->grid ? (size_t)1 << type_bits(twin->grid->type) : 0,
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
        TRY(ALLOCATE(arena, trace->totals[i].levels, trace->layers[i].levels / 64));
    }
    return true;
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

void trace_gather(Trace *trace, const Reading *readings, size_t sample) {
    double all = 0;
    for (size_t i = 0; i < trace->matching->count; i++)
        if (isfinite(readings[i].sums.own_effect)) all += readings[i].sums.own_effect;
    trace->visits++;
    trace->effect += all * all;
    for (size_t i = 0; i < trace->matching->count; i++) {
        const Reading *reading = &readings[i];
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
