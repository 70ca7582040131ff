/* Reading or replacing a box within a tensor. Its place may come at run time, but not its size. */
#include "ops/layout/slice.h"

#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

enum { BEGIN = 1, END, STRIDES, BOUND_SLOTS, SIZE = END };

typedef struct {
    View view;   /* of the input */
    Shape shape; /* of the output, which may have more or fewer axes of size 1 */
} Box;

static int64_t bound(const Operator *op, const void *const *values, int slot, int index) {
    return integer_at(op->inputs.items[slot]->type, values[slot], (size_t)index);
}

static bool locate_slice(const Operator *op, const void *const *values, Box *box) {
    const Shape *input = &op->inputs.items[0]->shape;
    for (int axis = 0; axis < input->rank; axis++) {
        int64_t first = bound(op, values, BEGIN, axis), size = bound(op, values, SIZE, axis);
        bool inside = first >= 0 && first <= input->dims[axis];
        REQUIRE(inside && size >= -1 && size <= input->dims[axis] - first,
                "%" PRId64 " places from %" PRId64 " on lie outside axis %d of %s", size, first,
                axis, shape_text(input).text);
        if (size == -1) size = input->dims[axis] - first;
        box->view = view_slice(box->view, axis, first, size, 1);
        TRY(shape_append(&box->shape, size));
    }
    return true;
}

static bool has_bit(int32_t mask, int index) {
    return (uint32_t)mask >> index & 1;
}

/* Python's rule for an end of a slice. */
static int64_t wrap_and_clamp(int64_t place, int64_t size, int64_t step) {
    if (place < 0) place += size;
    return step > 0 ? CLAMP(place, 0, size) : CLAMP(place, -1, size - 1);
}

/* Applies one entry of a STRIDED_SLICE's bounds to one axis. */
static bool slice_axis(const Operator *op, const void *const *values, int entry, int axis,
                       Box *box) {
    const Options *options = &op->options;
    int64_t size = box->view.axes[axis].count, step = bound(op, values, STRIDES, entry);
    REQUIRE(step != 0, "axis %d has a stride of 0", axis);
    int64_t first = wrap_and_clamp(bound(op, values, BEGIN, entry), size, step);
    if (has_bit(options->begin_mask, entry)) first = step > 0 ? 0 : size - 1;
    if (has_bit(options->shrink_axis_mask, entry)) {
        REQUIRE(first >= 0 && first < size, "index %" PRId64 " lies outside axis %d, of %" PRId64,
                bound(op, values, BEGIN, entry), axis, size);
        box->view = view_slice(box->view, axis, first, 1, 1);
        return true;
    }
    int64_t end = bound(op, values, END, entry) + (options->end_is_offset ? first : 0);
    end = wrap_and_clamp(end, size, step);
    if (has_bit(options->end_mask, entry)) end = step > 0 ? size : -1;
    int64_t count = MAX(0, (end - first + step + (step > 0 ? -1 : 1)) / step);
    box->view = view_slice(box->view, axis, first, count, step);
    return shape_append(&box->shape, count);
}

static bool locate_strided_slice(const Operator *op, const void *const *values, Box *box) {
    const Shape *input = &op->inputs.items[0]->shape;
    int32_t ellipsis = op->options.ellipsis_mask, new_axes = op->options.new_axis_mask;
    int entries = (int)tensor_elements(op->inputs.items[BEGIN]), axis = 0, unnamed = input->rank;
    for (int entry = 0; entry < entries; entry++)
        unnamed -= !has_bit(ellipsis | new_axes, entry);
    REQUIRE(unnamed >= 0, "it has bounds for more axes than %s has", shape_text(input).text);
    for (int entry = 0; entry < entries; entry++) {
        if (has_bit(ellipsis, entry)) {
            TRY(shape_extend(&box->shape, input, axis, axis + unnamed));
            axis += unnamed;
            unnamed = 0;
        } else if (has_bit(new_axes, entry)) {
            TRY(shape_append(&box->shape, 1));
        } else {
            TRY(slice_axis(op, values, entry, axis++, box));
        }
    }
    return shape_extend(&box->shape, input, axis, input->rank);
}

static bool locate(const Operator *op, const void *const *values, Box *box) {
    *box = (Box){.view = view_of(&op->inputs.items[0]->shape)};
    return (op->code == OP_SLICE ? locate_slice : locate_strided_slice)(op, values, box);
}

static View dense_like(const View *view) {
    Shape shape = {.rank = view->rank};
    for (int axis = 0; axis < view->rank; axis++)
        shape.dims[axis] = (int32_t)view->axes[axis].count;
    return view_of(&shape);
}

/* Fills in the bounds that are constants, and says whether all are. */
static bool known_bounds(const Operator *op, const void **values) {
    bool known = true;
    for (size_t slot = BEGIN; slot < op->inputs.count; slot++)
        known &= (values[slot] = op->inputs.items[slot]->data) != NULL;
    return known;
}

static bool check_bounds(const Operator *op) {
    bool strided = op->code == OP_STRIDED_SLICE;
    size_t count = strided ? MIN(tensor_elements(op->inputs.items[BEGIN]), 2 * MAX_RANK)
                           : (size_t)op->inputs.items[0]->shape.rank;
    for (size_t slot = BEGIN; slot < op->inputs.count; slot++) {
        const Tensor *bounds = op->inputs.items[slot];
        TRY(require_indices(bounds, count));
        TRY(!strided || require_type(bounds, TARE_INT32));
        TRY(!bounds->data || require_constant(bounds));
    }
    return true;
}

/* Bounds that come at run time are taken as 0 where the size does not depend on them. Where it
 * does, the file's own shape stands, and each run is held to it. */
