#include "quantize/scale_classes.h"

#include "ops/descriptor.h"
#include "quantize/subject.h"

/* A range this much wider costs as much as rounding twice does. */
static const float TOLERATED_WIDENING = 1.4F;

typedef struct {
    Range range;
    bool is_pinned;
    bool is_exposed; /* something outside the class reads it, or the application writes it */
} Class;

typedef struct {
    const Draft *draft;
    Partition partition;
    Class *classes; /* by lowest member */
    bool guards_precision;
} Joining;

static Class merged(Class a, Class b) {
    Range range = a.is_pinned ? a.range : b.is_pinned ? b.range : range_union(a.range, b.range);
    return (Class){range, a.is_pinned || b.is_pinned, a.is_exposed || b.is_exposed};
}

static Class *class_of(const Joining *joining, const Tensor *tensor) {
    return &joining->classes[partition_find(joining->partition, tensor->index)];
}

static void join(const Joining *joining, const Tensor *a, const Tensor *b) {
    Class both = merged(*class_of(joining, a), *class_of(joining, b));
    partition_join(joining->partition, a->index, b->index);
    *class_of(joining, a) = both;
}

static bool ranges_equal(Range a, Range b) {
    return a.low == b.low && a.high == b.high;
}

static bool is_much_narrower(Range range, Range than) {
    return range_span(range) * TOLERATED_WIDENING < range_span(than);
}

static bool should_join(const Joining *joining, const Class *input, const Class *output,
                        bool is_alone) {
    if (input->is_pinned && output->is_pinned) return ranges_equal(input->range, output->range);
    if (is_alone) return true;
    if (input->is_pinned) {
        Range both = range_union(input->range, output->range);
        return range_span(both) <= range_span(input->range) * 1.005F;
    }
    if (!input->is_exposed) return true;
    if (output->is_pinned) return false;
    return !joining->guards_precision || !is_much_narrower(input->range, output->range);
}

static bool has_one_real_input(const Operator *op) {
    size_t count = 0;
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        count += op->inputs.items[slot] && op->inputs.items[slot]->type == TARE_FLOAT32;
    return count == 1;
}

static void join_operands(const Joining *joining, const Operator *op) {
    const Tensor *output = op->outputs.items[0];
    if (!is_real_activation(output)) return;
    for (size_t i = 1; i < op->outputs.count; i++)
        if (is_real_activation(op->outputs.items[i])) join(joining, output, op->outputs.items[i]);
    bool is_alone = has_one_real_input(op);
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (is_real_activation(input) &&
            should_join(joining, class_of(joining, input), class_of(joining, output), is_alone))
            join(joining, input, output);
    }
}

static void pin_fixed_output(Draft *draft, const Operator *op, FixedScale fixed) {
    TareAffine affine = tare_affine_from(fixed.scale, fixed.zero_point, TARE_CODES_INT8);
    Choice *choice = &draft->choices[op->outputs.items[0]->index];
    choice->range = (Range){tare_affine_dequantize(affine, affine.lowest),
                            tare_affine_dequantize(affine, affine.highest)};
    choice->is_pinned = true;
}

static ScaleRule scale_rule(const Draft *draft, const Operator *op) {
    if (!type_is_code(draft_precision(draft, op))) return SCALES_NONE;
    return op_descriptor(op)->quantization.scales;
}

bool find_scale_classes(Arena *arena, const TareRecipe *recipe, Draft *draft, Partition *classes) {
    SCOPED_ARENA(scratch);
    const Graph *graph = draft->graph;
    Joining joining = {draft, .guards_precision = recipe_runs(recipe, PASS_RANGES)};
    TRY(partition_create(arena, graph->tensor_count, &joining.partition));
    TRY(ALLOCATE(&scratch, joining.classes, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        const Operator *producer = tensor->producer;
        if (producer && scale_rule(draft, producer) == SCALES_FIXED)
            pin_fixed_output(draft, producer, op_descriptor(producer)->quantization.fixed_int8);
        joining.classes[t] = (Class){draft->choices[t].range, draft->choices[t].is_pinned,
                                     !producer || !graph_sole_consumer(graph, tensor)};
    }
    for (size_t i = 0; i < graph->operator_count; i++)
        if (scale_rule(draft, graph->operators[i]) == SCALES_SAME)
            join_operands(&joining, graph->operators[i]);
    for (size_t i = 0; i < recipe->state_count; i++) {
        const Tensor *input = find_named_tensor(graph, recipe->states[i].input);
        const Tensor *output = find_named_tensor(graph, recipe->states[i].output);
        if (input && output) join(&joining, input, output);
    }
    *classes = joining.partition;
    return true;
}

bool share_ranges(Draft *draft, Partition classes) {
    SCOPED_ARENA(scratch);
    Class *totals;
    TRY(ALLOCATE(&scratch, totals, draft->choice_count));
    for (size_t t = 0; t < draft->choice_count; t++) {
        Class own = {draft->choices[t].range, draft->choices[t].is_pinned};
        size_t lowest = partition_find(classes, t);
        totals[lowest] = lowest == t ? own : merged(totals[lowest], own);
    }
    for (size_t t = 0; t < draft->choice_count; t++)
        draft->choices[t].range = totals[partition_find(classes, t)].range;
    return true;
}
