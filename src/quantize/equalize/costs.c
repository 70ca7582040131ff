#include "quantize/equalize/costs.h"

#include "quantize/linear.h"
#include "quantize/scale_classes.h"

/* Clipping errs one way at neighbouring positions, so its errors add up where rounding's cancel. */
static const double COHERENCE = 0.7, COHERENCE_POWER = 0.25;

/* The trial has few samples, so it is believed only in part. */
static const double TRIAL_TRUST = 0.7, MOST_SURPRISE = 30;

/* New data may be louder; and a tail counts one value for a peak, which may have neighbours. */
static const double CAUTION = 3;

static const float GRADIENT_FLOOR = 0.05F, RARE_FIRINGS = 2;

enum { LEAST_WALL_HITS = 4 };

/* The narrowest integer type that the tensor is made or read in; float32 if there is none. */
static TareType coarsest_type(const Draft *draft, const Tensor *tensor) {
    TareType type = draft->choices[tensor->index].precision;
    if (!type_is_code(type)) type = TARE_FLOAT32;
    for (size_t i = 0; i < tensor->consumer_count; i++) {
        TareType read = draft_precision(draft, tensor->consumers[i]);
        if (type_is_code(read) && type_bits(read) < type_bits(type)) type = read;
    }
    return type;
}

static float step_count(TareType type) {
    return type == TARE_INT16 ? UINT16_MAX : UINT8_MAX;
}

static bool only_selects(const Operator *op) {
    return op && (op_descriptor(op)->traits & TRAIT_MOVES_DATA || op->code == OP_MAX_POOL_2D ||
                  op->code == OP_REDUCE_MAX || op->code == OP_REDUCE_MIN);
}

static bool is_copy(const Draft *draft, const Tensor *tensor, Partition scale_classes) {
    const Operator *op = tensor->producer;
    if (!only_selects(op) || op->options.activation != ACTIVATION_NONE) return false;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (!input || input->type != TARE_FLOAT32) continue;
        if (input->data || coarsest_type(draft, input) != coarsest_type(draft, tensor) ||
            partition_find(scale_classes, input->index) !=
                partition_find(scale_classes, tensor->index))
            return false;
    }
    return true;
}

static bool feeds_dense_weights(const Draft *draft, const Tensor *tensor) {
    for (size_t i = 0; i < tensor->consumer_count; i++) {
        Linear layer;
        if (float_linear_of(tensor->consumers[i], &layer) && layer.depth > 1 &&
            type_is_code(draft_precision(draft, tensor->consumers[i])))
            return true;
    }
    return false;
}

/* Values that a maximum drops cost nothing, so the pool's low end stands for its input's. */
static const Tensor *low_end_witness(const Graph *graph, const Tensor *tensor) {
    const Operator *reader = graph_sole_consumer(graph, tensor);
    bool is_pooled =
        reader && reader->code == OP_MAX_POOL_2D && reader->options.activation == ACTIVATION_NONE;
    if (!is_pooled || !is_real_activation(reader->outputs.items[0])) return tensor;
    return reader->outputs.items[0];
}

/* An extreme that comes up again and again, to the last bit, is a bound. */
static bool is_a_wall(const float *ranked, size_t channels, float extreme) {
    size_t hits = 0;
    for (size_t rank = 0; rank < TAIL_DEPTH; rank++)
        for (size_t c = 0; c < channels; c++)
            hits += ranked[rank * channel_stride(channels) + c] == extreme;
    return hits >= LEAST_WALL_HITS;
}

static float channel_width(const TensorCosts *costs, size_t channel) {
    const Tail *high = &costs->highs[channel], *low = &costs->lows[channel];
    return fmaxf(high->peak + high->decay + low->peak + low->decay, 1e-12F);
}

