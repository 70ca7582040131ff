#include "graph/graph.h"

Tensor *operator_input(const Operator *op, size_t slot) {
    return slot < op->inputs.count ? op->inputs.items[slot] : NULL;
}

const char *operator_name(const Operator *op) {
    return op->code == OP_CUSTOM && op->custom_name ? op->custom_name : opcode_name(op->code);
}

size_t operator_subgraph_count(const Operator *op) {
    if (op->code == OP_WHILE || op->code == OP_IF) return 2;
    return op->code == OP_CALL_ONCE || op->code == OP_STABLEHLO_COMPOSITE ||
           op->code == OP_STABLEHLO_REDUCE_WINDOW;
}

bool fail_in_operator(const Operator *op) {
    if (!op->outputs.count) return FAIL_IN("operator %zu (%s)", op->position, operator_name(op));
    return FAIL_IN("operator %zu (%s, \"%.120s\")", op->position, operator_name(op),
                   op->outputs.items[0]->name);
}

bool tensor_list_has(TensorList list, const Tensor *tensor) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] == tensor) return true;
    return false;
}

bool graph_holds(const Graph *graph, const Operator *op) {
    return op->position < graph->operator_count && graph->operators[op->position] == op;
}

Operator *graph_sole_consumer(const Graph *graph, const Tensor *tensor) {
    bool alone = tensor->consumer_count == 1 && !tensor_list_has(graph->outputs, tensor);
    return alone ? tensor->consumers[0] : NULL;
}

size_t graph_activation_bytes(const Graph *graph) {
    size_t bytes = 0;
    for (size_t i = 0; i < graph->tensor_count; i++)
        if (!graph->tensors[i]->data) bytes += tensor_bytes(graph->tensors[i]);
    return bytes;
}

static const Signature *first_signature(const Graph *graph) {
    static const Signature none;
    for (size_t i = 0; i < graph->model->signature_count; i++)
        if (graph->model->signatures[i].graph == graph) return &graph->model->signatures[i];
    return &none;
}

static const char *port_name(const Port *ports, size_t count, const Tensor *tensor) {
    for (size_t i = 0; i < count; i++)
        if (ports[i].tensor == tensor) return ports[i].name;
    return tensor->name;
}

const char *graph_input_name(const Graph *graph, size_t input) {
    const Signature *signature = first_signature(graph);
    return port_name(signature->inputs, signature->input_count, graph->inputs.items[input]);
}

const char *graph_output_name(const Graph *graph, size_t output) {
    const Signature *signature = first_signature(graph);
    return port_name(signature->outputs, signature->output_count, graph->outputs.items[output]);
}
