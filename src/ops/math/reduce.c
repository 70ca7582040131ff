/* MEAN, SUM and the other operators that fold axes away. */
#include <math.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "ops/descriptor.h"
#include "ops/math/integers.h"
#include "ops/math/reduction.h"
#include "ops/math/rescale.h"

/* An axis may be named twice, and a scalar ignores them all. */
static bool axes_of(const Operator *op, AxisSet *axes) {
    const Tensor *list = op->inputs.items[1];
    TRY(require_type_in(list, INDEX_TYPES) && require_constant(list));
    int rank = op->inputs.items[0]->shape.rank, axis;
    *axes = 0;
    for (size_t i = 0; i < tensor_elements(list) && rank; i++) {
        TRY(normalize_axis(integer_at(list->type, list->data, i), rank, &axis));
        *axes |= 1U << axis;
    }
    return true;
}

static Shape reduced_shape(const Shape *input, AxisSet axes, bool keep_dims) {
    Shape shape = {0};
    for (int axis = 0; axis < input->rank; axis++) {
        if (!(axes >> axis & 1))
            shape.dims[shape.rank++] = input->dims[axis];
        else if (keep_dims)
            shape.dims[shape.rank++] = 1;
    }
    return shape;
}

static bool infer_shapes(Operator *op) {
    AxisSet axes;
    TRY(axes_of(op, &axes));
    op->outputs.items[0]->shape =
        reduced_shape(&op->inputs.items[0]->shape, axes, op->options.keep_dims);
    return true;
}

static Fold fold_of(const Operator *op) {
    switch (op->code) {
    case OP_REDUCE_MAX:
    case OP_REDUCE_ANY: return FOLD_MAX;
    case OP_REDUCE_MIN:
    case OP_REDUCE_ALL: return FOLD_MIN;
    case OP_REDUCE_PROD: return FOLD_PRODUCT;
    default: return FOLD_SUM;
    }
}

/* A mean's division goes into the multiplier, with as many more bits as there is room for. */
static TareMultiplier divided(TareMultiplier multiplier, size_t terms) {
    int bits = MIN(63 - __builtin_clzll(terms), 31 + multiplier.exponent);
    return (TareMultiplier){(int32_t)(((uint64_t)multiplier.mantissa << bits) / terms),
                            multiplier.exponent - bits};
}

static bool finish_codes(const Operator *op, const Preparation *preparation, Reduction *reduction) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    CodeArithmetic finish = {.inputs = {{TARE_INT32}},
                             .output = {output->type, tare_multiplier(1), 0, INT16_MIN, INT16_MAX}};
    if (input->type == TARE_BOOL) {
        finish.output.low = false;
        finish.output.high = true;
    } else if (fold_of(op) == FOLD_SUM) {
        size_t terms = reduction_terms(reduction);

        TRY(rescaling_of(op, preparation, &finish));
        finish.inputs[0].type = TARE_INT32;
        finish.inputs[0].zero_point =
            (int32_t)wrapping_product(finish.inputs[0].zero_point, (int64_t)terms);
        if (op->code == OP_MEAN)
            finish.output.multiplier = divided(finish.output.multiplier, MAX(terms, 1));
    }
    return MAP_WITH(&reduction->finish, WIDE_KERNELS(code_kernels, preparation->backend)->rescale,
                    finish, preparation->arena);
}

static bool finish_floats(const Operator *op, const Preparation *preparation,
                          Reduction *reduction) {
    if (op->code != OP_MEAN) return true;
    RealSettings mean = {-INFINITY, INFINITY, (float)MAX(reduction_terms(reduction), 1)};
    return MAP_WITH(&reduction->finish, WIDE_KERNELS(fold_kernels, preparation->backend)->divide,
                    mean, preparation->arena);
}

/* Sizes and counts, which are few, have int64 results and no vectors. */
#define DEFINE_FOLDER(name, Type, combine)                                                         \
    static void name(const FoldBlock *block, const Type *values, int64_t *results,                 \
                     size_t result_stride, size_t term_stride) {                                   \
        for (size_t i = 0; i < block->results; i++)                                                \
            for (size_t term = 0; term < block->terms; term++)                                     \
                results[i] = combine(results[i], values[i * result_stride + term * term_stride]);  \
    }                                                                                              \
    static void name##_down(const FoldBlock *block, const void *values, void *results) {           \
        name(block, values, results, 1, block->stride);                                            \
    }                                                                                              \
    static void name##_across(const FoldBlock *block, const void *values, void *results) {         \
        name(block, values, results, block->stride, 1);                                            \
    }
