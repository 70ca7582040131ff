/* Operators that apply a function to two tensors that broadcast. */
#include "kernels/wide/binary.h"

#include "base/numbers.h"
#include "ops/activation.h"
#include "ops/descriptor.h"
#include "ops/math/elementwise.h"
#include "ops/math/reduction.h"
#include "ops/math/tables.h"
#include "ops/operands.h"

static bool choose_floats(const Operator *op, const Preparation *preparation, Map *map,
                          BinaryKernel *kernel) {
    static const Binary by_code[OPCODE_COUNT] = {
        [OP_ADD] = BINARY_ADD,
        [OP_SUB] = BINARY_SUB,
        [OP_MUL] = BINARY_MUL,
        [OP_DIV] = BINARY_DIV,
        [OP_MAXIMUM] = BINARY_MAXIMUM,
        [OP_MINIMUM] = BINARY_MINIMUM,
        [OP_SQUARED_DIFFERENCE] = BINARY_SQUARED_DIFFERENCE,
        [OP_PRELU] = BINARY_PRELU,
        [OP_POW] = BINARY_POW,
        [OP_FLOOR_DIV] = BINARY_FLOOR_DIV,
        [OP_FLOOR_MOD] = BINARY_FLOOR_MOD,
        [OP_ATAN2] = BINARY_ATAN2,
    };
    RealBounds bounds;
    TRY(require_all_of_type(op, TARE_FLOAT32));
    TRY(activation_real_bounds(op->options.activation, &bounds));
    RealSettings settings = {bounds.low, bounds.high};
    *kernel = WIDE_KERNELS(binary_kernels, preparation->backend)->of[by_code[op->code]];
    return MAP_WITH(map, kernel->value, settings, preparation->arena);
}

static bool is_one_constant(const Tensor *tensor) {
    return tensor->data && !tensor->sparsity && tensor_elements(tensor) == 1;
}

/* With one constant, a function of two bytes is a table of the other. */
static bool prepare_table(const Operator *op, const Preparation *preparation, Map map, size_t slot,
                          Step *step) {
    CodeTable identity = identity_table(), table;
    const CodeTable *inputs[2] = {0};
    inputs[slot] = &identity;
    tabulate(&map, op, inputs, &table);
    const Tensor *input = op->inputs.items[slot];
    map = (Map){.inputs = {map_input(input, slot)}, .input_count = 1, input->shape, 1};
    return map_table(&table, preparation, &map) && map_prepare(&map, preparation->arena, step);
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *left = op->inputs.items[0];
    Map map = {0};
    if (left->type == TARE_FLOAT32) {
        BinaryKernel kernel;
        TRY(choose_floats(op, preparation, &map, &kernel));
    } else if (type_is_code(left->type) && left->quantization.count) {
        TRY(choose_binary_codes(op, preparation, &map));
        for (size_t slot = 0; slot < 2 && left->type != TARE_INT16; slot++)
            if (is_one_constant(op->inputs.items[1 - slot]))
                return prepare_table(op, preparation, map, slot, step);
    } else {
        TRY(choose_plain_arithmetic(op, preparation, &map));
    }
    return map_operator(op, 2, map, preparation->arena, step);
}

static bool prepare_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *output = op->outputs.items[0];
    Map maps[2] = {{.inputs = {map_input(op->inputs.items[0], 0), map_input(op->inputs.items[1], 1),
                               map_input(output, 2), map_input(output, 3)},
                    .input_count = 4}};
    BinaryKernel kernel;
    TRY(choose_floats(op, preparation, &maps[0], &kernel));
    maps[1] = maps[0];
    for (size_t slot = 0; slot < 2; slot++)
        maps[slot].kernel = kernel.gradients[slot];
    return prepare_broadcast_gradients(op, preparation, maps, step);
}

static bool broadcasts_past_rank_4(const Operator *op) {
    const Shape *left = &op->inputs.items[0]->shape, *right = &op->inputs.items[1]->shape;
    return !shape_equal(left, right) && MAX(left->rank, right->rank) > 4;
}

static int add_version(const Operator *op, int version) {
    const Tensor *input = op->inputs.items[0];
    if (input->type == TARE_INT64) return 4;
    if (input->type != TARE_INT16) return version;
    if (!input->quantization.count) return 5;
    return op->options.power_of_two_scales ? 1 : version;
}

static int sub_version(const Operator *op, int version) {
    TareType type = op->inputs.items[0]->type;
    if (type == TARE_INT16 && !op->options.power_of_two_scales) return version;
    if (type == TARE_INT64) return 4;
    if (broadcasts_past_rank_4(op)) return 3;
    return type == TARE_INT16 ? 1 : version;
}

static int mul_version(const Operator *op, int version) {
    const Tensor *left = op->inputs.items[0], *right = op->inputs.items[1];
    const Tensor *output = op->outputs.items[0];
    if (left->type == TARE_UINT32) return 7;
    if (left->type == TARE_INT64) return 5;
    if (left->type == TARE_INT16) return left->quantization.count ? version : 7;
    if (!left->quantization.count || !right->quantization.count || !output->quantization.count)
        return version;
    float ratio = tensor_scale(left, 0) * tensor_scale(right, 0) / tensor_scale(output, 0);
    return ratio >= 1 ? 3 : version;
}

static int div_version(const Operator *op, int version) {
    return broadcasts_past_rank_4(op) ? 2 : version;
}

static int choice_version(const Operator *op, int version) {
    return broadcasts_past_rank_4(op) ? MAX(version, 3) : version;
}

static int floor_div_version(const Operator *op, int version) {
    return op->inputs.items[0]->type == TARE_INT32 ? 1 : version;
}

#define STAIRCASE(name)                                                                            \
    .code = OP_##name, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_broadcast_shape, \
    .prepare = prepare, .traits = TRAIT_ELEMENTWISE
#define BINARY(name) STAIRCASE(name), .prepare_gradient = prepare_gradient

static const OpDescriptor descriptors[] = {
    {BINARY(ADD), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 3, add_version}},
    {BINARY(SUB), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 5, sub_version}},
    {BINARY(MUL), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 4, mul_version}},
    /* The runtimes' integer DIV gives nonsense for quotients near 0, so tare never writes it. */
    {BINARY(DIV), .versions = {.refine = div_version}},
    {BINARY(MAXIMUM), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 4, choice_version}},
    {BINARY(MINIMUM), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 4, choice_version}},
    {BINARY(SQUARED_DIFFERENCE), .quantization = {SCALES_FREE}, .versions = {1, 2}},
    {BINARY(PRELU), .quantization = {SCALES_FREE, .symmetric_slots = 1 << 1}},
    {BINARY(POW)},
    {BINARY(ATAN2)},
    {BINARY(FLOOR_MOD), .versions = {1, 2, 2}},
    {STAIRCASE(FLOOR_DIV), .versions = {2, 3, 3, floor_div_version}},
};

OP_FAMILY(binary, descriptors);
