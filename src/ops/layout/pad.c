/* Borders of a constant, or of the input's reflection. */
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

typedef struct {
    int32_t sizes[2 * MAX_RANK]; /* before and after each axis */
} Borders;

static bool read_borders(const Operator *op, Borders *borders) {
    const Shape *input = &op->inputs.items[0]->shape;
    TRY(read_integers(op->inputs.items[1], 2 * (size_t)input->rank, borders->sizes));
    for (int i = 0; i < 2 * input->rank; i++) {
        int32_t size = borders->sizes[i];
        REQUIRE(size >= 0, "axis %d has the negative padding %d", i / 2, size);
        if (op->code != OP_MIRROR_PAD || !size) continue;
        REQUIRE(size <= input->dims[i / 2] - !op->options.symmetric_mirror,
                "axis %d of %s is too short to mirror %d places", i / 2, shape_text(input).text,
                size);
    }
    return true;
}

static bool infer_pad(Operator *op) {
    Borders borders;
    TRY(read_borders(op, &borders));
    Shape shape = op->inputs.items[0]->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        TRY(shape_set(&shape, axis,
                      (int64_t)shape.dims[axis] + borders.sizes[2 * axis] +
                          borders.sizes[2 * axis + 1]));
    op->outputs.items[0]->shape = shape;
    return true;
}

static bool prepare_pad(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0], *value = operator_input(op, 2);
    Borders borders;
    Movement *movement;
    TRY(read_borders(op, &borders) && movement_begin(op, input, preparation, step, &movement));
    if (value) {
        TRY(require_type(value, input->type));
        REQUIRE(tensor_elements(value) == 1, "\"%.120s\" must be a single value", value->name);
    }
    size_t filler = value ? 2 : ZERO_SLOT;
    View inside = view_of(&op->outputs.items[0]->shape);
    for (int axis = 0; axis < inside.rank; axis++) {
        int32_t before = borders.sizes[2 * axis], size = input->shape.dims[axis];
        View head = view_slice(inside, axis, 0, before, 1);
        View tail = view_slice(inside, axis, before + size, borders.sizes[2 * axis + 1], 1);
        TRY(movement_add(movement, filler, view_of_scalar(head), 0, head));
        TRY(movement_add(movement, filler, view_of_scalar(tail), 0, tail));
        inside = view_slice(inside, axis, before, size, 1);
    }
    return movement_add(movement, 0, view_of(&input->shape), 0, inside);
}

/* Adds the middle and both borders of `axis`, each with those of the later axes. */
static bool add_mirrored(Movement *movement, const Borders *borders, int skipped, int axis,
                         View from, View to) {
    if (axis == to.rank) return movement_add(movement, 0, from, 0, to);
    int64_t before = borders->sizes[2 * axis], after = borders->sizes[2 * axis + 1];
    int64_t size = from.axes[axis].count;
    const struct {
        int64_t source, step, destination, count;
    } pieces[] = {{before - 1 + skipped, -1, 0, before},
                  {0, 1, before, size},
                  {size - 1 - skipped, -1, before + size, after}};
    for (int i = 0; i < 3; i++) {
        if (!pieces[i].count) continue;
        TRY(add_mirrored(movement, borders, skipped, axis + 1,
                         view_slice(from, axis, pieces[i].source, pieces[i].count, pieces[i].step),
                         view_slice(to, axis, pieces[i].destination, pieces[i].count, 1)));
    }
    return true;
}

static bool prepare_mirror_pad(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *input = op->inputs.items[0];
    Borders borders;
    Movement *movement;
    TRY(read_borders(op, &borders) && movement_begin(op, input, preparation, step, &movement));
    return add_mirrored(movement, &borders, !op->options.symmetric_mirror, 0,
                        view_of(&input->shape), view_of(&op->outputs.items[0]->shape));
}

static int refine_pad_version(const Operator *op, int version) {
    const Tensor *input = op->inputs.items[0];
    if (input->type == TARE_BOOL) return 5;
    return input->shape.rank > 4 ? 4 : version;
}

static const OpDescriptor descriptors[] = {
    {OP_PAD, .inputs = {2, 3}, .outputs = {1, 1}, .infer_shapes = infer_pad, .prepare = prepare_pad,
     MOVES_DATA, SAME_SCALE, .versions = {1, 2, 3, refine_pad_version}},
    {OP_PADV2, .inputs = {2, 3}, .outputs = {1, 1}, .infer_shapes = infer_pad,
     .prepare = prepare_pad, MOVES_DATA, SAME_SCALE, .versions = {1, 2, 3, refine_pad_version}},
    {OP_MIRROR_PAD, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_pad,
     .prepare = prepare_mirror_pad, MOVES_DATA, SAME_SCALE, .versions = {1, 2, 3}},
};
OP_FAMILY(pad, descriptors);
