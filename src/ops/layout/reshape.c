/* Operators whose output has the bytes of their input. */
#include <string.h>

#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

/* The sizes that a RESHAPE asks for. Where they come at run time, the file's own shape stands. */
static bool requested_shape(const Operator *op, Shape *shape) {
    const Tensor *sizes = operator_input(op, 1);
    if (sizes && sizes->shape.rank == 1 && sizes->type == TARE_INT32) {
        *shape = op->outputs.items[0]->shape;
        return !sizes->data || read_shape(sizes, shape);
    }
    IntList dims = op->options.dims;
    /* Old files write a scalar's shape as [0]. */
    if (dims.count == 1 && dims.values[0] == 0) dims.count = 0;
    REQUIRE_SUPPORT(dims.count <= MAX_RANK, "the output would have more than %d axes", MAX_RANK);
    *shape = (Shape){.rank = (int)dims.count};
    for (int axis = 0; axis < shape->rank; axis++)
        shape->dims[axis] = dims.values[axis];
    return true;
}

static bool infer_reshape(Operator *op) {
    const Tensor *input = op->inputs.items[0];
    Shape requested;
    TRY(requested_shape(op, &requested));
    Shape shape = requested;
    int open = 0;
    while (open < shape.rank && shape.dims[open] != -1)
        open++;
    if (open < shape.rank) shape.dims[open] = 1;
    TRY(shape_validate(&shape));
    if (open < shape.rank && shape_elements(&shape))
        shape.dims[open] = (int32_t)(tensor_elements(input) / shape_elements(&shape));
    REQUIRE(shape_elements(&shape) == tensor_elements(input), "cannot reshape %s to %s",
            shape_text(&input->shape).text, shape_text(&requested).text);
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool infer_squeeze(Operator *op) {
    const Shape *input = &op->inputs.items[0]->shape;
    IntList axes = op->options.dims;
    unsigned dropped = axes.count ? 0 : ~0u;
    for (size_t i = 0; i < axes.count; i++) {
        int axis;
        TRY(normalize_axis(axes.values[i], input->rank, &axis));
        REQUIRE(input->dims[axis] == 1, "cannot squeeze axis %d of %s", axis,
                shape_text(input).text);
        dropped |= 1u << axis;
    }
    Shape shape = {0};
    for (int axis = 0; axis < input->rank; axis++)
        if (input->dims[axis] != 1 || !(dropped >> axis & 1))
            TRY(shape_append(&shape, input->dims[axis]));
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool infer_expand_dims(Operator *op) {
    Shape shape = op->inputs.items[0]->shape;
    int axis;
    TRY(read_axis(op->inputs.items[1], shape.rank + 1, &axis) && shape_insert(&shape, axis, 1));
    op->outputs.items[0]->shape = shape;
    return true;
}

/* A wider element is cut into a last axis, and a last axis joins into a wider element. */
static bool infer_bitcast(Operator *op) {
    const Tensor *input = op->inputs.items[0];
    Tensor *output = op->outputs.items[0];
    size_t from = type_bits(input->type) / 8, to = type_bits(output->type) / 8;
    REQUIRE(from && to && (from >= to || shape_channels(&input->shape) == to / from),
            "cannot read %s %s as %s", tare_type_name(input->type), shape_text(&input->shape).text,
            tare_type_name(output->type));
    output->shape = from < to ? shape_without(&input->shape, input->shape.rank - 1) : input->shape;
    return from <= to || shape_append(&output->shape, (int64_t)(from / to));
}

static bool run_copy(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    memcpy(call->outputs[0], call->inputs[0], tensor_bytes(op->outputs.items[0]));
    return true;
}

static bool prepare_bitcast(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){.run = run_copy, .parameters = op, .parts = 1, .is_view = true};
    return true;
}

static bool prepare_view(const Operator *op, const Preparation *preparation, Step *step) {
    return require_movable(op, op->inputs.items[0]) && prepare_bitcast(op, preparation, step);
}

/* Holds the sizes that came at run time to the shape that was planned. */
static bool run_checked_reshape(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Shape *planned = &op->outputs.items[0]->shape;
    const int32_t *sizes = call->inputs[1];
    for (int axis = 0; axis < planned->rank; axis++)
        REQUIRE_SUPPORT(sizes[axis] == planned->dims[axis] || sizes[axis] == -1,
                        "its shape changes with the data, and tare needs it to stay %s",
                        shape_text(planned).text);
    return run_copy(op, call);
}

static bool prepare_reshape(const Operator *op, const Preparation *preparation, Step *step) {
    TRY(prepare_view(op, preparation, step));
    const Tensor *sizes = operator_input(op, 1);
    if (!sizes || sizes->data || sizes->shape.rank != 1 || sizes->type != TARE_INT32) return true;
    step->run = run_checked_reshape;
    step->is_view = false;
    return require_indices(sizes, (size_t)op->outputs.items[0]->shape.rank);
}

static bool run_densify(const void *parameters, const Call *call) {
    const Bytes *dense = parameters;
    memcpy(call->outputs[0], dense->data, dense->size);
    return true;
}

static bool prepare_densify(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    REQUIRE(input->data, "\"%.120s\" is not a constant", input->name);
    const void *values;
    TRY(require_movable(op, input) && constant_dense(preparation->arena, input, &values));
    *step = (Step){.run = run_densify, .parts = 1, .packs_constants = true};
    step->parameters =
        arena_copy(preparation->arena, &(Bytes){values, tensor_bytes(input)}, 1, sizeof(Bytes));
    return step->parameters;
}

static const OpDescriptor descriptors[] = {
    {OP_RESHAPE, .inputs = {1, 2}, .outputs = {1, 1}, .infer_shapes = infer_reshape,
     .prepare = prepare_reshape, MOVES_DATA, SAME_SCALE},
    {OP_SQUEEZE, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_squeeze,
     .prepare = prepare_view, MOVES_DATA, SAME_SCALE},
    {OP_EXPAND_DIMS, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_expand_dims,
     .prepare = prepare_view, MOVES_DATA, SAME_SCALE},
    {OP_BITCAST, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_bitcast,
     .prepare = prepare_bitcast},
    {OP_DENSIFY, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_same_shape,
     .prepare = prepare_densify},
};
OP_FAMILY(reshape, descriptors);
