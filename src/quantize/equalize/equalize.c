#include "quantize/equalize/equalize.h"

#include <stdlib.h>

#include "quantize/equalize/adapters.h"
#include "quantize/equalize/centres.h"
#include "quantize/equalize/gates.h"
#include "quantize/equalize/optimize.h"
#include "quantize/linear.h"
#include "quantize/scale_classes.h"

/* A split gate must save this share of the loss. Together they may add this share of the work,
 * unless they divide the loss by this factor. */
static const double WORTHWHILE_SAVING = 0.01, SPARE_WORK = 0.08, DECISIVE_FACTOR = 2.5;

typedef struct {
    Gate gate;
    double saving, work;
} Split;

static int by_falling_value(const void *a, const void *b) {
    const Split *first = a, *second = b;
    double difference = second->saving * first->work - first->saving * second->work;
    if (difference != 0) return difference > 0 ? 1 : -1;
    return first->gate.input->index > second->gate.input->index ? 1 : -1;
}

static bool optimize_with(Arena *arena, const Tradeoff *tradeoff, const bool *split_gates,
                          Optimum *optimum) {
    return find_channel_classes(arena, tradeoff->draft, split_gates, &optimum->classes) &&
           optimize(arena, tradeoff, optimum);
}

/* Credits each tensor's saving to the gate whose gains it shares. */
static bool credit_savings(const Graph *graph, const Optimum *without, const Optimum *with,
                           Split *splits, size_t count) {
    SCOPED_ARENA(scratch);
    Split **owners;
    TRY(ALLOCATE(&scratch, owners, with->classes.count));
    for (size_t i = 0; i < count; i++) {
        size_t set = channel_class(&with->classes, splits[i].gate.input, 0);
        /* Gains can be snapped to suit one gate only. */
        if (owners[set]) owners[set]->saving = splits[i].saving = -INFINITY;
        if (set != PINNED_CLASS) owners[set] = &splits[i];
    }
    for (size_t t = 0; t < graph->tensor_count; t++) {
        if (without->losses[t] == 0) continue;
        Split *owner = owners[channel_class(&with->classes, graph->tensors[t], 0)];
        if (owner) owner->saving += without->losses[t] - with->losses[t];
    }
    return true;
}

/* Marks the gates that are worth splitting, and leaves `optimum` as it is if there are none. */
static bool choose_splits(Arena *arena, const Tradeoff *tradeoff, bool *is_split,
                          Optimum *optimum) {
    SCOPED_ARENA(scratch);
    const Graph *graph = tradeoff->draft->graph;
    Split *splits = NULL;
    size_t count = 0, chosen = 0;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        Split split = {0};
        is_split[t] = tradeoff->costs[t].highs &&
                      gate_behind(tradeoff->draft, graph->tensors[t], &split.gate);
        if (!is_split[t]) continue;
        split.work = ELEMENT_WORK * (double)tensor_elements(split.gate.input) *
                     (split.gate.logistic ? 2 : 1);
        TRY(APPEND(&scratch, splits, count, split));
    }
    if (!count) return true;
    Optimum with;
    TRY(optimize_with(&scratch, tradeoff, is_split, &with));
    TRY(credit_savings(graph, optimum, &with, splits, count));
    qsort(splits, count, sizeof *splits, by_falling_value);
    double spare = DECISIVE_FACTOR * with.total_loss < optimum->total_loss
                       ? INFINITY
                       : SPARE_WORK * graph_work(graph);
    for (const Split *split = splits; split < splits + count; split++) {
        bool pays = split->saving > WORTHWHILE_SAVING * with.total_loss && split->work <= spare;
        is_split[split->gate.input->index] = pays;
        if (pays) spare -= split->work;
        chosen += pays;
    }
    return !chosen || optimize_with(arena, tradeoff, is_split, optimum);
}

static bool snap_gains(const Tensor *tensor, Optimum *optimum) {
    SCOPED_ARENA(scratch);
    size_t channels = shape_channels(&tensor->shape);
    float *gains;
    TRY(ALLOCATE(&scratch, gains, channels));
    for (size_t c = 0; c < channels; c++)
        gains[c] = optimum->gains[channel_class(&optimum->classes, tensor, c)];
    snap_gate_gains(gains, channels);
    for (size_t c = 0; c < channels; c++) {
        size_t set = channel_class(&optimum->classes, tensor, c);
        if (set != PINNED_CLASS) optimum->gains[set] = gains[c];
    }
    return true;
}

