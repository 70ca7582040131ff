#include "quantize/calibrate/visible.h"

#include "ops/activation.h"
#include "ops/descriptor.h"

/* Applications compare logits with thresholds, or decode them in more than 8 bits. */
static const float LOGIT_REACH = 9;
static const float ABSURD_FACTOR = 300;

typedef struct {
    const Subject *subject;
    const Extremes *extremes;
    Range *visible;
    float saturation; /* -log of half a step of a function that runs from 0 to 1 */
} Sight;

Operator *silu_gate(const Operator *multiply) {
    if (multiply->code != OP_MUL || multiply->options.activation != ACTIVATION_NONE) return NULL;
    for (size_t side = 0; side < 2; side++) {
        Operator *gate = multiply->inputs.items[side]->producer;
        if (gate && gate->code == OP_LOGISTIC &&
            gate->inputs.items[0] == multiply->inputs.items[1 - side])
            return gate;
    }
    return NULL;
}

static Range seen_range(const Sight *sight, const Tensor *tensor) {
    if (!tensor->data) return sight->extremes[tensor->index].range;
    Range range = EMPTY_RANGE;
    sight->subject->kernels->widen_range(tensor->data, tensor_elements(tensor), &range.low,
                                         &range.high);
    return range;
}

static Range visible_before_clamp(Range visible, RealBounds bounds) {
    return range_clamped(visible, (Range){bounds.low, bounds.high});
}

/* A term is invisible once no value of the other can bring the sum back into sight. Samples that
 * were not seen may reach further, hence the margin. */
static Range visible_in_sum(const Sight *sight, const Operator *op, size_t slot, Range sum) {
    RealBounds bounds;
    if (activation_real_bounds(op->options.activation, &bounds))
        sum = visible_before_clamp(sum, bounds);
    const Tensor *other = op->inputs.items[1 - slot];
    Range seen = seen_range(sight, other);
    if (range_is_empty(seen)) return WHOLE_RANGE;
    if (!other->data) seen = (Range){fminf(seen.low, 0) * 1.25F, fmaxf(seen.high, 0) * 1.25F};
    if (op->code == OP_SUB && slot == 1) return (Range){seen.low - sum.high, seen.high - sum.low};
    if (op->code == OP_SUB) seen = (Range){-seen.high, -seen.low};
    return (Range){sum.low - seen.high, sum.high - seen.low};
}

static Range visible_in_product(const Sight *sight, const Operator *op, size_t slot,
                                Range product) {
    const Operator *gate = silu_gate(op);
    if (gate && op->inputs.items[slot] == gate->inputs.items[0])
        return (Range){-sight->saturation, INFINITY};
    const Tensor *other = op->inputs.items[1 - slot];
    if (!other->data || tensor_elements(other) != 1) return WHOLE_RANGE;
    float factor = *(const float *)other->data;
    return factor > 0 ? (Range){product.low / factor, product.high / factor} : WHOLE_RANGE;
}

/* Saturated entries must together weigh less than half a step beside the row's maximum. */
static Range visible_in_softmax(const Sight *sight, const Operator *op) {
    const Tensor *input = op->inputs.items[0];
    float peak = sight->extremes[input->index].lowest_peak;
    if (!isfinite(peak) || !(op->options.beta > 0)) return WHOLE_RANGE;
    float depth = sight->saturation + logf((float)shape_channels(&input->shape));
    return (Range){peak - depth / op->options.beta, INFINITY};
}

static Range visible_through(const Sight *sight, const Operator *op, size_t slot) {
    Range result = EMPTY_RANGE;
    for (size_t i = 0; i < op->outputs.count; i++)
        result = range_union(result, sight->visible[op->outputs.items[i]->index]);
    RealBounds bounds;
    if (operator_clamps(op, &bounds)) return visible_before_clamp(result, bounds);
    float reach = sight->saturation;
    switch (op->code) {
    case OP_LOGISTIC: return (Range){-reach, reach};
    case OP_TANH: return (Range){-reach / 2, reach / 2};
    case OP_HARD_SWISH: return (Range){-3, INFINITY};
    case OP_GELU: return (Range){-sqrtf(2 * reach), INFINITY};
    case OP_ELU: return (Range){-reach, INFINITY};
    case OP_SOFTMAX: return visible_in_softmax(sight, op);
    case OP_ADD:
    case OP_SUB: return visible_in_sum(sight, op, slot, result);
    case OP_MUL: return visible_in_product(sight, op, slot, result);
    case OP_SELECT:
    case OP_SELECT_V2: return result;
    case OP_MAX_POOL_2D:
    case OP_REDUCE_MAX: {
        float lowest = fminf(seen_range(sight, op->outputs.items[0]).low, 0);
        return (Range){fmaxf(result.low, 1.25F * lowest), result.high};
    }
    default: return op_descriptor(op)->traits & TRAIT_MOVES_DATA ? result : WHOLE_RANGE;
    }
}

bool find_visible_ranges(Arena *arena, const Subject *subject, const Extremes *extremes,
                         const bool *logits, Range **visible) {
    const Graph *graph = subject->runnable;
    bool is_wide = recipe_activation_type(subject->recipe) == TARE_INT16;
    Sight sight = {subject, extremes, .saturation = logf(is_wide ? 65536 : 512) + 0.1F};
    TRY(ALLOCATE(arena, sight.visible, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++)
        sight.visible[t] = EMPTY_RANGE;
    float reach = fmaxf(LOGIT_REACH, sight.saturation);
    for (size_t i = 0; i < graph->outputs.count; i++) {
        size_t t = graph->outputs.items[i]->index;
        sight.visible[t] = logits && logits[t] ? (Range){-reach, reach} : WHOLE_RANGE;
    }
    for (size_t position = graph->operator_count; position-- > 0;) {
        const Operator *op = graph->operators[position];
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            const Tensor *input = op->inputs.items[slot];
            if (!is_real_activation(input)) continue;
            Range range = visible_through(&sight, op, slot);
            sight.visible[input->index] = range_union(sight.visible[input->index],
                                                      range_is_empty(range) ? WHOLE_RANGE : range);
        }
    }
    *visible = sight.visible;
    return true;
}

Range visible_past_masks(Range seen, Range visible) {
    Range cut = range_clamped(seen, visible);
    float limit = ABSURD_FACTOR * fmaxf(range_span(cut), 1);
    return (Range){seen.low < -limit ? cut.low : -INFINITY,
                   seen.high > limit ? cut.high : INFINITY};
}
