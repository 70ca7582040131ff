#include "graph/edit.h"
#include "graph/values.h"
#include "quantize/simplify/passes.h"

/* An operator that takes integer weights but computes in float, as hybrid kernels do. */
static bool computes_reals(const Operator *op) {
    if (!op->outputs.count || op->outputs.items[0]->type != TARE_FLOAT32) return false;
    if (op->code == OP_CUSTOM || operator_subgraph_count(op)) return false;
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        if (op->inputs.items[slot] && op->inputs.items[slot]->type == TARE_FLOAT32) return true;
    return op->code == OP_EMBEDDING_LOOKUP;
}

static bool is_compressed(const Tensor *tensor) {
    if (!tensor || !tensor->data) return false;
    if (tensor->type == TARE_FLOAT16 || tensor->type == TARE_BFLOAT16) return true;
    return tensor->sparsity || (tensor->quantization.count && type_bits(tensor->type) <= 8);
}

static bool widen(Graph *graph, const Tensor *weights, Tensor **widened) {
    const float *reals;
    TRY(constant_reals(graph->model->arena, weights, &reals));
    Tensor like = {.name = weights->name, .type = TARE_FLOAT32, .shape = weights->shape};
    tensor_set_data(&like, reals);
    return graph_add_tensor(graph, &like, widened);
}

bool widen_weights(Graph *graph) {
    SCOPED_ARENA(scratch);
    Tensor **widened;
    TRY(ALLOCATE(&scratch, widened, graph->tensor_count));
    for (size_t i = 0; i < graph->operator_count; i++) {
        Operator *op = graph->operators[i];
        if (op->code == OP_DENSIFY || !computes_reals(op)) continue;
        for (size_t slot = 0; slot < op->inputs.count; slot++) {
            const Tensor *weights = op->inputs.items[slot];
            if (!is_compressed(weights)) continue;
            if (!widened[weights->index]) TRY(widen(graph, weights, &widened[weights->index]));
            TRY(graph_set_operator_input(graph, op, slot, widened[weights->index]));
            op->options.asymmetric_inputs = false;
        }
    }
    return true;
}
