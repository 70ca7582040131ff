/* Putting axes in another order, or the places along an axis in reverse. */
#include <inttypes.h>

#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

static bool read_order(const Operator *op, int32_t *order) {
    int rank = op->inputs.items[0]->shape.rank;
    TRY(read_integers(op->inputs.items[1], (size_t)rank, order));
    unsigned seen = 0;
    for (int i = 0; i < rank; i++) {
        int axis;
        TRY(normalize_axis(order[i], rank, &axis));
        REQUIRE(!(seen >> axis & 1), "its permutation names axis %d twice", axis);
        seen |= 1u << axis;
        order[i] = axis;
    }
    return true;
}

static bool infer_transpose(Operator *op) {
    int32_t order[MAX_RANK];
    TRY(read_order(op, order));
    Shape shape = op->inputs.items[0]->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = op->inputs.items[0]->shape.dims[order[axis]];
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool prepare_transpose(const Operator *op, const Preparation *preparation, Step *step) {
    int32_t order[MAX_RANK];
    TRY(read_order(op, order));
    return prepare_single_move(op, view_permute(view_of(&op->inputs.items[0]->shape), order),
                               view_of(&op->outputs.items[0]->shape), preparation, step);
}

static View view_reverse(View view, int axis) {
    return view_slice(view, axis, view.axes[axis].count - 1, view.axes[axis].count, -1);
}

static bool prepare_reverse(const Operator *op, const Preparation *preparation, Step *step) {
    View to = view_of(&op->inputs.items[0]->shape), from = to;
    int32_t axes[MAX_RANK];
    size_t count;
    TRY(constant_integers(op->inputs.items[1], MAX_RANK, axes, &count));
    for (size_t i = 0; i < count; i++) {
        int axis;
        TRY(normalize_axis(axes[i], to.rank, &axis));
        from = view_reverse(from, axis);
    }
    return prepare_single_move(op, from, to, preparation, step);
}

static bool infer_reverse_sequence(Operator *op) {
    const Shape *shape = &op->inputs.items[0]->shape;
    int32_t time = op->options.axis, batch = op->options.batch_dims;
    REQUIRE(time >= 0 && time < shape->rank && batch >= 0 && batch < shape->rank && time != batch,
            "%d and %d are not two axes of %s", time, batch, shape_text(shape).text);
    return require_indices(op->inputs.items[1], (size_t)shape->dims[batch]) && infer_same_shape(op);
}

static bool run_reverse_sequence(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Tensor *input = op->inputs.items[0];
    int time = op->options.axis, batch = op->options.batch_dims;
    int64_t steps = input->shape.dims[time];
    for (int32_t i = 0; i < input->shape.dims[batch]; i++) {
        int64_t length = integer_at(op->inputs.items[1]->type, call->inputs[1], (size_t)i);
        REQUIRE(length >= 0 && length <= steps, "sequence %d has %" PRId64 " of %" PRId64 " steps",
                i, length, steps);
        View sequence = view_slice(view_of(&input->shape), batch, i, 1, 1);
        View head = view_slice(sequence, time, 0, length, 1);
        View tail = view_slice(sequence, time, length, steps - length, 1);
        move_now(call->inputs[0], view_reverse(head, time), call->outputs[0], head,
                 element_size(input));
        move_now(call->inputs[0], tail, call->outputs[0], tail, element_size(input));
    }
    return true;
}

static bool prepare_reverse_sequence(const Operator *op, const Preparation *preparation,
                                     Step *step) {
    (void)preparation;
    *step = (Step){.run = run_reverse_sequence, .parameters = op, .parts = 1};
    return require_movable(op, op->inputs.items[0]);
}

static int refine_transpose_version(const Operator *op, int version) {
    const Tensor *input = op->inputs.items[0];
    if (input->shape.rank > 5) return input->shape.rank > 6 ? 8 : 6;
    if (input->shape.rank == 5 && input->type != TARE_INT16) return 4;
    return input->type == TARE_BOOL ? 3 : version;
}

static int refine_reverse_version(const Operator *op, int version) {
    return op->inputs.items[0]->type == TARE_BOOL ? 2 : version;
}

static const OpDescriptor descriptors[] = {
    {OP_TRANSPOSE, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_transpose,
     .prepare = prepare_transpose, MOVES_DATA, SAME_SCALE,
     .versions = {1, 2, 5, refine_transpose_version}},
    {OP_REVERSE_V2, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_same_shape,
     .prepare = prepare_reverse, MOVES_DATA, SAME_SCALE,
     .versions = {1, 3, 1, refine_reverse_version}},
    {OP_REVERSE_SEQUENCE, .inputs = {2, 2}, .outputs = {1, 1},
     .infer_shapes = infer_reverse_sequence, .prepare = prepare_reverse_sequence, MOVES_DATA},
};
OP_FAMILY(transpose, descriptors);
