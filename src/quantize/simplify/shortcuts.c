/* Taking out the detours that converters leave. Keras, above all, collects a loop's results by
 * cutting a list apart and joining it again at every turn. */
#include <string.h>

#include "ops/layout/dimensions.h"
#include "quantize/simplify/rewrite.h"

static bool joins_along(const Tensor *tensor, int axis) {
    const Operator *join = made_by(tensor, OP_CONCATENATION);
    return join && axis_of(join->options.axis, tensor) == axis && join->inputs.items[0]->shape.rank;
}

static Tensor *needless_reshape(Rewrite *rewrite) {
    Tensor *input = rewrite->input, *output = rewrite->output;
    const Operator *earlier = made_by(input, OP_RESHAPE);
    if (earlier && !input->dynamic_axes && !output->dynamic_axes && tensor_elements(output))
        return add_reshape(rewrite, earlier->inputs.items[0]);
    bool changes = !shape_equal(&input->shape, &output->shape) ||
                   input->dynamic_axes != output->dynamic_axes ||
                   __builtin_popcount(input->dynamic_axes) > 1;
    return changes || tensor_list_has(rewrite->graph->outputs, output) ? NULL : input;
}

/* A slice that takes whole pieces of a concatenation, or part of just one. */
static Tensor *slice_of_join(Rewrite *rewrite) {
    AxisRange range;
    if (rewrite->input->dynamic_axes || !slice_keeps_range(rewrite->op, &range) ||
        !joins_along(rewrite->input, range.axis))
        return NULL;
    Tensor **pieces = rewrite->input->producer->inputs.items;
    while (range.first >= (*pieces)->shape.dims[range.axis])
        range.first -= (*pieces++)->shape.dims[range.axis];
    size_t count = 0;
    int32_t covered = 0;
    while (covered < range.first + range.count)
        covered += pieces[count++]->shape.dims[range.axis];
    if (count > 1 && covered != range.count) return NULL;
    Tensor *kept = *pieces;
    if (count > 1) kept = add_join(rewrite, pieces, count, range.axis);
    if (covered != range.count) kept = add_slice(rewrite, kept, range, false);
    return add_reshape(rewrite, kept);
}

/* Drops empty pieces, and takes in those of concatenations that nothing else reads. */
static Tensor *join_of_joins(Rewrite *rewrite) {
    TensorList given = rewrite->op->inputs, flat = {0};
    Arena *arena = rewrite->graph->model->arena;
    int axis = axis_of(rewrite->op->options.axis, rewrite->output);
    bool changes = false;
    for (size_t i = 0; i < given.count && !rewrite->failed; i++) {
        Tensor *piece = given.items[i];
        TensorList own = {given.items + i, tensor_elements(piece) || piece->dynamic_axes};
        if (joins_along(piece, axis) && graph_sole_consumer(rewrite->graph, piece) &&
            flat.count + piece->producer->inputs.count + given.count - i - 1 <=
                most_joined(rewrite))
            own = piece->producer->inputs;
        changes |= own.count != 1;
        for (size_t k = 0; k < own.count && !rewrite->failed; k++)
            rewrite->failed = !APPEND(arena, flat.items, flat.count, own.items[k]);
    }
    if (!changes || !flat.count) return NULL;
    if (flat.count == 1 && !rewrite->output->dynamic_axes) return add_reshape(rewrite, *flat.items);
    return add_join(rewrite, flat.items, flat.count, axis);
}

/* The first turn of a loop computes with a state of zeros. */
static Tensor *arithmetic_with_0(Rewrite *rewrite) {
    const Operator *op = rewrite->op;
    if (op->options.activation != ACTIVATION_NONE || !has_fixed_sizes(rewrite)) return NULL;
    for (size_t slot = 0; slot < 2; slot++) {
        Tensor *zeros = op->inputs.items[slot], *other = op->inputs.items[1 - slot];
        if (uniform_value(zeros, other, rewrite->output) != 0) continue;
        if (op->code == OP_ADD) return add_reshape(rewrite, other);
        if (shape_equal(&zeros->shape, &other->shape)) return add_reshape(rewrite, zeros);
    }
    return NULL;
}

/* A row of values, as a 1-D convolution has, is an image with a height of 1. */
static bool read_blocks(const Operator *op, int32_t blocks[2], int32_t borders[4]) {
    size_t absent = op->inputs.items[0]->shape.rank == 3;
    blocks[0] = 1;
    borders[0] = borders[1] = 0;
    return read_integers(op->inputs.items[1], 2 - absent, blocks + absent) &&
           read_integers(op->inputs.items[2], 4 - 2 * absent, borders + 2 * absent);
}

