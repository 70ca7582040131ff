/* Moving values with the operators that most targets have, and with as few as will do. */
#include "base/numbers.h"
#include "check/target.h"
#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "quantize/simplify/rewrite.h"

enum { MOST_PIECES = 64 };

Tensor *add_slice(Rewrite *rewrite, Tensor *input, AxisRange range, bool drops) {
    int axis = range.axis, rank = input->shape.rank;
    int32_t begins[MAX_RANK] = {0}, strides[MAX_RANK], others = (1 << rank) - 1 - (1 << axis);
    Shape ends = input->shape;
    for (int i = 0; i < rank; i++)
        strides[i] = 1;
    begins[axis] = range.first;
    ends.dims[axis] = range.first + range.count;
    Tensor *begin = add_integers(rewrite, begins, rank);
    Tensor *end = add_integers(rewrite, ends.dims, rank);
    return add_step(
        rewrite, OP_STRIDED_SLICE, TENSORS(input, begin, end, add_integers(rewrite, strides, rank)),
        (Options){.begin_mask = others, .end_mask = others, .shrink_axis_mask = drops << axis});
}

Tensor *add_join(Rewrite *rewrite, Tensor **pieces, size_t count, int axis) {
    return add_step(rewrite, OP_CONCATENATION, (TensorList){pieces, count},
                    (Options){.axis = axis});
}

Tensor *add_reshape_to(Rewrite *rewrite, Tensor *input, Shape shape) {
    Tensor *sizes = add_integers(rewrite, shape.dims, shape.rank);
    Tensor *reshaped = add_binary(rewrite, OP_RESHAPE, input, sizes);
    if (!reshaped) return NULL;
    reshaped->dynamic_axes = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        reshaped->dynamic_axes |= (uint8_t)((shape.dims[axis] == -1) << axis);
    return reshaped;
}

Tensor *add_reshape(Rewrite *rewrite, Tensor *input) {
    Shape shape = rewrite->output->shape;
    unsigned open = rewrite->output->dynamic_axes;
    if (open) shape.dims[__builtin_ctz(open)] = -1;
    return add_reshape_to(rewrite, input, shape);
}

size_t most_joined(const Rewrite *rewrite) {
    size_t most = SIZE_MAX;
    for (const Target *target = rewrite->options->target; target; target = target->host)
        most = MIN(most, target->max_concatenation_inputs);
    return most;
}

static Tensor *reshaping(Rewrite *rewrite) {
    const Tensor *output = rewrite->output;
    if (__builtin_popcount(output->dynamic_axes) > 1 || !tensor_elements(output)) return NULL;
    return add_reshape(rewrite, rewrite->input);
}

/* Unrolled loops pick their steps this way. */
static Tensor *gathering_of_a_range(Rewrite *rewrite) {
    const Tensor *indices = rewrite->op->inputs.items[1];
    size_t count = tensor_elements(indices);
    if (!indices->data || indices->shape.rank > 1 || !count || rewrite->op->options.batch_dims ||
        rewrite->input->shape.rank > 4)
        return NULL;
    int axis = axis_of(rewrite->op->options.axis, rewrite->input);
    int64_t first = integer_at(indices->type, indices->data, 0);
    if (first < 0 || first > rewrite->input->shape.dims[axis] - (int64_t)count) return NULL;
    for (size_t i = 1; i < count; i++)
        if (integer_at(indices->type, indices->data, i) != first + (int64_t)i) return NULL;
    return add_slice(rewrite, rewrite->input, (AxisRange){axis, (int32_t)first, (int32_t)count},
                     indices->shape.rank == 0);
}

static Tensor *embedding(Rewrite *rewrite) {
    return add_binary(rewrite, OP_GATHER, rewrite->op->inputs.items[1], rewrite->input);
}

static Tensor *cutting(Rewrite *rewrite) {
    const Operator *op = rewrite->op;
    bool drops = op->code == OP_UNPACK;
    const Tensor *named = operator_input(op, 2);
    if (!drops && !(op->inputs.items[1]->data && named->data)) return NULL;
    int axis =
        axis_of(drops ? op->options.axis : integer_at(named->type, named->data, 0), rewrite->input);
    if (rewrite->input->dynamic_axes >> axis & 1) return NULL;
    Tensor *first_piece = NULL;
    int32_t first = 0;
    for (size_t i = 0; i < op->outputs.count; i++) {
        int32_t count = drops ? 1 : op->outputs.items[i]->shape.dims[axis];
        Tensor *piece = add_slice(rewrite, rewrite->input, (AxisRange){axis, first, count}, drops);
        if (i) rewrite_deliver(rewrite, i, piece);
        if (!i) first_piece = piece;
        first += count;
    }
    return first_piece;
}

static Tensor *tiling(Rewrite *rewrite) {
    Tensor *tiled = rewrite->input, *copies[MOST_PIECES];
    const Shape *from = &rewrite->input->shape, *to = &rewrite->output->shape;
    if (!rewrite->op->inputs.items[1]->data || from->rank != to->rank || !shape_elements(to) ||
        (rewrite->op->code == OP_BROADCAST_TO && rewrite->input->dynamic_axes))
        return NULL;
    for (int axis = 0; axis < to->rank; axis++)
        if (to->dims[axis] / from->dims[axis] > MOST_PIECES) return NULL;
    for (int axis = to->rank; axis-- > 0;) {
        size_t count = (size_t)(to->dims[axis] / from->dims[axis]);
        for (size_t i = 0; i < count; i++)
            copies[i] = tiled;
        if (count > 1) tiled = add_join(rewrite, copies, count, axis);
    }
    return tiled == rewrite->input ? reshaping(rewrite) : tiled;
}