static bool fit_tails(Arena *arena, const Subject *subject, const Study *study,
                      const Tensor *tensor, TensorCosts *costs) {
    size_t channels = shape_channels(&tensor->shape), t = tensor->index;
    size_t witness = low_end_witness(subject->runnable, tensor)->index;
    Range seen = study->reach.ranges[t], limits = study->reach.visible[t];
    if (is_a_wall(study->reach.extremes[t].highs, channels, seen.high)) limits.high = seen.high;
    if (is_a_wall(study->reach.extremes[t].lows, channels, -seen.low)) limits.low = seen.low;
    /* What never crossed 0 on any sample is taken to be unable to. */
    if (seen.low >= 0) limits.low = fmaxf(limits.low, 0);
    if (seen.high <= 0 && seen.low < 0) limits.high = fminf(limits.high, 0);
    if (costs->is_capped) limits.high = fminf(limits.high, 6);
    float *means, *variances, reaches = 0;
    TRY(ALLOCATE(arena, costs->highs, channels) && ALLOCATE(arena, costs->lows, channels));
    TRY(ALLOCATE(arena, means, channels) && ALLOCATE(arena, variances, channels));
    TailEvidence evidence = {.stride = channel_stride(channels),
                             .samples = subject->usable.count,
                             .positions = (float)tensor_elements(tensor) / (float)channels};
    for (size_t c = 0; c < channels; c++) {
        TailEvidence high = evidence, low = evidence;
        means[c] = fminf(fmaxf(study->sensitivities[witness].mean[c], seen.low), seen.high);
        high.ranked = study->reach.extremes[t].highs + c;
        high.mean = means[c];
        high.limit = limits.high;
        low.ranked = study->reach.extremes[witness].lows + c;
        low.mean = -means[c];
        low.limit = -limits.low;
        costs->highs[c] = tail_fit(&high);
        costs->lows[c] = tail_fit(&low);
        float reach = fmaxf(costs->highs[c].peak + costs->lows[c].peak, 0);
        variances[c] = fminf(study->sensitivities[t].variance[c], reach * reach / 4);
        reaches += sqrtf(reach);
    }
    float typical = reaches * reaches / (float)(channels * channels);
    tails_pool(costs->highs, means, 1, channels, typical);
    tails_pool(costs->lows, means, -1, channels, typical);
    /* A channel that was quiet in the sensitivity pass still fires now and then. */
    for (size_t c = 0; c < channels; c++) {
        float width = channel_width(costs, c);
        variances[c] = fmaxf(variances[c], RARE_FIRINGS * width * width /
                                               (evidence.positions * (float)evidence.samples));
    }
    costs->variances = variances;
    return true;
}

/* Floors are in units of each channel's own width, so that they hold however uneven those are. */
static bool weigh_channels(Arena *arena, const Sensitivity *sensitivity, size_t channels,
                           float steps, TensorCosts *costs) {
    TRY(ALLOCATE(arena, costs->gradient2, channels) && ALLOCATE(arena, costs->rounding, channels));
    double mean = 0;
    float typical = 0;
    for (size_t c = 0; c < channels; c++) {
        float width = channel_width(costs, c);
        costs->rounding[c] = width * width;
        mean += (double)sensitivity->gradient2[c] * width * width / (double)channels;
        typical += sqrtf(width) / (float)channels;
    }
    for (size_t c = 0; c < channels; c++) {
        float own = sensitivity->gradient2[c];
        float floor =
            (float)(GRADIENT_FLOOR * (mean + 1e-12) / fmaxf(costs->rounding[c], powf(typical, 4)));
        costs->gradient2[c] = own + floor;
        float live = sensitivity->live_gradient2[c] + GRADIENT_FLOOR * costs->gradient2[c];
        costs->rounding[c] = live / (12 * steps * steps);
    }
    return true;
}

/* What the trial of clipping cost beside what the tails foretell, drawn toward the usual. */
static float clipping_weight(const Tensor *tensor, const Sensitivity *sensitivity,
                             const Tail *tails, float sign, const float *bounds,
                             const float *losses) {
    size_t channels = shape_channels(&tensor->shape);
    double positions = (double)tensor_elements(tensor) / (double)channels, measured = 0,
           foretold = 0;
    for (size_t c = 0; c < channels; c++) {
        if (sign * bounds[c] >= tails[c].limit) continue;
        measured += losses[c];
        foretold += sensitivity->gradient2[c] / positions * tail_loss(&tails[c], sign * bounds[c]);
    }
    double usual = COHERENCE * pow(positions, COHERENCE_POWER);
    double surprise = measured / (foretold * usual);
    if (!isnormal(surprise)) surprise = 1;
    return (float)(CAUTION * usual *
                   pow(CLAMP(surprise, 1 / MOST_SURPRISE, MOST_SURPRISE), TRIAL_TRUST) / positions);
}

