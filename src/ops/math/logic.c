/* Comparisons, the logic of their results, and selection by them. */
#include "base/numbers.h"
#include "kernels/wide/convert.h"
#include "ops/descriptor.h"
#include "ops/math/integers.h"
#include "ops/math/reduction.h"
#include "ops/math/rescale.h"

static unsigned outcomes_of(OpCode code) {
    switch (code) {
    case OP_LESS: return OUTCOME_LESS;
    case OP_LESS_EQUAL: return OUTCOME_LESS | OUTCOME_EQUAL;
    case OP_GREATER: return OUTCOME_GREATER;
    case OP_GREATER_EQUAL: return OUTCOME_GREATER | OUTCOME_EQUAL;
    case OP_EQUAL: return OUTCOME_EQUAL;
    default: return OUTCOME_LESS | OUTCOME_GREATER | OUTCOME_NAN;
    }
}

/* For the types that no lane holds. */
static void compare_wide(const void *settings, const void *const *inputs, void *output,
                         size_t count) {
    const Comparison *comparison = settings;
    TareType type = comparison->codes.inputs[0].type;
    for (size_t first = 0; first < count; first += INTEGER_BATCH) {
        int64_t a[INTEGER_BATCH], b[INTEGER_BATCH];
        size_t batch = MIN(count - first, INTEGER_BATCH);
        integers_widen(type, inputs[0], first, batch, a);
        integers_widen(type, inputs[1], first, batch, b);
        for (size_t i = 0; i < batch; i++) {
            unsigned outcome = (unsigned)OUTCOME_LESS << ((a[i] >= b[i]) + (a[i] > b[i]));
            ((bool *)output)[first + i] = comparison->outcomes & outcome;
        }
    }
}

/* The runtimes compare codes as real numbers with 8 fraction bits. */
static bool scale_comparison(const Operator *op, const Preparation *preparation,
                             CodeArithmetic *codes) {
    codes->headroom = 8;
    codes->output.single_rounding = preparation->single_rounding;
    for (size_t slot = 0; slot < 2; slot++) {
        const Tensor *input = op->inputs.items[slot];
        TRY(require_quantized(input));
        codes->inputs[slot] = code_input(input);
        TRY(multiplier_of(tensor_scale(input, 0), &codes->inputs[slot].multiplier));
    }
    return true;
}

static bool prepare_comparison(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *left = op->inputs.items[0];
    TRY(require_type_in(left, TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_BOOL) | INTEGER_TYPES));
    TRY(require_type(op->inputs.items[1], left->type));
    TRY(require_type(op->outputs.items[0], TARE_BOOL));
    const CodeKernels *kernels = WIDE_KERNELS(code_kernels, preparation->backend);
    Comparison comparison = {{.inputs = {{left->type}, {left->type}}}, outcomes_of(op->code)};
    MapKernel *kernel = compare_wide;
    if (left->type == TARE_FLOAT32) kernel = kernels->compare_reals;
    if (left->type == TARE_INT32) kernel = kernels->compare;
    if (type_is_code(left->type)) {
        kernel = kernels->compare;
        /* LiteRT orders int16 codes as they are, whatever their scales. */
        bool heeds_scales =
            left->type != TARE_INT16 || op->code == OP_EQUAL || op->code == OP_NOT_EQUAL;
        if (heeds_scales && left->quantization.count)
            TRY(scale_comparison(op, preparation, &comparison.codes));
    }
    Map map = {0};
    return MAP_WITH(&map, kernel, comparison, preparation->arena) &&
           map_operator(op, 2, map, preparation->arena, step);
}

static bool prepare_logic(const Operator *op, const Preparation *preparation, Step *step) {
    static const CodeArithmetic booleans = {.output = {TARE_BOOL}};
    static const ByteClamp negation = {.high = 1, .flip_after = 1};
    TRY(require_all_of_type(op, TARE_BOOL));
    const CodeKernels *kernels = WIDE_KERNELS(code_kernels, preparation->backend);
    Map map = {op->code == OP_LOGICAL_OR ? kernels->maximum : kernels->minimum,
               .settings = &booleans};
    if (op->code == OP_LOGICAL_NOT) map = (Map){kernels->clamp_bytes, .settings = &negation};
    return map_operator(op, op->inputs.count, map, preparation->arena, step);
}

