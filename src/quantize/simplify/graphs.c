#include "quantize/simplify/passes.h"

/* Settling has bounded the depth. */
static void mark_used(const Graph *graph, bool *used) {
    if (used[graph->index]) return;
    used[graph->index] = true;
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        for (size_t k = 0; k < operator_subgraph_count(op); k++)
            mark_used(graph->model->graphs[op->options.subgraphs[k]], used);
    }
}

static void renumber_calls(const Graph *graph) {
    for (size_t i = 0; i < graph->operator_count; i++) {
        Operator *op = graph->operators[i];
        int32_t *callees = op->options.subgraphs;
        for (size_t k = 0; k < operator_subgraph_count(op); k++)
            callees[k] = (int32_t)graph->model->graphs[callees[k]]->index;
    }
}

bool drop_unused_graphs(Model *model) {
    SCOPED_ARENA(scratch);
    bool *used;
    TRY(ALLOCATE(&scratch, used, model->graph_count));
    mark_used(model->graphs[0], used);
    for (size_t i = 0; i < model->signature_count; i++)
        mark_used(model->signatures[i].graph, used);
    size_t kept = 0;
    for (size_t i = 0; i < model->graph_count; i++)
        if (used[i]) model->graphs[i]->index = kept++;
    for (size_t i = 0; i < model->graph_count; i++)
        if (used[i]) renumber_calls(model->graphs[i]);
    for (size_t i = 0; i < model->graph_count; i++)
        if (used[i]) model->graphs[model->graphs[i]->index] = model->graphs[i];
    model->graph_count = kept;
    return true;
}
