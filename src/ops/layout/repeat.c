/* Operators that repeat their input. */
#include <string.h>

#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

static bool read_multiples(const Operator *op, int32_t *multiples) {
    int rank = op->inputs.items[0]->shape.rank;
    TRY(read_integers(op->inputs.items[1], (size_t)rank, multiples));
    for (int axis = 0; axis < rank; axis++)
        REQUIRE(multiples[axis] >= 0, "cannot repeat axis %d %d times", axis, multiples[axis]);
    return true;
}

static bool infer_tile(Operator *op) {
    Shape shape = op->inputs.items[0]->shape;
    int32_t multiples[MAX_RANK];
    TRY(read_multiples(op, multiples));
    for (int axis = 0; axis < shape.rank; axis++)
        TRY(shape_set(&shape, axis, (int64_t)shape.dims[axis] * multiples[axis]));
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool prepare_tile(const Operator *op, const Preparation *preparation, Step *step) {
    const Shape *input = &op->inputs.items[0]->shape;
    int32_t multiples[MAX_RANK];
    TRY(read_multiples(op, multiples));
    View from = view_of(input), to = view_of(&op->outputs.items[0]->shape);
    for (int axis = input->rank; axis-- > 0;) {
        from = view_repeat(from, axis, multiples[axis]);
        to = view_split(to, axis, input->dims[axis]);
    }
    return prepare_single_move(op, from, to, preparation, step);
}

static bool infer_broadcast(Operator *op) {
    const Shape *input = &op->inputs.items[0]->shape;
    Shape wanted, joined;
    TRY(read_shape(op->inputs.items[1], &wanted) && broadcast_shapes(input, &wanted, &joined));
    REQUIRE(shape_equal(&joined, &wanted), "cannot broadcast %s to %s", shape_text(input).text,
            shape_text(&wanted).text);
    op->outputs.items[0]->shape = wanted;
    return true;
}

static bool prepare_broadcast(const Operator *op, const Preparation *preparation, Step *step) {
    View from = view_of(&op->inputs.items[0]->shape), to = view_of(&op->outputs.items[0]->shape);
    while (from.rank < to.rank)
        from = view_repeat(from, 0, 1);
    for (int axis = 0; axis < to.rank; axis++)
        if (from.axes[axis].count == 1) from.axes[axis] = (ViewAxis){to.axes[axis].count, 0};
    return prepare_single_move(op, from, to, preparation, step);
}

static bool infer_fill(Operator *op) {
    return require_rank(op->inputs.items[1], 0) &&
           read_shape(op->inputs.items[0], &op->outputs.items[0]->shape);
}

static bool prepare_fill(const Operator *op, const Preparation *preparation, Step *step) {
    View to = view_of(&op->outputs.items[0]->shape);
    Movement *movement;
    return movement_begin(op, op->inputs.items[1], preparation, step, &movement) &&
           movement_add(movement, 1, view_of_scalar(to), 0, to);
}

static bool run_zeros(const void *parameters, const Call *call) {
    memset(call->outputs[0], 0, tensor_bytes(parameters));
    return true;
}

static bool prepare_zeros(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){
        .run = run_zeros, .parameters = op->outputs.items[0], .parts = 1, .packs_constants = true};
    return require_movable(op, op->inputs.items[0]);
}

static int refine_fill_version(const Operator *op, int version) {
    return op->outputs.items[0]->type == TARE_BOOL ? 2 : version;
}

static const OpDescriptor descriptors[] = {
    {OP_TILE, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_tile,
     .prepare = prepare_tile, MOVES_DATA, SAME_SCALE_IN_INT8, .versions = {1, 3, 1}},
    {OP_BROADCAST_TO, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_broadcast,
     .prepare = prepare_broadcast, MOVES_DATA, SAME_SCALE, .versions = {2, 3, 3}},
    {OP_FILL, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_fill,
     .prepare = prepare_fill, MOVES_DATA, SAME_SCALE, .versions = {1, 3, 3, refine_fill_version}},
    {OP_ZEROS_LIKE, .inputs = {1, 1}, .outputs = {1, 1}, .traits = TRAIT_READS_SHAPES,
     .infer_shapes = infer_same_shape, .prepare = prepare_zeros},
};
OP_FAMILY(repeat, descriptors);