static Tensor *reversal(Rewrite *rewrite) {
    const Tensor *axes = rewrite->op->inputs.items[1];
    Tensor *input = rewrite->input, *places[MOST_PIECES];
    int axis;
    if (input->dynamic_axes || !read_axis(axes, input->shape.rank, &axis)) return NULL;
    int32_t count = input->shape.dims[axis];
    if (count < 1 || count > MOST_PIECES) return NULL;
    for (int32_t i = 0; i < count; i++)
        places[i] = add_slice(rewrite, input, (AxisRange){axis, count - 1 - i, 1}, false);
    return add_join(rewrite, places, (size_t)count, axis);
}

static Tensor *long_concatenation(Rewrite *rewrite) {
    TensorList pieces = rewrite->op->inputs;
    int axis = rewrite->op->options.axis;
    size_t most = most_joined(rewrite), count = 0;
    if (pieces.count <= most) return NULL;
    Tensor **groups = rewrite_allocate(rewrite, pieces.count, sizeof *groups);
    for (size_t first = 0; groups && first < pieces.count; first += most) {
        size_t size = MIN(most, pieces.count - first);
        groups[count++] =
            size > 1 ? add_join(rewrite, pieces.items + first, size, axis) : pieces.items[first];
    }
    return add_join(rewrite, groups, count, axis);
}

static Tensor *padding_with_0(Rewrite *rewrite) {
    const Tensor *value = operator_input(rewrite->op, 2);
    if (value && (value->type != TARE_FLOAT32 || tensor_elements(value) != 1 || !value->data ||
                  value->sparsity || *(const float *)value->data != 0))
        return NULL;
    if (!rewrite->op->inputs.items[1]->data) return NULL;
    return add_binary(rewrite, OP_PAD, rewrite->input, rewrite->op->inputs.items[1]);
}

/* The older operator lines a vector of conditions up with the first axis, not the last. */
static Tensor *selection(Rewrite *rewrite) {
    if (rewrite->input->shape.rank == 1 && rewrite->output->shape.rank > 1) return NULL;
    return add_step(rewrite, OP_SELECT_V2, rewrite->op->inputs, (Options){0});
}

static Tensor *one_hot(Rewrite *rewrite) {
    Tensor *const *inputs = rewrite->op->inputs.items;
    const Shape *shape = &rewrite->output->shape;
    int32_t count = (int32_t)shape_channels(shape);
    if (!rewrite->options->without_float || !inputs[1]->data || shape->rank > 4 ||
        axis_of(rewrite->op->options.axis, rewrite->output) != shape->rank - 1)
        return NULL;
    void *classes = rewrite_allocate(rewrite, (size_t)count, sizeof(int64_t));
    for (int32_t i = 0; classes && i < count; i++)
        set_integer_at(inputs[0]->type, classes, (size_t)i, i);
    Tensor *column =
        add_binary(rewrite, OP_EXPAND_DIMS, inputs[0], add_integers(rewrite, (int32_t[]){-1}, 1));
    Tensor *row = add_values(rewrite, inputs[0]->type, (Shape){1, {count}}, classes);
    if (column) column->type = inputs[0]->type;
    Tensor *is_hot = add_binary(rewrite, OP_EQUAL, column, row);
    if (is_hot) is_hot->type = TARE_BOOL;
    return add_step(rewrite, OP_SELECT_V2, TENSORS(is_hot, inputs[2], inputs[3]), (Options){0});
}

static Tensor *any_true(Rewrite *rewrite) {
    Tensor *lacks = add_unary(rewrite, OP_LOGICAL_NOT, rewrite->input);
    Tensor *all_lack = add_step(rewrite, OP_REDUCE_ALL,
                                TENSORS(lacks, rewrite->op->inputs.items[1]), rewrite->op->options);
    return add_unary(rewrite, OP_LOGICAL_NOT, all_lack);
}

const RewriteRule movement_rules[] = {
    {reshaping, OP_SQUEEZE, NEEDS(OP_RESHAPE)},
    {reshaping, OP_EXPAND_DIMS, NEEDS(OP_RESHAPE)},
    {gathering_of_a_range, OP_GATHER, .always = true, NEEDS(OP_STRIDED_SLICE)},
    {gathering_of_a_range, OP_GATHER, .type = TARE_BOOL, .always = true},
    {embedding, OP_EMBEDDING_LOOKUP, .always = true},
    {cutting, OP_UNPACK, NEEDS(OP_STRIDED_SLICE)},
    {cutting, OP_SPLIT_V, NEEDS(OP_STRIDED_SLICE)},
    {tiling, OP_TILE, NEEDS(OP_CONCATENATION)},
    {tiling, OP_BROADCAST_TO, NEEDS(OP_CONCATENATION)},
    {reversal, OP_REVERSE_V2, NEEDS(OP_STRIDED_SLICE, OP_CONCATENATION)},
    {long_concatenation, OP_CONCATENATION, .always = true},
    {selection, OP_SELECT, .type = TARE_INT32},
    {padding_with_0, OP_PADV2, .always = true, NEEDS(OP_PAD)},
    {selection, OP_SELECT, NEEDS(OP_SELECT_V2)},
    {one_hot, OP_ONE_HOT, NEEDS(OP_SELECT_V2)},
    {any_true, OP_REDUCE_ANY, .type = TARE_BOOL, NEEDS(OP_REDUCE_ALL, OP_LOGICAL_NOT)},
    {0},
};
