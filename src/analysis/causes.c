#include "analysis/causes.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "ops/descriptor.h"

enum { MAX_FINDINGS = 8 };

/* Of the error, for a finding. tare clips on purpose, so its clipping needs more. */
static const double LEAST_SHARE = 0.05, LEAST_CHOSEN_CLIPPING = 0.25;

/* A model under this SQNR is unhealthy, even if no one layer is to blame. */
static const double POOR_SQNR = 12;

/* Gradients that explain less than one part in this many of the error are not believed. */
static const double BLIND_FACTOR = 10;

/* How much finer the steps could be, before the range is called flawed. */
static const double UNUSED_FACTOR = 3, OUTLIER_FACTOR = 6, UNEVEN_FACTOR = 3;

const char *cause_name(Cause cause) {
    static const char *const names[] = {"clipping",        "unused_range", "outlier",
                                        "uneven_channels", "shared_scale", "weight_rounding",
                                        "rounding"};
    return names[cause];
}

static int by_falling_effect(const void *left, const void *right) {
    const LayerError *a = *(LayerError *const *)left, *b = *(LayerError *const *)right;
    if (a->effect != b->effect) return a->effect < b->effect ? 1 : -1;
    return (a > b) - (a < b);
}

static double own_loss(const LayerError *layer) {
    return layer->alone.signal > 0 ? layer->alone.noise / layer->alone.signal : 0;
}

/* Where the float model saturates, as on samples far out of range, its gradients vanish and explain
 * little. What they miss goes to the first layer that is about as damaged as any. */
static void assign_unexplained(Comparison *comparison, double measured) {
    double explained = 0, worst = 0;
    for (size_t i = 0; i < comparison->layer_count; i++) {
        explained += comparison->layers[i].effect;
        worst = fmax(worst, own_loss(&comparison->layers[i]));
    }
    if (explained * BLIND_FACTOR >= measured || worst * BLIND_FACTOR < fmin(measured, 1)) return;
    LayerError *layer = comparison->layers;
    while (!(own_loss(layer) >= worst / 2))
        layer++;
    double rest = measured - explained;
    double clipping = fmin(layer->clipping_noise / layer->alone.noise, 1);
    double rounding = fmin(layer->rounding_noise / layer->alone.noise, 1 - clipping);
    layer->effect += rest;
    layer->clipping_effect += rest * clipping;
    layer->rounding_effect += rest * rounding;
    layer->operator_effect += rest * (1 - clipping - rounding);
}

bool rank_layers(Arena *arena, Comparison *comparison) {
    double total = 0, measured = pow(10, -comparison->sqnr / 10);
    if (comparison->sqnr < FLAW_SQNR) assign_unexplained(comparison, measured);
    TRY(ALLOCATE(arena, comparison->ranked, comparison->layer_count));
    for (size_t i = 0; i < comparison->layer_count; i++)
        comparison->ranked[i] = &comparison->layers[i];
    qsort(comparison->ranked, comparison->layer_count, sizeof(LayerError *), by_falling_effect);
    double all_but_worst = 0; /* summed apart, because the worst may dwarf it */
    for (size_t i = comparison->layer_count; i-- > 0;) {
        all_but_worst = total;
        total += comparison->ranked[i]->effect;
    }

    for (size_t i = 0; i < comparison->layer_count; i++) {
        LayerError *layer = comparison->ranked[i];
        layer->share = total > 0 ? layer->effect / total : 0;
        /* First order misses the measured error by some factor. The layer is taken to be the reason
         * for its own share of that, and the others for the rest. */
        double others = i ? total - layer->effect : all_but_worst;
        double left = total > 0 ? others * pow(measured / total, 1 - layer->share) : measured;
        layer->mended_sqnr = decibels(1, fmin(left, measured));
    }
    return true;
}

static double span_with_zero(double low, double high) {
    return fmax(high, 0) - fmin(low, 0);
}

