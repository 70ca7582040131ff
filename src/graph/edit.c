#include "graph/edit.h"

#include <string.h>

bool model_add_graph(Model *model, const char *name, Graph **graph) {
    TRY(ALLOCATE(model->arena, *graph, 1));
    **graph = (Graph){.model = model, .index = model->graph_count, .name = name};
    return APPEND(model->arena, model->graphs, model->graph_count, *graph);
}

bool graph_add_tensor(Graph *graph, const Tensor *like, Tensor **tensor) {
    Arena *arena = graph->model->arena;
    Tensor *added;
    TRY(DUPLICATE(arena, added, like, 1));
    added->index = graph->tensor_count;
    added->producer = NULL;
    added->consumers = NULL;
    added->consumer_count = 0;
    *tensor = added;
    return APPEND(arena, graph->tensors, graph->tensor_count, added);
}

static bool add_named(Graph *graph, Tensor like, const Tensor *owner, const char *suffix,
                      Tensor **tensor) {
    like.name = arena_format(graph->model->arena, "%s/%s", owner->name, suffix);
    return like.name && graph_add_tensor(graph, &like, tensor);
}

bool graph_derive_tensor(Graph *graph, const Tensor *like, const char *suffix, Tensor **tensor) {
    Tensor derived = {.type = like->type,
                      .shape = like->shape,
                      .dynamic_axes = like->dynamic_axes,
                      .quantization = like->quantization};
    return add_named(graph, derived, like, suffix, tensor);
}

bool graph_add_constant(Graph *graph, const Tensor *owner, const char *suffix, TareType type,
                        Shape shape, const void *values, Tensor **tensor) {
    Tensor constant = {.type = type, .shape = shape};
    tensor_set_data(&constant, arena_copy(graph->model->arena, values, tensor_bytes(&constant), 1));
    return constant.data && add_named(graph, constant, owner, suffix, tensor);
}

static bool add_consumer(Graph *graph, Tensor *tensor, Operator *op) {
    return !tensor || APPEND(graph->model->arena, tensor->consumers, tensor->consumer_count, op);
}

static void drop_consumer(Tensor *tensor, const Operator *op) {
    for (size_t i = tensor ? tensor->consumer_count : 0; i-- > 0;) {
        if (tensor->consumers[i] != op) continue;
        tensor->consumers[i] = tensor->consumers[--tensor->consumer_count];
        return;
    }
}

static void renumber_operators(Graph *graph, size_t first) {
    for (size_t i = first; i < graph->operator_count; i++)
        graph->operators[i]->position = i;
}

static bool own_list(Arena *arena, TensorList *list) {
    return DUPLICATE(arena, list->items, list->items, list->count);
}

bool graph_insert_operator(Graph *graph, size_t position, const Operator *like,
                           Operator **inserted) {
    Arena *arena = graph->model->arena;
    Operator *op;
    TRY(DUPLICATE(arena, op, like, 1));
    TRY(own_list(arena, &op->inputs) && own_list(arena, &op->outputs));
    if (op->intermediates.count) TRY(own_list(arena, &op->intermediates));
    for (size_t i = 0; i < op->inputs.count; i++)
        TRY(add_consumer(graph, op->inputs.items[i], op));
    for (size_t i = 0; i < op->outputs.count; i++)
        op->outputs.items[i]->producer = op;
    TRY(APPEND(arena, graph->operators, graph->operator_count, op));
    Operator **place = graph->operators + position;
    memmove(place + 1, place, (graph->operator_count - 1 - position) * sizeof *place);
    *place = op;
    renumber_operators(graph, position);
    if (inserted) *inserted = op;
    return true;
}

static void unlink_operator(Operator *op) {
    for (size_t i = 0; i < op->inputs.count; i++)
        drop_consumer(op->inputs.items[i], op);
    for (size_t i = 0; i < op->outputs.count; i++)
        if (op->outputs.items[i]->producer == op) op->outputs.items[i]->producer = NULL;
}