static bool note_choice(Draft *draft, Tensor *tensor, const Optimum *optimum,
                        Partition scale_classes, bool is_split) {
    Choice *choice = &draft->choices[tensor->index];
    Gate gate;
    float factor = is_split && gate_behind(draft, tensor, &gate) ? gate_input_factor(&gate) : 1;
    Range range = optimum->ranges[partition_find(scale_classes, tensor->index)];
    if (!range_is_empty(range)) choice->range = (Range){range.low * factor, range.high * factor};
    size_t channels = shape_channels(&tensor->shape);
    float *gains;
    TRY(ALLOCATE(draft->graph->model->arena, gains, channels));
    for (size_t c = 0; c < channels; c++) {
        gains[c] = factor * optimum->gains[channel_class(&optimum->classes, tensor, c)];
        if (gains[c] != 1 || is_split) choice->gains = gains;
    }
    return true;
}

static ChannelMap map_of(const Draft *draft, const Tensor *tensor) {
    return (ChannelMap){draft->choices[tensor->index].gains, draft->choices[tensor->index].centres};
}

/* Makes the graph compute what the choices say that its tensors hold. */
static bool apply_choices(Draft *draft, const bool *is_split) {
    SCOPED_ARENA(scratch);
    Graph *graph = draft->graph;
    size_t tensor_count = graph->tensor_count;
    Tensor **remapped; /* by weights */
    TRY(ALLOCATE(&scratch, remapped, tensor_count));
    for (size_t t = 0; t < tensor_count; t++) {
        Operator *op = graph->tensors[t]->producer;
        Linear layer;
        Gate gate;
        if (op && draft->choices[t].is_adapter) TRY(finish_adapter(draft, op));
        if (!op || !float_linear_of(op, &layer)) continue;
        ChannelMap input = map_of(draft, layer.data), output = map_of(draft, layer.output);
        if (!input.gains && !input.centres && !output.gains && !output.centres) continue;
        if (is_split[t] && gate_behind(draft, layer.output, &gate)) TRY(split_gate(draft, &gate));
        Tensor **shared = &remapped[layer.weights->index];
        TRY(linear_remap(graph, op, input, output, *shared));
        if (input.gains || output.gains) *shared = op->inputs.items[layer.rule->weights_slot];
    }
    return draft_cover_tensors(draft);
}

bool equalize(const Subject *subject, const Study *study, Draft *draft) {
    SCOPED_ARENA(scratch);
    const TareRecipe *recipe = subject->recipe;
    const Graph *graph = draft->graph;
    bool levels = recipe_runs(recipe, PASS_EQUALIZE), *is_split;
    Tradeoff tradeoff = {draft, .pool = subject->job->pool};
    TensorCosts *costs;
    Optimum optimum;
    if (levels) TRY(insert_adapters(subject, study, draft));
    TRY(find_scale_classes(&scratch, recipe, draft, &tradeoff.scale_classes));
    TRY(share_ranges(draft, tradeoff.scale_classes));
    TRY(model_costs(&scratch, subject, study, draft, tradeoff.scale_classes, &costs));
    tradeoff.costs = costs;
    if (recipe_runs(recipe, PASS_CENTRE)) TRY(choose_centres(draft, costs));
    TRY(levels ? find_channel_classes(&scratch, draft, NULL, &optimum.classes)
               : pin_every_channel(&scratch, draft, &optimum.classes));
    TRY(optimize(&scratch, &tradeoff, &optimum) &&
        ALLOCATE(&scratch, is_split, graph->tensor_count));
    if (recipe_runs(recipe, PASS_SPLIT_GATES))
        TRY(choose_splits(&scratch, &tradeoff, is_split, &optimum));
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (is_split[t]) TRY(snap_gains(graph->tensors[t], &optimum));
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (is_real_activation(graph->tensors[t]))
            TRY(note_choice(draft, graph->tensors[t], &optimum, tradeoff.scale_classes,
                            is_split[t]));
    return apply_choices(draft, is_split);
}
