/* Rules for how data flows through a graph: shapes, float islands and needless conversions. */
#include "check/checker.h"
#include "check/shapes.h"

static bool is_integer_step(const Operator *op) {
    return op->code != OP_QUANTIZE && op->code != OP_DEQUANTIZE && type_is_code(data_type(op)) &&
           is_affine(result(op));
}

/* A float operator is on an island if integers lie both before and after it. */
static void check_islands(Checker *checker, bool *before, bool *after) {
    const Graph *graph = checker->graph;
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        before[i] = is_integer_step(op);
        for (size_t slot = 0; slot < op->inputs.count; slot++)
            if (operand(op, slot)->producer)
                before[i] |= before[operand(op, slot)->producer->position];
    }
    for (size_t i = graph->operator_count; i-- > 0;) {
        const Operator *op = graph->operators[i];
        after[i] |= is_integer_step(op);
        for (size_t slot = 0; slot < op->inputs.count; slot++)
            if (operand(op, slot)->producer)
                after[operand(op, slot)->producer->position] |= after[i];
    }
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        if (before[i] && after[i] && data_type(op) == TARE_FLOAT32 &&
            result(op)->type == TARE_FLOAT32)
            flag(checker, RULE_FLOAT, EFFECT_WARNING, op, NULL,
                 "it runs in float32 between integer operators");
    }
}

static void check_requantization(Checker *checker, const Operator *op) {
    const Tensor *input = operand(op, 0), *output = result(op);
    const Operator *producer = input->producer;
    if (op->code != OP_QUANTIZE || !is_affine(output)) return;
    if (same_affine(input, output))
        flag(checker, RULE_REQUANTIZATION, EFFECT_WARNING, op, NULL,
             "its input already has scale %g and zero point %d", tensor_scale(input, 0),
             tensor_affine(input).zero_point);
    else if (producer && input->consumer_count == 1 &&
             !tensor_list_has(checker->graph->outputs, input) &&
             (producer->code == OP_DEQUANTIZE ||
              (producer->code == OP_QUANTIZE && input->type == output->type)))
        flag(checker, RULE_REQUANTIZATION, EFFECT_WARNING, op, NULL,
             "it follows operator %zu (%s), and one QUANTIZE could do the work of both",
             producer->position, operator_name(producer));
}

/* Runtimes work shapes out for themselves, so a stated shape counts only once it is confirmed. */
static void check_operands(Checker *checker, const Operator *op, bool *known) {
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (!input || input->data || input->is_variable) continue;
        if (!known[input->index] || INDEX_TYPES & TYPE_BIT(input->type)) return;
    }
    if (operator_subgraph_count(op)) return;
    bool confirmed;
    if (confirm_shapes(op, &confirmed)) {
        for (size_t i = 0; i < op->outputs.count; i++)
            known[op->outputs.items[i]->index] = confirmed;
        return;
    }
    if (last_error()->status == TARE_INVALID)
        flag(checker, RULE_OPERANDS, EFFECT_REFUSED, op, NULL, "%s", last_error()->message);
    checker->out_of_memory |= last_error()->status == TARE_NO_MEMORY;
}

static void check_is_written(Checker *checker, const Tensor *tensor, bool is_input) {
    if (is_input || tensor->data || tensor->producer || tensor->is_variable ||
        !tensor->consumer_count)
        return;
    /* A compiled operator's scratch memory is such a tensor. */
    if (tensor->consumers[0]->code != OP_CUSTOM)
        flag(checker, RULE_OPERANDS, EFFECT_REFUSED, tensor->consumers[0], tensor,
             "it is read, but is no input or constant, and nothing writes it");
}

bool check_flow(Checker *checker) {
    SCOPED_ARENA(scratch);
    const Graph *graph = checker->graph;
    bool *known, *before, *after;
    TRY(ALLOCATE(&scratch, known, graph->tensor_count) &&
        ALLOCATE(&scratch, before, graph->operator_count) &&
        ALLOCATE(&scratch, after, graph->operator_count));
    for (size_t i = 0; i < graph->inputs.count; i++)
        known[graph->inputs.items[i]->index] = true;
    for (size_t i = 0; i < graph->tensor_count; i++) {
        check_is_written(checker, graph->tensors[i], known[i]);
        known[i] &= graph->index == 0 && graph->tensors[i]->shape.rank &&
                    graph->tensors[i]->dynamic_axes <= 1;
    }
    for (size_t i = 0; i < graph->operator_count; i++) {
        check_operands(checker, graph->operators[i], known);
        check_requantization(checker, graph->operators[i]);
    }
    if (checker->target->float_operators) check_islands(checker, before, after);
    return true;
}