void graph_remove_operator(Graph *graph, Operator *op) {
    unlink_operator(op);
    Operator **place = graph->operators + op->position;
    memmove(place, place + 1, (--graph->operator_count - op->position) * sizeof *place);
    renumber_operators(graph, op->position);
}

bool graph_set_operator_input(Graph *graph, Operator *op, size_t slot, Tensor *tensor) {
    if (slot >= op->inputs.count) {
        Tensor **longer;
        TRY(ALLOCATE(graph->model->arena, longer, slot + 1));
        memcpy(longer, op->inputs.items, op->inputs.count * sizeof *longer);
        op->inputs = (TensorList){longer, slot + 1};
    }
    drop_consumer(op->inputs.items[slot], op);
    op->inputs.items[slot] = tensor;
    return add_consumer(graph, tensor, op);
}

void operator_set_output(Operator *op, size_t slot, Tensor *tensor) {
    if (op->outputs.items[slot]->producer == op) op->outputs.items[slot]->producer = NULL;
    op->outputs.items[slot] = tensor;
    tensor->producer = op;
}

bool graph_redirect_consumers(Graph *graph, Tensor *old, Tensor *replacement) {
    while (old != replacement && old->consumer_count) {
        Operator *op = old->consumers[old->consumer_count - 1];
        for (size_t slot = 0; slot < op->inputs.count; slot++)
            if (op->inputs.items[slot] == old)
                TRY(graph_set_operator_input(graph, op, slot, replacement));
    }
    return true;
}

void graph_replace_output(Graph *graph, const Tensor *old, Tensor *replacement) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        if (graph->outputs.items[i] == old) graph->outputs.items[i] = replacement;
    for (size_t s = 0; s < graph->model->signature_count; s++) {
        Signature *signature = &graph->model->signatures[s];
        for (size_t i = 0; i < signature->output_count; i++)
            if (signature->outputs[i].tensor == old) signature->outputs[i].tensor = replacement;
    }
}

static void mark(bool *used, TensorList list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]) used[list.items[i]->index] = true;
}

static void mark_ports(bool *used, const Port *ports, size_t count) {
    for (size_t i = 0; i < count; i++)
        used[ports[i].tensor->index] = true;
}

static bool is_needed(const Operator *op, const bool *used) {
    for (size_t i = 0; i < op->outputs.count; i++)
        if (used[op->outputs.items[i]->index]) return true;
    return op->outputs.count == 0 || op->code == OP_CUSTOM || operator_subgraph_count(op);
}

bool graph_prune(Graph *graph) {
    SCOPED_ARENA(scratch);
    bool *used;
    TRY(ALLOCATE(&scratch, used, graph->tensor_count));
    mark(used, graph->inputs);
    mark(used, graph->outputs);
    for (size_t s = 0; s < graph->model->signature_count; s++) {
        const Signature *signature = &graph->model->signatures[s];
        if (signature->graph != graph) continue;
        mark_ports(used, signature->inputs, signature->input_count);
        mark_ports(used, signature->outputs, signature->output_count);
    }
    for (size_t i = graph->operator_count; i-- > 0;) {
        Operator *op = graph->operators[i];
        if (is_needed(op, used)) {
            mark(used, op->inputs);
            mark(used, op->outputs);
            mark(used, op->intermediates);
        } else {
            unlink_operator(op);
            graph->operators[i] = NULL;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < graph->operator_count; i++)
        if (graph->operators[i]) graph->operators[kept++] = graph->operators[i];
    graph->operator_count = kept;
    renumber_operators(graph, 0);
    kept = 0;
    for (size_t i = 0; i < graph->tensor_count; i++) {
        if (!used[i]) continue;
        graph->tensors[kept] = graph->tensors[i];
        graph->tensors[kept]->index = kept;
        kept++;
    }
    graph->tensor_count = kept;
    return true;
}
