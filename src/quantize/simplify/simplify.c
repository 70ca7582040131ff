#include "quantize/simplify/simplify.h"

#include "check/target.h"
#include "engine/settle.h"
#include "graph/edit.h"
#include "ops/descriptor.h"
#include "quantize/simplify/passes.h"

/* Each round may find the count of one more loop in the fixed part of a dynamic shape. */
enum { MAX_ROUNDS = 4 };

static bool is_entry(const Graph *graph) {
    for (size_t i = 0; i < graph->model->signature_count; i++)
        if (graph->model->signatures[i].graph == graph) return true;
    return graph->index == 0;
}

static bool has_dynamic_input(const Model *model) {
    for (size_t i = 0; i < model->graph_count; i++) {
        TensorList inputs = model->graphs[i]->inputs;
        for (size_t k = 0; k < inputs.count; k++)
            if (inputs.items[k]->dynamic_axes && is_entry(model->graphs[i])) return true;
    }
    return false;
}

static void fix_all_sizes(Model *model) {
    for (size_t i = 0; i < model->graph_count; i++)
        for (size_t k = 0; k < model->graphs[i]->tensor_count; k++)
            model->graphs[i]->tensors[k]->dynamic_axes = 0;
}

static bool settle_model(Model *model) {
    bool folded = true;
    for (int round = 0; folded && round < MAX_ROUNDS; round++) {
        for (size_t i = 0; i < model->graph_count; i++)
            if (is_entry(model->graphs[i]))
                TRY(graph_settle_with(model->graphs[i], &(SettleOptions){.keeps_dynamic = true}));
        TRY(drop_unused_graphs(model));
        folded = false;
        for (size_t i = 0; i < model->graph_count; i++)
            TRY(fold_sizes(model->graphs[i], &folded) && graph_prune(model->graphs[i]));
    }
    return true;
}

static bool measures_sizes(const Model *model) {
    for (size_t i = 0; i < model->graph_count; i++)
        for (size_t k = 0; k < model->graphs[i]->operator_count; k++)
            if (op_descriptor(model->graphs[i]->operators[k])->traits & TRAIT_READS_SHAPES)
                return true;
    return false;
}

static void update_versions(Graph *graph) {
    for (size_t i = 0; i < graph->operator_count; i++)
        graph->operators[i]->version = op_version(graph->operators[i]);
}

bool simplify_model(Model *model, const SimplifyOptions *options) {
    /* Converters mark the sizes within loops as dynamic even where the inputs decide them. */
    if (!has_dynamic_input(model)) fix_all_sizes(model);
    for (size_t i = 0; i < model->graph_count; i++)
        TRY(widen_weights(model->graphs[i]));
    TRY(settle_model(model));
    /* Only LiteRT itself resizes inputs, so elsewhere arithmetic on sizes would be in the way. */
    if (options->target && options->target != &litert_target && measures_sizes(model)) {
        fix_all_sizes(model);
        TRY(settle_model(model));
    }
    bool changed = true;
    while (changed) {
        changed = false;
        for (size_t i = 0; i < model->graph_count; i++)
            TRY(rewrite_operators(model->graphs[i], options, &changed));
        if (changed) TRY(settle_model(model));
    }
    for (size_t i = 0; i < model->graph_count; i++)
        update_versions(model->graphs[i]);
    return true;
}
