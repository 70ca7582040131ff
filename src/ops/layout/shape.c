/* Operators that shape arithmetic starts from. */
#include <math.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

static bool prepare_integers(const Operator *op, StepFunction *run, Step *step) {
    *step = (Step){.run = run, .parameters = op, .parts = 1, .packs_constants = true};
    return require_type_in(op->outputs.items[0], INDEX_TYPES);
}

static void store_sizes(const Operator *op, const Shape *shape, const Call *call) {
    for (int axis = 0; axis < shape->rank; axis++)
        set_integer_at(op->outputs.items[0]->type, call->outputs[0], (size_t)axis,
                       shape->dims[axis]);
}

static bool infer_shape(Operator *op) {
    op->outputs.items[0]->shape = (Shape){1, {op->inputs.items[0]->shape.rank}};
    return true;
}

static bool run_shape(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    store_sizes(op, &op->inputs.items[0]->shape, call);
    return true;
}

static bool prepare_shape(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    return prepare_integers(op, run_shape, step);
}

static bool infer_rank(Operator *op) {
    op->outputs.items[0]->shape = (Shape){0};
    return true;
}

static bool run_rank(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    store_sizes(op, &(Shape){1, {op->inputs.items[0]->shape.rank}}, call);
    return true;
}

static bool prepare_rank(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    return prepare_integers(op, run_rank, step);
}

static bool broadcast_arguments(const Operator *op, Shape *shape) {
    Shape other;
    TRY(read_shape(op->inputs.items[0], shape) && read_shape(op->inputs.items[1], &other));
    return broadcast_shapes(shape, &other, shape);
}

static bool infer_broadcast_args(Operator *op) {
    Shape shape;
    TRY(broadcast_arguments(op, &shape));
    op->outputs.items[0]->shape = (Shape){1, {shape.rank}};
    return true;
}

static bool run_broadcast_args(const void *parameters, const Call *call) {
    Shape shape;
    TRY(broadcast_arguments(parameters, &shape));
    store_sizes(parameters, &shape, call);
    return true;
}

static bool prepare_broadcast_args(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    return prepare_integers(op, run_broadcast_args, step);
}

enum { START, LIMIT, DELTA };

static double range_operand(const Operator *op, int slot) {
    const Tensor *operand = op->inputs.items[slot];
    if (operand->type == TARE_FLOAT32) return *(const float *)operand->data;
    return (double)integer_at(operand->type, operand->data, 0);
}

static bool infer_range(Operator *op) {
    Tensor *output = op->outputs.items[0];
    TRY(require_type_in(output, INDEX_TYPES | TYPE_BIT(TARE_FLOAT32)));
    for (int slot = START; slot <= DELTA; slot++) {
        const Tensor *operand = op->inputs.items[slot];
        TRY(require_constant(operand) && require_type(operand, output->type));
        TRY(require_rank(operand, 0));
    }
    double span = range_operand(op, LIMIT) - range_operand(op, START);
    double delta = range_operand(op, DELTA);
    double count = ceil(output->type == TARE_FLOAT32 ? (float)span / (float)delta : span / delta);
    REQUIRE(span * delta >= 0 && count >= 0 && count <= INT32_MAX,
            "steps of %g do not cover a distance of %g", delta, span);
    output->shape = (Shape){1, {(int32_t)count}};
    return true;
}

/* Reals are summed up step by step, as the runtime does. */
static bool run_range(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Tensor *output = op->outputs.items[0];
    const void *start = op->inputs.items[START]->data, *delta = op->inputs.items[DELTA]->data;
    float *reals = call->outputs[0];
    for (size_t i = 0; i < tensor_elements(output); i++) {
        if (output->type == TARE_FLOAT32)
            reals[i] = i ? reals[i - 1] + *(const float *)delta : *(const float *)start;
        else
            set_integer_at(output->type, call->outputs[0], i,
                           (int64_t)((uint64_t)integer_at(output->type, start, 0) +
                                     i * (uint64_t)integer_at(output->type, delta, 0)));
    }
    return true;
}

static bool prepare_range(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){.run = run_range, .parameters = op, .parts = 1, .packs_constants = true};
    return true;
}

static int refine_range_version(const Operator *op, int version) {
    return op->outputs.items[0]->type == TARE_INT64 ? 2 : version;
}

static const OpDescriptor descriptors[] = {
    {OP_SHAPE, .inputs = {1, 1}, .outputs = {1, 1}, .traits = TRAIT_READS_SHAPES,
     .infer_shapes = infer_shape, .prepare = prepare_shape, .quantization = {SCALES_FREE, true}},
    {OP_RANK, .inputs = {1, 1}, .outputs = {1, 1}, .traits = TRAIT_READS_SHAPES,
     .infer_shapes = infer_rank, .prepare = prepare_rank, .quantization = {SCALES_FREE, true}},
    {OP_BROADCAST_ARGS, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_broadcast_args,
     .prepare = prepare_broadcast_args},
    {OP_RANGE, .inputs = {3, 3}, .outputs = {1, 1}, .infer_shapes = infer_range,
     .prepare = prepare_range, .versions = {.refine = refine_range_version}},
};
OP_FAMILY(shape, descriptors);