/* How much finer the steps would be, on average by effect, if every channel filled the range. */
static double unevenness(const LayerError *layer, size_t samples) {
    /* One value a channel in a few samples says little about the channel's range. */
    if (samples * shape_elements(&layer->shape) / layer->channels < 16) return 1;
    double now = 0, levelled = 0, whole = span_with_zero(layer->live_low, layer->live_high);
    for (size_t c = 0; c < layer->channels; c++) {
        double own = span_with_zero(fmaxf(layer->channel_lows[c], layer->live_low),
                                    fminf(layer->channel_highs[c], layer->live_high));
        now += layer->channel_noises[c] * whole * whole;
        levelled += layer->channel_noises[c] * own * own;
    }
    return levelled > 0 ? sqrt(now / levelled) : 1;
}

typedef struct {
    const Graph *graph;
    const Matching *matching;
    const Comparison *comparison;
} Scene;

static const LayerError *layer_of_tensor(const Scene *scene, const Tensor *tensor) {
    const Twin *twin = matching_twin(scene->matching, tensor);
    return twin ? &scene->comparison->layers[twin - scene->matching->twins] : NULL;
}

static const Tensor *past_views(const Graph *graph, const Tensor *tensor) {
    for (const Operator *op;
         (op = graph_sole_consumer(graph, tensor)) && operator_keeps_values(op);)
        tensor = op->outputs.items[0];
    return tensor;
}

/* The concatenation that the layer is, or whose scale it has and whose range others fill. */
static const LayerError *join_of(const Scene *scene, const LayerError *layer) {
    const Tensor *tensor = scene->graph->tensors[layer->tensor];
    if (tensor->producer && tensor->producer->code == OP_CONCATENATION) return layer;
    tensor = past_views(scene->graph, tensor);
    for (size_t i = 0; i < tensor->consumer_count; i++) {
        const Operator *op = tensor->consumers[i];
        const LayerError *join =
            op->code == OP_CONCATENATION ? layer_of_tensor(scene, op->outputs.items[0]) : NULL;
        if (join && fabsf(join->step - layer->step) < 0.01F * layer->step &&
            span_with_zero(join->data_low, join->data_high) >
                2 * span_with_zero(layer->data_low, layer->data_high))
            return join;
    }
    return NULL;
}

/* The widest of a concatenation's operands over the narrowest. */
static double spread_of_operands(const Scene *scene, const LayerError *join) {
    TensorList operands = scene->graph->tensors[join->tensor]->producer->inputs;
    double widest = 0, narrowest = INFINITY;
    for (size_t i = 0; i < operands.count; i++) {
        const LayerError *operand = layer_of_tensor(scene, operands.items[i]);
        double span = operand ? span_with_zero(operand->data_low, operand->data_high) : 0;
        widest = fmax(widest, span);
        if (span > 0) narrowest = fmin(narrowest, span);
    }
    return widest / narrowest;
}

static ScaleRule scale_rule(const Scene *scene, const LayerError *layer) {
    const Twin *twin = matching_twin(scene->matching, scene->graph->tensors[layer->tensor]);
    const Operator *op = twin->grid ? twin->grid->producer : NULL;
    return op ? op_descriptor(op)->quantization.scales : SCALES_FREE;
}

static void consider(LayerFinding *finding, Cause cause, double factor, double least) {
    if (factor < least || factor <= finding->factor) return;
    finding->cause = cause;
    finding->factor = factor;
}

static void examine_range(const Scene *scene, LayerFinding *finding) {
    const LayerError *layer = finding->layer;
    double live = span_with_zero(layer->live_low, layer->live_high);
    if (!layer->levels || finding->has_fixed_range || live == 0) return;
    double unused = ((double)layer->high - layer->low) / live;
    consider(finding, CAUSE_UNUSED_RANGE, unused, UNUSED_FACTOR);
    consider(finding, CAUSE_OUTLIER, live / layer->typical_span, OUTLIER_FACTOR);
    consider(finding, CAUSE_UNEVEN_CHANNELS, unevenness(layer, scene->comparison->traced),
             UNEVEN_FACTOR);

    const LayerError *join = join_of(scene, layer);
    double spread = join == layer ? spread_of_operands(scene, join) : unused;
    if (!join || spread < UNUSED_FACTOR || spread < finding->factor / 2) return;
    const Tensor *joined = past_views(scene->graph, scene->graph->tensors[join->tensor]);
    *finding = (LayerFinding){layer, CAUSE_SHARED_SCALE, spread,
                              .joins_output = tensor_list_has(scene->graph->outputs, joined)};
}

