#include "quantize/equalize/gates.h"

#include "graph/edit.h"
#include "quantize/calibrate/visible.h"
#include "quantize/linear.h"

/* With 254 steps between -3 and 3, adding 3 is exact. */
static const Range HARD_GATE_INPUT = {-3, 3 * 128.0F / 127}, HARD_GATE = {0, 6 * 255.0F / 254};
static const Range SOFT_GATE_INPUT = {-6.3F, 6.3F};

bool gate_behind(const Draft *draft, Tensor *input, Gate *gate) {
    Linear layer;
    if (!float_linear_of(input->producer, &layer) || layer.weights->consumer_count > 1)
        return false;
    if (input->producer->options.activation != ACTIVATION_NONE) return false;
    if (tensor_list_has(draft->graph->outputs, input)) return false;
    for (size_t i = 0; i < input->consumer_count; i++) {
        Operator *op = input->consumers[i], *logistic = silu_gate(op);
        bool is_hard = op->code == OP_HARD_SWISH && input->consumer_count == 1;
        bool is_soft = logistic && input->consumer_count == 2 &&
                       logistic->inputs.items[0] == input &&
                       graph_sole_consumer(draft->graph, logistic->outputs.items[0]) &&
                       draft_precision(draft, logistic) == TARE_INT8;
        if (!is_hard && !is_soft) continue;
        *gate = (Gate){input, op->outputs.items[0], logistic};
        return draft_precision(draft, op) == TARE_INT8;
    }
    return false;
}

void snap_gate_gains(float *gains, size_t channels) {
    float least = INFINITY;
    for (size_t c = 0; c < channels; c++)
        least = fminf(least, gains[c]);
    for (size_t c = 0; c < channels; c++)
        gains[c] = least * UINT8_MAX / fminf(ceilf(UINT8_MAX * least / gains[c]), UINT8_MAX);
}

float gate_input_factor(const Gate *gate) {
    return gate->logistic ? 1 : 1.0F / 6;
}

/* Inserts `*tensor = code(*tensor, constant)` before the operator, in the operator's precision. */
static bool insert_step(Draft *draft, const Operator *before, OpCode code, const char *suffix,
                        const float *constants, size_t count, Range range, Tensor **tensor) {
    Graph *graph = draft->graph;
    Tensor *constant, *result;
    TRY(graph_derive_tensor(graph, before->outputs.items[0], suffix, &result));
    TRY(graph_add_constant(graph, result, "constant", TARE_FLOAT32, (Shape){1, {(int32_t)count}},
                           constants, &constant));
    TRY(draft_cover_tensors(draft));
    draft->choices[result->index] =
        (Choice){draft_precision(draft, before), range, .is_pinned = true, .origin = NO_ORIGIN};
    Operator op = {.code = code, .inputs = TENSORS(*tensor, constant), .outputs = TENSORS(result)};
    if (code == OP_ADD) op.options.activation = ACTIVATION_RELU6;
    *tensor = result;
    return graph_insert_operator(graph, before->position, &op, NULL);
}

static bool become_product(Graph *graph, Operator *hard_swish, Tensor *factor) {
    hard_swish->code = OP_MUL;
    hard_swish->options = (Options){0};
    hard_swish->file_details = NULL;
    return graph_set_operator_input(graph, hard_swish, 1, factor);
}

bool split_gate(Draft *draft, const Gate *gate) {
    SCOPED_ARENA(scratch);
    size_t channels = shape_channels(&gate->input->shape);
    float *inverses, three = 3;
    TRY(ALLOCATE(&scratch, inverses, channels));
    for (size_t c = 0; c < channels; c++)
        inverses[c] = 1 / draft->choices[gate->input->index].gains[c];
    Operator *reader = gate->logistic ? gate->logistic : gate->output->producer;
    Tensor *plain = gate->input;
    TRY(insert_step(draft, reader, OP_MUL, "plain", inverses, channels,
                    gate->logistic ? SOFT_GATE_INPUT : HARD_GATE_INPUT, &plain));
    if (gate->logistic) return graph_set_operator_input(draft->graph, reader, 0, plain);
    return insert_step(draft, reader, OP_ADD, "gate", &three, 1, HARD_GATE, &plain) &&
           become_product(draft->graph, reader, plain);
}

bool expand_wide_hard_swishes(Draft *draft) {
    const float three = 3, sixth = 1.0F / 6;
    for (size_t i = 0; i < draft->graph->operator_count; i++) {
        Operator *op = draft->graph->operators[i];
        if (op->code != OP_HARD_SWISH || draft_precision(draft, op) != TARE_INT16) continue;
        Tensor *gate = op->inputs.items[0];
        TRY(insert_step(draft, op, OP_ADD, "shifted", &three, 1, (Range){0, 6}, &gate));
        TRY(insert_step(draft, op, OP_MUL, "gate", &sixth, 1, (Range){0, 1}, &gate));
        TRY(become_product(draft->graph, op, gate));
    }
    return true;
}
