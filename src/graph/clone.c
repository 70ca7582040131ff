#include "graph/edit.h"

static bool translate(Arena *arena, const Graph *clone, TensorList source, TensorList *list) {
    *list = (TensorList){0};
    for (size_t i = 0; i < source.count; i++)
        TRY(APPEND(arena, list->items, list->count,
                   source.items[i] ? clone->tensors[source.items[i]->index] : NULL));
    return true;
}

static bool clone_graph(Model *model, const Graph *source) {
    Graph *graph;
    TRY(model_add_graph(model, source->name, &graph));
    for (size_t i = 0; i < source->tensor_count; i++) {
        Tensor *tensor;
        TRY(graph_add_tensor(graph, source->tensors[i], &tensor));
    }
    for (size_t i = 0; i < source->operator_count; i++) {
        SCOPED_ARENA(scratch);
        Operator op = *source->operators[i];
        TRY(translate(&scratch, graph, op.inputs, &op.inputs));
        TRY(translate(&scratch, graph, op.outputs, &op.outputs));
        TRY(translate(&scratch, graph, op.intermediates, &op.intermediates));
        TRY(graph_insert_operator(graph, i, &op, NULL));
    }
    return translate(model->arena, graph, source->inputs, &graph->inputs) &&
           translate(model->arena, graph, source->outputs, &graph->outputs);
}

static bool clone_ports(const Graph *graph, const Port *source, size_t source_count, Port **ports,
                        size_t *count) {
    for (size_t i = 0; i < source_count; i++)
        TRY(APPEND(graph->model->arena, *ports, *count,
                   (Port){source[i].name, graph->tensors[source[i].tensor->index]}));
    return true;
}

static bool clone_signature(Model *model, const Signature *source) {
    Signature copy = {.key = source->key, .graph = model->graphs[source->graph->index]};
    TRY(clone_ports(copy.graph, source->inputs, source->input_count, &copy.inputs,
                    &copy.input_count));
    TRY(clone_ports(copy.graph, source->outputs, source->output_count, &copy.outputs,
                    &copy.output_count));
    return APPEND(model->arena, model->signatures, model->signature_count, copy);
}

bool model_clone(Arena *arena, const Model *source, Model **clone) {
    Model *model;
    TRY(ALLOCATE(arena, model, 1));
    *model = (Model){
        .arena = arena, .description = source->description, .file_details = source->file_details};
    for (size_t i = 0; i < source->graph_count; i++)
        TRY(clone_graph(model, source->graphs[i]));
    for (size_t i = 0; model->graphs && i < source->signature_count; i++)
        TRY(clone_signature(model, &source->signatures[i]));
    for (size_t i = 0; i < source->metadata_count; i++)
        TRY(APPEND(arena, model->metadata, model->metadata_count, source->metadata[i]));
    *clone = model;
    return true;
}