/* Weights that meet wide channels are small, and drown in the steps that the others set. */
static void examine_weights(const Scene *scene, LayerFinding *finding) {
    const LayerError *layer = finding->layer;
    const Operator *op = scene->graph->tensors[layer->tensor]->producer;
    const FilterRule *rule = op_descriptor(op)->quantization.filter;
    const LayerError *input = rule && rule->channel_axis == 0
                                  ? layer_of_tensor(scene, op->inputs.items[rule->data_slot])
                                  : NULL;
    finding->cause = CAUSE_WEIGHT_ROUNDING;
    if (!input || !input->levels || layer->weights.worst_channel_sqnr < FLAW_SQNR) return;
    consider(finding, CAUSE_UNEVEN_CHANNELS, unevenness(input, scene->comparison->traced),
             UNEVEN_FACTOR);
    if (finding->cause == CAUSE_UNEVEN_CHANNELS) finding->uneven_input = input;
}

static LayerFinding diagnose(const Scene *scene, const LayerError *layer) {
    ScaleRule rule = scale_rule(scene, layer);
    LayerFinding finding = {layer, CAUSE_ROUNDING, .keeps_scale = rule == SCALES_SAME,
                            .has_fixed_range = rule == SCALES_FIXED};
    if (layer->clipping_effect > layer->effect / 2 && !finding.has_fixed_range)
        finding.cause = CAUSE_CLIPPING;
    else if (layer->weights.are_known && layer->operator_effect > 2 * layer->rounding_effect)
        examine_weights(scene, &finding);
    else
        examine_range(scene, &finding);
    finding.faults_samples =
        finding.cause == CAUSE_UNUSED_RANGE
            ? !finding.keeps_scale
            : finding.cause == CAUSE_CLIPPING && layer->share > LEAST_CHOSEN_CLIPPING;
    return finding;
}

/* A well-chosen range clips about as much as it rounds, and all weights are rounded. What is left
 * after tare's repairs is the price of eight bits, unless it was given other samples. */
static bool is_flaw(const LayerFinding *finding, bool is_thorough) {
    const LayerError *layer = finding->layer;
    if (is_thorough && !finding->faults_samples) return false;
    switch (finding->cause) {
    case CAUSE_CLIPPING: return layer->clipping_effect > 0.9 * layer->effect;
    case CAUSE_WEIGHT_ROUNDING:
        return layer->weights.sqnr < FLAW_SQNR ||
               (layer->weights.share_scale && layer->weights.worst_channel_sqnr < ROUNDING_SQNR);
    case CAUSE_ROUNDING: return false;
    default: return true;
    }
}

bool find_causes(Arena *arena, const Graph *reference, const Matching *matching, const Feed *feed,
                 Comparison *comparison) {
    Scene scene = {reference, matching, comparison};
    for (size_t i = 0; i < MIN(comparison->layer_count, (size_t)MAX_FINDINGS); i++) {
        const LayerError *layer = comparison->ranked[i];
        if (layer->share == 0) break;
        LayerFinding finding = diagnose(&scene, layer);
        double alone = comparison->sqnr + decibels(1, layer->share);
        bool matters =
            layer->share >= LEAST_SHARE &&
            alone <
                (is_flaw(&finding, comparison->provenance.is_thorough) ? FLAW_SQNR : ROUNDING_SQNR);
        if (!matters && (i || comparison->sqnr >= POOR_SQNR)) continue;
        if (finding.cause == CAUSE_OUTLIER)
            TRY(finding.sample =
                    arena_format(arena, "%s", feed_name(feed, layer->widest_sample).text));
        TRY(APPEND(arena, comparison->findings, comparison->finding_count, finding));
    }
    return true;
}
