/* The part of tables.h that serves the planner, which fuses tables into their producers. */
#include "ops/math/elementwise.h"
#include "ops/math/tables.h"

static MapChooser *chooser_of(OpCode code) {
    switch (code) {
    case OP_RELU:
    case OP_RELU6:
    case OP_RELU_N1_TO_1:
    case OP_RELU_0_TO_1:
    case OP_LEAKY_RELU:
    case OP_HARD_SWISH:
    case OP_LOGISTIC:
    case OP_TANH:
    case OP_ELU:
    case OP_GELU:
    case OP_ABS:
    case OP_EXP:
    case OP_LOG: return choose_unary_codes;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_MAXIMUM:
    case OP_MINIMUM:
    case OP_SQUARED_DIFFERENCE:
    case OP_PRELU: return choose_binary_codes;
    case OP_QUANTIZE: return choose_requantization;
    default: return NULL;
    }
}

static bool holds_bytes(const Tensor *tensor) {
    return (tensor->type == TARE_INT8 || tensor->type == TARE_UINT8) &&
           tensor->quantization.count == 1;
}

bool operator_has_table(const Operator *op) {
    if (!chooser_of(op->code) || !holds_bytes(op->outputs.items[0])) return false;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (!holds_bytes(input) || input->sparsity) return false;
        if (input->data ? tensor_elements(input) != 1
                        : !shape_equal(&input->shape, &op->outputs.items[0]->shape))
            return false;
    }
    return true;
}

bool operator_table(const Operator *op, const Preparation *preparation,
                    const CodeTable *const *inputs, CodeTable *output) {
    SCOPED_ARENA(arena);
    Preparation brief = *preparation;
    brief.arena = &arena;
    Map map = {0};
    TRY(chooser_of(op->code)(op, &brief, &map) || fail_in_operator(op));
    tabulate(&map, op, inputs, output);
    return true;
}