bool model_costs(Arena *arena, const Subject *subject, const Study *study, const Draft *draft,
                 Partition scale_classes, TensorCosts **all) {
    const Graph *graph = draft->graph;
    TRY(ALLOCATE(arena, *all, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        if (!is_real_activation(tensor) || !tensor_elements(tensor)) continue;
        const Tensor *origin = subject->runnable->tensors[draft->choices[t].origin];
        TareType type = coarsest_type(draft, tensor);
        if (!type_is_code(type) || !is_real_activation(origin)) continue;
        if (range_is_empty(study->reach.ranges[origin->index])) continue;
        const Operator *op = tensor->producer;
        TensorCosts *costs = &(*all)[t];
        costs->is_copy = is_copy(draft, tensor, scale_classes);
        costs->is_symmetric = type == TARE_INT16 || subject->recipe->symmetric_activations;
        costs->is_capped = op && op->options.activation == ACTIVATION_RELU6;
        costs->feeds_weights = feeds_dense_weights(draft, tensor);
        TRY(fit_tails(arena, subject, study, origin, costs));
        TRY(weigh_channels(arena, &study->sensitivities[origin->index],
                           shape_channels(&tensor->shape), step_count(type), costs));
        if (op && op_descriptor(op)->quantization.scales == SCALES_FIXED) continue;
        const Sensitivity *sensitivity = &study->sensitivities[origin->index];
        costs->high_clipping = clipping_weight(tensor, sensitivity, costs->highs, 1,
                                               sensitivity->trial_highs, sensitivity->high_losses);
        costs->low_clipping = clipping_weight(tensor, sensitivity, costs->lows, -1,
                                              sensitivity->trial_lows, sensitivity->low_losses);
    }
    return true;
}

bool predict_clipping_loss(const Subject *subject, const Study *study, Draft *draft, double *loss) {
    SCOPED_ARENA(scratch);
    Partition classes;
    TensorCosts *costs;
    TRY(find_scale_classes(&scratch, subject->recipe, draft, &classes));
    TRY(model_costs(&scratch, subject, study, draft, classes, &costs));
    *loss = 0;
    for (size_t t = 0; t < draft->graph->tensor_count; t++) {
        if (!costs[t].highs || costs[t].is_copy) continue;
        Range range = range_with_zero(draft->choices[t].range);
        for (size_t c = 0; c < shape_channels(&draft->graph->tensors[t]->shape); c++)
            *loss += clipping_loss(&costs[t], c, range);
    }
    return true;
}

/* LOG_SOFTMAX is the one operator whose values can lie far outside its fixed range. */
static double fixed_floor(const Operator *op, TareType type) {
    if (!op || op->code != OP_LOG_SOFTMAX || type != TARE_INT8) return -INFINITY;
    FixedScale fixed = op_descriptor(op)->quantization.fixed_int8;
    return (double)fixed.scale * (INT8_MIN - fixed.zero_point);
}

bool predict_rounding_losses(Arena *arena, const Study *study, const Draft *draft,
                             double **losses) {
    const Graph *graph = draft->graph;
    TRY(ALLOCATE(arena, *losses, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        const Choice *choice = &draft->choices[t];
        if (!is_real_activation(tensor) || choice->origin == NO_ORIGIN || choice->is_exact)
            continue;
        const Sensitivity *sensitivity = &study->sensitivities[choice->origin];
        const float *live = sensitivity->live_gradient2;
        TareType type = coarsest_type(draft, tensor);
        if (!live || !type_is_code(type) || only_selects(tensor->producer)) continue;
        double least = fixed_floor(tensor->producer, type);
        for (size_t c = 0; c < shape_channels(&tensor->shape); c++) {
            double step = range_span(choice->range) / step_count(type) /
                          (choice->gains ? choice->gains[c] : 1);
            /* Values far under a step, as most of a softmax's are, lose no more than themselves. */
            double mean = sensitivity->mean[c], power = mean * mean + sensitivity->variance[c];
            (*losses)[t] += fmin(live[c] * step * step / 12, sensitivity->gradient2[c] * power);
            double lost = fmax(least - (mean - sqrt((double)sensitivity->variance[c])), 0);
            (*losses)[t] += sensitivity->gradient2[c] * lost * lost;
        }
    }
    return true;
}
