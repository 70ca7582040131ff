#include "quantize/simplify/simplify.h"

#include "base/numbers.h"
#include "check/target.h"
#include "engine/settle.h"
#include "graph/edit.h"
#include "ops/descriptor.h"
#include "quantize/simplify/passes.h"

/* Each round may find the count of one more loop in the fixed part of a dynamic shape. */
enum { MAX_ROUNDS = 4 };

/* The operators of a loop that is always written out, and about what each adds to the file. */
enum { SHORT_LOOP = 2048, OPERATOR_BYTES = 256 };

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

static bool settle_model(Model *model, size_t most_unrolled) {
    SettleOptions options = {.most_unrolled = most_unrolled, .keeps_dynamic = true};
    bool folded = true;
    for (int round = 0; folded && round < MAX_ROUNDS; round++) {
        for (size_t i = 0; i < model->graph_count; i++)
            if (is_entry(model->graphs[i])) TRY(graph_settle_with(model->graphs[i], &options));
        TRY(drop_unused_graphs(model));
        folded = false;
        for (size_t i = 0; i < model->graph_count; i++)
            TRY(fold_sizes(model->graphs[i], &folded) && graph_prune(model->graphs[i]));
    }
    return true;
}

/* Each turn that is written out makes the file longer, so where float may stay, long loops do too,
 * unless their shapes change. */
static bool find_unrolling_limit(const Model *model, const SimplifyOptions *options,
                                 size_t *limit) {
    SCOPED_ARENA(scratch);
    size_t constant_bytes = 0;
    bool has_loop = false;
    for (size_t i = 0; i < model->graph_count; i++) {
        const Graph *graph = model->graphs[i];
        for (size_t k = 0; k < graph->tensor_count; k++)
            constant_bytes += graph->tensors[k]->data_size;
        for (size_t k = 0; k < graph->operator_count; k++)
            has_loop |= graph->operators[k]->code == OP_WHILE;
    }
    *limit = 0;
    if (!has_loop || options->without_float || (options->target && options->target->host))
        return true;
    size_t wanted = options->weights_only ? 1 : MAX(SHORT_LOOP, constant_bytes / OPERATOR_BYTES);
    Model *trial;
    if (model_clone(&scratch, model, &trial) && settle_model(trial, wanted)) *limit = wanted;
    return *limit || last_error()->status != TARE_NO_MEMORY;
}

static void update_versions(Model *model) {
    for (size_t i = 0; i < model->graph_count; i++)
        for (size_t k = 0; k < model->graphs[i]->operator_count; k++)
            model->graphs[i]->operators[k]->version = op_version(model->graphs[i]->operators[k]);
}

bool simplify_model(Model *model, const SimplifyOptions *options) {
    /* Converters mark the sizes within loops as dynamic even where the inputs decide them. Only
     * LiteRT itself resizes inputs. */
    if (!has_dynamic_input(model) || (options->target && options->target != &litert_target))
        fix_all_sizes(model);
    for (size_t i = 0; i < model->graph_count; i++)
        TRY(widen_weights(model->graphs[i]));
    size_t most_unrolled;
    TRY(find_unrolling_limit(model, options, &most_unrolled) && settle_model(model, most_unrolled));
    bool changed = true;
    while (changed) {
        changed = false;
        for (size_t i = 0; i < model->graph_count; i++)
            TRY(rewrite_operators(model->graphs[i], options, &changed));
        if (changed) TRY(settle_model(model, most_unrolled));
    }
    update_versions(model);
    return true;
}