static bool is_plain_convolution(const Operator *op) {
    const Options *options = &op->options;
    return (op->code == OP_CONV_2D || op->code == OP_DEPTHWISE_CONV_2D) &&
           options->padding == PADDING_VALID && options->stride_height == 1 &&
           options->stride_width == 1 && options->dilation_height == 1 &&
           options->dilation_width == 1;
}

/* What the tensor is made from by adding or dropping a height of 1; else NULL. */
static const Tensor *before_height(const Tensor *tensor) {
    const Operator *op = tensor->producer;
    if (!op || (op->code != OP_RESHAPE && op->code != OP_EXPAND_DIMS && op->code != OP_SQUEEZE))
        return NULL;
    const Tensor *source = op->inputs.items[0];
    const Shape *image = &(tensor->shape.rank == 4 ? tensor : source)->shape;
    if (image->rank != 4 || image->dims[1] != 1) return NULL;
    Shape row = shape_without(image, 1);
    return shape_equal(&row, &(tensor->shape.rank == 4 ? source : tensor)->shape) ? source : NULL;
}

static Tensor *add_dilated(Rewrite *rewrite, const Operator *filter, Tensor *image,
                           const int32_t blocks[2], const int32_t padding[8]) {
    bool is_same = true, is_valid = true;
    for (int i = 0; i < 4; i++) {
        int64_t reach =
            (int64_t)blocks[i / 2] * (filter->inputs.items[1]->shape.dims[1 + i / 2] - 1);
        is_same &= padding[2 + i] == (reach + i % 2) / 2;
        is_valid &= padding[2 + i] == 0;
    }
    if (!is_same && !is_valid)
        image = add_binary(rewrite, OP_PAD, image,
                           add_values(rewrite, TARE_INT32, (Shape){2, {4, 2}}, padding));
    Tensor *inputs[] = {image, filter->inputs.items[1], operator_input(filter, 2)};
    Options options = filter->options;
    options.padding = is_same ? PADDING_SAME : PADDING_VALID;
    options.dilation_height = blocks[0];
    options.dilation_width = blocks[1];
    return add_step(rewrite, filter->code, (TensorList){inputs, filter->inputs.count}, options);
}

/* TensorFlow dilates a convolution by moving pixels into the batch and back. */
static Tensor *dilated_convolution(Rewrite *rewrite) {
    bool is_row = rewrite->input->shape.rank == 3;
    const Tensor *filtered = is_row ? before_height(rewrite->input) : rewrite->input;
    const Operator *filter = filtered ? filtered->producer : NULL;
    if (!filter || !is_plain_convolution(filter)) return NULL;
    const Tensor *batches = filter->inputs.items[0];
    if (is_row && (!(batches = before_height(batches)) || rewrite->output->dynamic_axes > 1))
        return NULL;
    const Operator *spreading = made_by(batches, OP_SPACE_TO_BATCH_ND);
    int32_t blocks[2], spread[2], crops[4], padding[8] = {0}, *borders = padding + 2;
    if (!spreading || !read_blocks(rewrite->op, blocks, crops) ||
        !read_blocks(spreading, spread, borders) || memcmp(blocks, spread, sizeof blocks) != 0)
        return NULL;
    for (int i = 0; i < 4; i++)
        if ((borders[i] -= crops[i]) < 0) return NULL;
    Tensor *input = spreading->inputs.items[0];
    if (!is_row) return add_dilated(rewrite, filter, input, blocks, padding);
    const int32_t *row = input->shape.dims;
    Shape image = {4, {rewrite->output->dynamic_axes ? -1 : row[0], 1, row[1], row[2]}};
    input = add_reshape_to(rewrite, input, image);
    return add_reshape(rewrite, add_dilated(rewrite, filter, input, blocks, padding));
}

const RewriteRule shortcut_rules[] = {
    {needless_reshape, OP_RESHAPE, .always = true},
    {arithmetic_with_0, OP_ADD, .always = true},
    {arithmetic_with_0, OP_MUL, .always = true},
    {slice_of_join, OP_SLICE, .always = true},
    {slice_of_join, OP_STRIDED_SLICE, .always = true},
    {join_of_joins, OP_CONCATENATION, .always = true},
    {dilated_convolution, OP_BATCH_TO_SPACE_ND, .always = true},
    {0},
};
