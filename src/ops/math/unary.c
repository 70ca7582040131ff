/* Operators that apply a function to each element. */
#include "kernels/wide/unary.h"

#include "ops/activation.h"
#include "ops/descriptor.h"
#include "ops/math/elementwise.h"
#include "ops/math/levels.h"
#include "ops/math/reduction.h"
#include "ops/operands.h"

static Unary function_of(const Operator *op) {
    static const Unary by_code[OPCODE_COUNT] = {
        [OP_LEAKY_RELU] = UNARY_LEAKY_RELU,
        [OP_HARD_SWISH] = UNARY_HARD_SWISH,
        [OP_LOGISTIC] = UNARY_LOGISTIC,
        [OP_TANH] = UNARY_TANH,
        [OP_ELU] = UNARY_ELU,
        [OP_GELU] = UNARY_GELU,
        [OP_ABS] = UNARY_ABS,
        [OP_NEG] = UNARY_NEG,
        [OP_SQUARE] = UNARY_SQUARE,
        [OP_SQRT] = UNARY_SQRT,
        [OP_RSQRT] = UNARY_RSQRT,
        [OP_EXP] = UNARY_EXP,
        [OP_LOG] = UNARY_LOG,
        [OP_SIN] = UNARY_SIN,
        [OP_COS] = UNARY_COS,
        [OP_FLOOR] = UNARY_FLOOR,
        [OP_CEIL] = UNARY_CEIL,
        [OP_ROUND] = UNARY_ROUND,
        [OP_SIGN] = UNARY_SIGN,
        [OP_FAKE_QUANT] = UNARY_SNAP,
    };
    if (op->code == OP_GELU && op->options.approximate) return UNARY_GELU_APPROXIMATE;
    return by_code[op->code]; /* the rest are clamps */
}

static bool choose_floats(const Operator *op, const Preparation *preparation, bool is_gradient,
                          Map *map) {
    TRY(require_all_of_type(op, TARE_FLOAT32));
    RealBounds bounds = {0};
    operator_clamps(op, &bounds);
    RealSettings settings = {bounds.low, bounds.high, op->options.alpha};
    if (op->code == OP_FAKE_QUANT) {
        Levels levels;
        TRY(fake_quant_levels(&op->options, &levels));
        settings = (RealSettings){levels.low, levels.high, levels.step};
    }
    UnaryKernel kernel = WIDE_KERNELS(unary_kernels, preparation->backend)->of[function_of(op)];
    return MAP_WITH(map, is_gradient ? kernel.gradient : kernel.value, settings,
                    preparation->arena);
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    Map map = {0};
    if (input->type == TARE_FLOAT32)
        TRY(choose_floats(op, preparation, false, &map));
    else if (type_is_code(input->type) && input->quantization.count)
        TRY(choose_unary_codes(op, preparation, &map));
    else
        TRY(choose_plain_arithmetic(op, preparation, &map));
    return map_operator(op, 1, map, preparation->arena, step);
}

/* A root whose input is checked first, as the runtimes refuse a negative one. */
typedef struct {
    Step root, least;
    int32_t zero_point;
} CheckedRoot;

static bool run_checked_root(const void *parameters, const Call *call) {
    const CheckedRoot *checked = parameters;
    if (call->first_part == 0) {
        int32_t least;
        TRY(run_whole(&checked->least, call->inputs, &least, call->scratch));
        REQUIRE(least >= checked->zero_point,
                "its input is negative, which has no root, and the runtimes stop on it; check that "
                "the samples are preprocessed as the model expects");
    }
    return checked->root.run(checked->root.parameters, call);
}

static bool prepare_root(const Operator *op, const Preparation *preparation, Step *step) {
    TRY(prepare(op, preparation, step));
    const Tensor *input = op->inputs.items[0];
    if (input->type == TARE_FLOAT32) return true;
    TareAffine codes = tensor_affine(input);
    if (codes.zero_point == codes.lowest) return true;

    CheckedRoot *checked;
    TRY(ALLOCATE(preparation->arena, checked, 1));
    *checked = (CheckedRoot){.root = *step, .zero_point = codes.zero_point};
    Reduction least = reduction_of(&input->shape, ALL_AXES, FOLD_MIN, input->type, preparation);
    TRY(reduction_prepare(&least, preparation->arena, &checked->least));
    step->run = run_checked_root;
    step->parameters = checked;
    step->scratch_size = checked->least.scratch_size;
    return true;
}

static bool prepare_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    Map map = {.inputs = {map_input(input, 0), map_input(input, 1), map_input(input, 2)},
               .input_count = 3,
               .shape = input->shape,
               .element_size = sizeof(float)};
    return choose_floats(op, preparation, true, &map) &&
           map_prepare(&map, preparation->arena, step);
}

static int abs_version(const Operator *op, int version) {
    const Tensor *input = op->inputs.items[0];
    if (input->type == TARE_INT32) return 5;
    return input->type == TARE_INT16 && !input->quantization.count ? 4 : version;
}

static int as_int8_for_uint8(const Operator *op, int version) {
    return op->inputs.items[0]->type == TARE_UINT8 ? 2 : version;
}

static int fake_quant_version(const Operator *op, int version) {
    return op->options.narrow_range ? 2 : version;
}

#define STAIRCASE(name)                                                                            \
    .code = OP_##name, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_same_shape,      \
    .traits = TRAIT_ELEMENTWISE
#define UNARY(name) STAIRCASE(name), .prepare = prepare, .prepare_gradient = prepare_gradient
#define ROOT(name) STAIRCASE(name), .prepare = prepare_root, .prepare_gradient = prepare_gradient

static const OpDescriptor descriptors[] = {
    {UNARY(RELU), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 3, as_int8_for_uint8}},
    {UNARY(RELU6), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 3}},
    {UNARY(RELU_N1_TO_1), .quantization = {SCALES_FREE}},
    {UNARY(RELU_0_TO_1), .quantization = {SCALES_FREE}},
    {UNARY(LEAKY_RELU), .quantization = {SCALES_FREE, true}, .versions = {1, 1, 2}},
    {UNARY(HARD_SWISH), .quantization = {SCALES_FREE}},
    {UNARY(LOGISTIC), .quantization = {SCALES_FIXED, true, {1.F / 256, -128}},
     .versions = {1, 2, 3}},
    {UNARY(TANH), .quantization = {SCALES_FIXED, true, {1.F / 128, 0}}, .versions = {1, 2, 3}},
    {UNARY(ELU), .quantization = {SCALES_FREE}},
    /* TensorFlow 2.19 has no int16 GELU. */
    {UNARY(GELU), .quantization = {SCALES_FREE}, .versions = {1, 2, 1, as_int8_for_uint8}},
    {UNARY(ABS), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 3, abs_version}},
    {UNARY(EXP), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 2}},
    {UNARY(LOG), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 2}},
    /* TensorFlow 2.19 cannot load an integer SQRT, so tare runs but never writes one. */
    {ROOT(SQRT), .versions = {1, 2, 2}},
    {ROOT(RSQRT), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 3}},
    {UNARY(NEG)},
    {UNARY(SQUARE)},
    {UNARY(SIN)},
    {UNARY(COS)},
    {UNARY(FAKE_QUANT), .versions = {.refine = fake_quant_version}},
    {STAIRCASE(FLOOR), .prepare = prepare},
    {STAIRCASE(CEIL), .prepare = prepare},
    {STAIRCASE(ROUND), .prepare = prepare},
    {STAIRCASE(SIGN), .prepare = prepare},
};

OP_FAMILY(unary, descriptors);