#define DEFINE_FOLDERS(bits)                                                                       \
    DEFINE_FOLDER(sum_##bits, int##bits##_t, wrapping_sum)                                         \
    DEFINE_FOLDER(max_##bits, int##bits##_t, MAX)                                                  \
    DEFINE_FOLDER(min_##bits, int##bits##_t, MIN)                                                  \
    DEFINE_FOLDER(product_##bits, int##bits##_t, wrapping_product)                                 \
    static const Folder folders_##bits[] = {                                                       \
        [FOLD_SUM] = {sum_##bits##_down, sum_##bits##_across, 0},                                  \
        [FOLD_MAX] = {max_##bits##_down, max_##bits##_across, INT##bits##_MIN},                    \
        [FOLD_MIN] = {min_##bits##_down, min_##bits##_across, INT##bits##_MAX},                    \
        [FOLD_PRODUCT] = {product_##bits##_down, product_##bits##_across, 1}}
DEFINE_FOLDERS(32);
DEFINE_FOLDERS(64);

typedef struct {
    TareType type;
    int64_t divisor;
} IntegerFinish;

static void divide_integers(const void *settings, const void *const *inputs, void *output,
                            size_t count) {
    const IntegerFinish *finish = settings;
    for (size_t i = 0; i < count; i++)
        integers_narrow(finish->type, &(int64_t){((const int64_t *)inputs[0])[i] / finish->divisor},
                        1, output, i);
}

static bool integer_reduction(const Operator *op, AxisSet axes, Arena *arena,
                              Reduction *reduction) {
    const Tensor *input = op->inputs.items[0];
    *reduction = (Reduction){input->shape, axes,
                             (input->type == TARE_INT32 ? folders_32 : folders_64)[fold_of(op)],
                             type_bytes(input->type, 1), sizeof(int64_t)};
    size_t divisor = op->code == OP_MEAN ? MAX(reduction_terms(reduction), 1) : 1;
    IntegerFinish finish = {input->type, (int64_t)divisor};
    return MAP_WITH(&reduction->finish, divide_integers, finish, arena);
}

static bool check_types(const Operator *op) {
    const Tensor *input = op->inputs.items[0], *output = op->outputs.items[0];
    TypeSet types = TYPE_BIT(TARE_FLOAT32) | INDEX_TYPES;
    if (op->code != OP_REDUCE_PROD) types |= CODE_TYPES;
    if (op->code == OP_REDUCE_ANY || op->code == OP_REDUCE_ALL) types = TYPE_BIT(TARE_BOOL);
    TRY(require_type_in(input, types) && require_type(output, input->type));
    if (!type_is_code(input->type) || fold_of(op) != FOLD_SUM) return true;
    return require_quantized(input) && require_quantized(output);
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    AxisSet axes;
    TRY(check_types(op) && axes_of(op, &axes));
    Reduction reduction;
    if (TYPE_BIT(input->type) & INDEX_TYPES) {
        TRY(integer_reduction(op, axes, preparation->arena, &reduction));
    } else {
        reduction = reduction_of(&input->shape, axes, fold_of(op), input->type, preparation);
        TRY((input->type == TARE_FLOAT32 ? finish_floats : finish_codes)(op, preparation,
                                                                         &reduction));
    }
    reduction.finish.element_size = reduction.input_size;
    return reduction_prepare(&reduction, preparation->arena, step);
}

static bool prepare_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    AxisSet axes;
    TRY(check_types(op) && require_type(input, TARE_FLOAT32) && axes_of(op, &axes));
    const FoldKernels *kernels = WIDE_KERNELS(fold_kernels, preparation->backend);
    Shape kept = reduced_shape(&input->shape, axes, true);
    Map map = {.inputs = {{kept, sizeof(float), 3}, {kept, sizeof(float), 2}, map_input(input, 0)},
               .input_count = fold_of(op) == FOLD_SUM ? 1 : 3,
               .shape = input->shape,
               .element_size = sizeof(float)};
    size_t terms = reduction_terms(&(Reduction){input->shape, axes});
    RealSettings share = {-INFINITY, INFINITY, op->code == OP_MEAN ? (float)terms : 1};
    TRY(MAP_WITH(&map, fold_of(op) == FOLD_SUM ? kernels->divide : kernels->pass_to_equals, share,
                 preparation->arena));
    return map_prepare(&map, preparation->arena, step);
}

#define REDUCE(name)                                                                               \
    .code = OP_##name, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_shapes,          \
    .prepare = prepare
#define SMOOTH(name) REDUCE(name), .prepare_gradient = prepare_gradient

static const OpDescriptor descriptors[] = {
    {SMOOTH(MEAN), .quantization = {SCALES_FREE, true}, .versions = {1, 2, 3}},
    /* TensorFlow 2.19's int16 SUM cannot change the scale, and so would saturate. */
    {SMOOTH(SUM), .quantization = {SCALES_FREE}, .versions = {1, 2, 1}},
    {SMOOTH(REDUCE_MAX), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 3}},
    {SMOOTH(REDUCE_MIN), .quantization = {SCALES_SAME, true}, .versions = {1, 2, 3}},
    {REDUCE(REDUCE_PROD), .versions = {1, 2, 2}},
    {REDUCE(REDUCE_ANY)},
    {REDUCE(REDUCE_ALL)},
};

OP_FAMILY(reduce, descriptors);