static bool infer_slice(Operator *op) {
    static const int64_t zeros[2 * MAX_RANK];
    const void *values[BOUND_SLOTS] = {0};
    TRY(check_bounds(op));
    if (!known_bounds(op, values)) {
        const Options *options = &op->options;
        if (!values[op->code == OP_SLICE ? SIZE : STRIDES]) return true;
        int32_t fixed = options->shrink_axis_mask | options->ellipsis_mask |
                        options->new_axis_mask | (options->begin_mask & options->end_mask);
        for (int i = 0; i < (int)tensor_elements(op->inputs.items[BEGIN]); i++)
            if (op->code == OP_SLICE ? bound(op, values, SIZE, i) < 0 : !has_bit(fixed, i))
                return true;
        for (int slot = BEGIN; slot < BOUND_SLOTS; slot++)
            if (!values[slot]) values[slot] = zeros;
    }
    Box box;
    TRY(locate(op, values, &box));
    op->outputs.items[0]->shape = box.shape;
    return true;
}

static bool run_moving_slice(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Tensor *output = op->outputs.items[0];
    Box box;
    TRY(locate(op, (const void *const *)call->inputs, &box));
    REQUIRE_SUPPORT(shape_equal(&box.shape, &output->shape),
                    "its shape changes with the data to %s, and tare needs it to stay %s",
                    shape_text(&box.shape).text, shape_text(&output->shape).text);
    move_now(call->inputs[0], box.view, call->outputs[0], dense_like(&box.view),
             element_size(output));
    return true;
}

static bool prepare_slice(const Operator *op, const Preparation *preparation, Step *step) {
    const void *values[BOUND_SLOTS] = {0};
    if (!known_bounds(op, values)) {
        *step = (Step){.run = run_moving_slice, .parameters = op, .parts = 1};
        return require_movable(op, op->inputs.items[0]);
    }
    Box box;
    TRY(locate(op, values, &box));
    return prepare_single_move(op, box.view, dense_like(&box.view), preparation, step);
}

bool slice_keeps_range(const Operator *op, AxisRange *range) {
    const void *values[BOUND_SLOTS] = {0};
    Box box;
    if (!known_bounds(op, values) || !locate(op, values, &box) || !view_elements(&box.view))
        return false;
    View whole = view_of(&op->inputs.items[0]->shape);
    int cut_axes = 0;
    for (int axis = 0; axis < whole.rank; axis++) {
        ViewAxis kept = box.view.axes[axis];
        if (kept.count > 1 && kept.stride != whole.axes[axis].stride) return false;
        if (kept.count == whole.axes[axis].count) continue;
        *range = (AxisRange){axis, (int32_t)(box.view.offset / whole.axes[axis].stride),
                             (int32_t)kept.count};
        cut_axes++;
    }
    return cut_axes == 1;
}

static bool infer_update(Operator *op) {
    const Shape *whole = &op->inputs.items[0]->shape, *update = &op->inputs.items[1]->shape;
    TRY(require_rank(op->inputs.items[1], whole->rank));
    for (int axis = 0; axis < whole->rank; axis++)
        REQUIRE(update->dims[axis] <= whole->dims[axis], "an update of %s does not fit in %s",
                shape_text(update).text, shape_text(whole).text);
    return require_indices(op->inputs.items[2], (size_t)whole->rank) && infer_same_shape(op);
}

/* An update that would stick out is moved back inside. */
static bool run_update(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Tensor *whole = op->inputs.items[0];
    const Shape *update = &op->inputs.items[1]->shape;
    View place = view_of(&whole->shape);
    for (int axis = 0; axis < place.rank; axis++) {
        int64_t first = bound(op, (const void *const *)call->inputs, 2, axis);
        first = CLAMP(first, 0, whole->shape.dims[axis] - update->dims[axis]);
        place = view_slice(place, axis, first, update->dims[axis], 1);
    }
    memcpy(call->outputs[0], call->inputs[0], tensor_bytes(whole));
    move_now(call->inputs[1], view_of(update), call->outputs[0], place, element_size(whole));
    return true;
}

static bool prepare_update(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    *step = (Step){.run = run_update, .parameters = op, .parts = 1};
    return require_movable(op, op->inputs.items[0]) && require_movable(op, op->inputs.items[1]);
}

static int refine_slice_version(const Operator *op, int version) {
    return op->inputs.items[0]->shape.rank > 4 ? 5 : version;
}

static int refine_strided_slice_version(const Operator *op, int version) {
    const Tensor *input = op->inputs.items[0];
    if (op->options.end_is_offset) return 8;
    if (op->options.ellipsis_mask || op->options.new_axis_mask) return 6;
    if (input->shape.rank > 4) return 4;
    return input->type == TARE_BOOL ? 3 : version;
}

static int refine_update_version(const Operator *op, int version) {
    return MAX(version, op->inputs.items[2]->type == TARE_INT64 ? 2 : 1);
}

static const OpDescriptor descriptors[] = {
    {OP_SLICE, .inputs = {3, 3}, .outputs = {1, 1}, .infer_shapes = infer_slice,
     .prepare = prepare_slice, MOVES_DATA, SAME_SCALE, .versions = {1, 2, 4, refine_slice_version}},
    {OP_STRIDED_SLICE, .inputs = {4, 4}, .outputs = {1, 1}, .infer_shapes = infer_slice,
     .prepare = prepare_slice, MOVES_DATA, SAME_SCALE,
     .versions = {1, 2, 1, refine_strided_slice_version}},
    {OP_DYNAMIC_UPDATE_SLICE, .inputs = {3, 3}, .outputs = {1, 1}, .infer_shapes = infer_update,
     .prepare = prepare_update, MOVES_DATA, SAME_SCALE,
     .versions = {1, 1, 4, refine_update_version}},
};
OP_FAMILY(slice, descriptors);