/* SELECT's condition may be a vector that picks whole slices along the first axis. */
static Shape condition_shape(const Operator *op) {
    Shape shape = op->inputs.items[0]->shape;
    if (op->code == OP_SELECT && shape.rank == 1)
        while (shape.rank < op->inputs.items[1]->shape.rank)
            shape.dims[shape.rank++] = 1;
    return shape;
}

static bool infer_selection(Operator *op) {
    Shape shape = condition_shape(op);
    return broadcast_shapes(&shape, &op->inputs.items[1]->shape, &shape) &&
           broadcast_shapes(&shape, &op->inputs.items[2]->shape, &op->outputs.items[0]->shape);
}

static bool describe_selection(const Operator *op, const Preparation *preparation, Map *map) {
    const Tensor *chosen = op->inputs.items[1], *output = op->outputs.items[0];
    TRY(require_type(op->inputs.items[0], TARE_BOOL));
    TRY(require_type_in(chosen, TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_FLOAT16) |
                                    TYPE_BIT(TARE_BOOL) | INTEGER_TYPES));
    TRY(require_type(op->inputs.items[2], chosen->type) && require_type(output, chosen->type));
    *map = (Map){.inputs = {{condition_shape(op), sizeof(bool), 0},
                            map_input(chosen, 1),
                            map_input(op->inputs.items[2], 2)},
                 .input_count = 3,
                 .shape = output->shape,
                 .element_size = type_bytes(output->type, 1)};
    return MAP_WITH(map, WIDE_KERNELS(convert_kernels, preparation->backend)->select,
                    map->element_size, preparation->arena);
}

static bool prepare_selection(const Operator *op, const Preparation *preparation, Step *step) {
    Map map;
    return describe_selection(op, preparation, &map) && map_prepare(&map, preparation->arena, step);
}

static bool prepare_selection_gradient(const Operator *op, const Preparation *preparation,
                                       Step *step) {
    static const float zero[1 + KERNEL_OVERREAD / sizeof(float)];
    Map maps[3];
    for (size_t slot = 1; slot < 3; slot++) {
        TRY(describe_selection(op, preparation, &maps[slot]));
        maps[slot].inputs[slot] = map_input(op->outputs.items[0], 4);
        maps[slot].inputs[3 - slot] = (MapInput){.element_size = sizeof(float), .data = zero};
    }
    return prepare_broadcast_gradients(op, preparation, maps, step);
}

static int select_version(const Operator *op, int version) {
    (void)version;
    for (size_t slot = 0; slot < 3; slot++)
        if (op->inputs.items[slot]->shape.rank == 5) return 3;
    return 1; /* LiteRT goes by the condition's type, which is always bool */
}

#define ELEMENTWISE(name, count, function)                                                         \
    .code = OP_##name, .inputs = {count, count}, .outputs = {1, 1}, .prepare = (function)
#define BROADCAST(name, count, function)                                                           \
    ELEMENTWISE(name, count, function), .infer_shapes = infer_broadcast_shape,                     \
                                        .traits = TRAIT_ELEMENTWISE
#define SELECTION(name)                                                                            \
    ELEMENTWISE(name, 3, prepare_selection), .infer_shapes = infer_selection,                      \
                                             .prepare_gradient = prepare_selection_gradient,       \
                                             .quantization = {SCALES_SAME, true}

/* Comparisons have no rule for quantization: their quantized kernels cannot tell values within
 * 1/256 apart, and TFLite Micro's abort on a scale of 1 or more. */
static const OpDescriptor descriptors[] = {
    {BROADCAST(EQUAL, 2, prepare_comparison), .versions = {1, 2, 5}},
    {BROADCAST(NOT_EQUAL, 2, prepare_comparison), .versions = {1, 2, 4}},
    {BROADCAST(LESS, 2, prepare_comparison), .versions = {1, 2, 3}},
    {BROADCAST(LESS_EQUAL, 2, prepare_comparison), .versions = {1, 2, 1}},
    {BROADCAST(GREATER, 2, prepare_comparison), .versions = {1, 2, 1}},
    {BROADCAST(GREATER_EQUAL, 2, prepare_comparison), .versions = {1, 2, 3}},
    {BROADCAST(LOGICAL_AND, 2, prepare_logic)},
    {BROADCAST(LOGICAL_OR, 2, prepare_logic)},
    {BROADCAST(LOGICAL_NOT, 1, prepare_logic)},
    {SELECTION(SELECT), .versions = {.refine = select_version}},
    {SELECTION(SELECT_V2)},
};

OP_FAMILY(logic, descriptors);
