/* Operators that work on whole rows, along the last axis. */
#include "kernels/wide/normalize.h"

#include "base/numbers.h"
#include "ops/descriptor.h"
#include "ops/math/map.h"
#include "ops/math/normalize_codes.h"
#include "ops/operands.h"

/* An element costs several times what a plain map's does. */
enum { ELEMENT_COST = 4 };

typedef struct {
    RowKernel *kernel;
    RowSettings settings;
    size_t rows, parts, input_count;
} Rows;

static bool infer_shapes(Operator *op) {
    REQUIRE(op->options.activation == ACTIVATION_NONE,
            "it has a fused activation, which the runtimes refuse");
    REQUIRE(op->options.radius >= 0, "its radius %d is negative", op->options.radius);
    return require_rank_between(op->inputs.items[0], 1, MAX_RANK) && infer_same_shape(op);
}

static bool run(const void *parameters, const Call *call) {
    const Rows *rows = parameters;
    size_t depth = rows->settings.depth, end = rows->rows * call->end_part / rows->parts;
    for (size_t row = rows->rows * call->first_part / rows->parts; row < end; row++) {
        const float *inputs[3] = {0};
        for (size_t slot = 0; slot < rows->input_count; slot++)
            inputs[slot] = (const float *)call->inputs[slot] + row * depth;
        rows->kernel(&rows->settings, inputs, (float *)call->outputs[0] + row * depth,
                     call->scratch);
    }
    return true;
}

static Normalization normalization_of(const Operator *op) {
    switch (op->code) {
    case OP_SOFTMAX: return NORMALIZE_SOFTMAX;
    case OP_LOG_SOFTMAX: return NORMALIZE_LOG_SOFTMAX;
    case OP_L2_NORMALIZATION: return NORMALIZE_L2;
    default: return NORMALIZE_LOCAL_RESPONSE;
    }
}

static size_t row_count(const Tensor *tensor) {
    return tensor_elements(tensor) / MAX(shape_channels(&tensor->shape), 1);
}

static size_t part_count(const Tensor *tensor) {
    size_t wanted = MIN(tensor_elements(tensor) * ELEMENT_COST / PART_ELEMENTS, row_count(tensor));
    return MAX(wanted, 1);
}

static bool prepare_floats(const Operator *op, const Preparation *preparation, bool is_gradient,
                           Step *step) {
    const Tensor *input = op->inputs.items[0];
    const Options *options = &op->options;
    Rows *rows;
    TRY(require_all_of_type(op, TARE_FLOAT32) && ALLOCATE(preparation->arena, rows, 1));
    const NormalizeKernels *kernels = WIDE_KERNELS(normalize_kernels, preparation->backend);
    size_t depth = shape_channels(&input->shape), radius = MIN((size_t)options->radius, depth);
    *rows = (Rows){(is_gradient ? kernels->gradients : kernels->values)[normalization_of(op)],
                   {depth, options->alpha, options->beta, options->bias, radius},
                   row_count(input),
                   part_count(input),
                   is_gradient ? 3 : 1};
    *step = (Step){run, rows, rows->parts,
                   2 * ((depth + 2 * radius) * sizeof(float) + KERNEL_OVERREAD)};
    return true;
}

static bool prepare(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    if (type_is_code(input->type) && op->code != OP_LOCAL_RESPONSE_NORMALIZATION)
        return prepare_normalize_codes(op, preparation, part_count(input), step);
    return prepare_floats(op, preparation, false, step);
}

static bool prepare_gradient(const Operator *op, const Preparation *preparation, Step *step) {
    return prepare_floats(op, preparation, true, step);
}

#define NORMALIZE(name)                                                                            \
    .code = OP_##name, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_shapes,          \
    .prepare = prepare, .prepare_gradient = prepare_gradient

static const OpDescriptor descriptors[] = {
    {NORMALIZE(SOFTMAX), .quantization = {SCALES_FIXED, true, {1.F / 256, -128}},
     .versions = {1, 2, 3}},
    {NORMALIZE(LOG_SOFTMAX), .quantization = {SCALES_FIXED, false, {1.F / 16, 127}},
     .versions = {1, 2}},
    {NORMALIZE(L2_NORMALIZATION), .quantization = {SCALES_FIXED, false, {1.F / 128, 0}},
     .versions = {1, 2}},
    {NORMALIZE(LOCAL_RESPONSE_NORMALIZATION)},
};

OP_FAMILY(normalize, descriptors);
