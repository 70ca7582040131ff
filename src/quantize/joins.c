#include "quantize/joins.h"

#include "analysis/outputs.h"
#include "graph/edit.h"
#include "quantize/precision.h"
#include "quantize/subject.h"

static const float UNLIKE_FACTOR = 2;
enum { MOST_NESTING = 8 };

static bool split_ports(Arena *arena, Signature *signature, const Tensor *whole, TensorList parts) {
    Port *ports = NULL;
    size_t count = 0;
    for (size_t p = 0; p < signature->output_count; p++) {
        const Port *port = &signature->outputs[p];
        if (port->tensor != whole) TRY(APPEND(arena, ports, count, *port));
        for (size_t i = 0; port->tensor == whole && i < parts.count; i++) {
            Port part = {arena_format(arena, "%s_%zu", port->name, i), parts.items[i]};
            TRY(part.name && APPEND(arena, ports, count, part));
        }
    }
    signature->outputs = ports;
    signature->output_count = count;
    return true;
}

static bool split_output(Graph *graph, const Tensor *whole, TensorList parts) {
    Model *model = graph->model;
    TensorList outputs = {0};
    for (size_t i = 0; i < graph->outputs.count; i++) {
        TensorList added =
            graph->outputs.items[i] == whole ? parts : (TensorList){graph->outputs.items + i, 1};
        for (size_t k = 0; k < added.count; k++)
            TRY(APPEND(model->arena, outputs.items, outputs.count, added.items[k]));
    }
    graph->outputs = outputs;
    for (size_t i = 0; i < model->signature_count; i++)
        TRY(split_ports(model->arena, &model->signatures[i], whole, parts));
    return true;
}

bool split_joined_outputs(Graph *graph, bool *has_split) {
    SCOPED_ARENA(scratch);
    Graph *runnable;
    Outputs outputs;
    TRY(settle_copy(&scratch, graph, &runnable) && outputs_find(&scratch, runnable, &outputs));
    for (size_t i = 0; i < outputs.tensors.count; i++) {
        const Judged *judged = &outputs.judged[outputs.wholes[i]];
        const Tensor *whole = graph->tensors[outputs.tensors.items[i]->index];
        TensorList parts = {0};
        if (!judged->part_count || !tensor_list_has(graph->outputs, whole)) continue;
        for (size_t part = 1; part <= judged->part_count; part++)
            TRY(APPEND(&scratch, parts.items, parts.count,
                       graph->tensors[judged[part].source->index]));
        TRY(split_output(graph, whole, parts));
        *has_split = true;
    }
    return graph_prune(graph);
}

static bool is_join(const Operator *op) {
    return op->code == OP_CONCATENATION || op->code == OP_PACK;
}

static bool has_unlike_parts(const Draft *draft, const Operator *join) {
    float whole = range_span(draft->choices[join->outputs.items[0]->index].range);
    for (size_t slot = 0; slot < join->inputs.count; slot++) {
        const Tensor *part = join->inputs.items[slot];
        if (is_real_activation(part) &&
            UNLIKE_FACTOR * range_span(draft->choices[part->index].range) < whole)
            return true;
    }
    return false;
}

/* Whether the tensor is now made in float. */
static bool join_in_float(const TareRecipe *recipe, Draft *draft, const Tensor *tensor,
                          int nesting) {
    const Operator *op = tensor->producer;
    if (!is_real_activation(tensor) || !op || nesting > MOST_NESTING) return false;
    if (!is_join(op) && !operator_keeps_values(op) && op->code != OP_TRANSPOSE) return false;
    if (tensor->consumer_count > (nesting ? 1 : 0) || kept_precision(recipe, op) != UNSTATED_TYPE)
        return false;
    bool is_float = is_join(op) && has_unlike_parts(draft, op);
    for (size_t slot = 0; slot < (is_join(op) ? op->inputs.count : 1); slot++)
        is_float |= join_in_float(recipe, draft, op->inputs.items[slot], nesting + 1);
    if (is_float) draft_set_precision(draft, op, TARE_FLOAT32);
    return is_float;
}

void join_outputs_in_float(const TareRecipe *recipe, Draft *draft) {
    if (recipe->output_type != TARE_FLOAT32 || !recipe_allows_float(recipe)) return;
    for (size_t i = 0; i < draft->graph->outputs.count; i++)
        join_in_float(recipe, draft, draft->graph->outputs.items[i], 0);
}
