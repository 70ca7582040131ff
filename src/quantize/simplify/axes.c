/* Moving values in tensors of at most four axes, by treating neighbouring axes as one. */
#include "base/numbers.h"
#include "check/target.h"
#include "ops/layout/dimensions.h"
#include "quantize/simplify/rewrite.h"

enum { COMMON_RANK = 4, MOST_MIRRORED = 16 };

static bool is_deep(const Rewrite *rewrite) {
    return rewrite->input->shape.rank > COMMON_RANK && has_fixed_sizes(rewrite);
}

static Tensor *transposed_as(Rewrite *rewrite, Shape shape, const int32_t *order) {
    Tensor *merged = add_reshape_to(rewrite, rewrite->input, shape);
    return add_reshape(rewrite, add_binary(rewrite, OP_TRANSPOSE, merged,
                                           add_integers(rewrite, order, shape.rank)));
}

/* Axes of size 1 go, and those that stay in a row become one. */
static Tensor *deep_transposition(Rewrite *rewrite) {
    const Shape *shape = &rewrite->input->shape;
    int32_t order[MAX_RANK], firsts[MAX_RANK], sizes[MAX_RANK], merged_order[MAX_RANK] = {0};
    if (!is_deep(rewrite) || !read_integers(rewrite->op->inputs.items[1], shape->rank, order))
        return NULL;
    int count = 0, last = 0;
    for (int i = 0; i < shape->rank; i++) {
        int axis = axis_of(order[i], rewrite->input);
        if (shape->dims[axis] == 1) continue;
        if (!count || axis < last || shape_product(shape, last + 1, axis) != 1) {
            firsts[count] = axis;
            sizes[count++] = 1;
        }
        sizes[count - 1] *= shape->dims[axis];
        last = axis;
    }
    if (count == shape->rank) return NULL;
    if (count <= 1) return add_reshape(rewrite, rewrite->input);
    Shape merged = {.rank = count};
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < count; k++)
            merged_order[i] += firsts[k] < firsts[i];
        merged.dims[merged_order[i]] = sizes[i];
    }
    return transposed_as(rewrite, merged, merged_order);
}

/* Neighbouring axes that are both repeated, or both kept, become one. */
static Tensor *deep_broadcast(Rewrite *rewrite) {
    const Shape *from = &rewrite->input->shape, *to = &rewrite->output->shape;
    if (!is_deep(rewrite) || from->rank != to->rank) return NULL;
    Shape small = {1, {1}}, large = small;
    for (int axis = 0; axis < to->rank; axis++) {
        int last = large.rank - 1;
        bool is_alike = (from->dims[axis] == 1) == (small.dims[last] == 1);
        if (to->dims[axis] != 1 && large.dims[last] != 1 && !is_alike) {
            last = small.rank++;
            large.rank++;
            small.dims[last] = large.dims[last] = 1;
        }
        small.dims[last] *= from->dims[axis];
        large.dims[last] *= to->dims[axis];
    }
    if (large.rank == to->rank) return NULL;
    Tensor *merged = add_reshape_to(rewrite, rewrite->input, small);
    Tensor *sizes = add_integers(rewrite, large.dims, large.rank);
    return add_reshape(rewrite, add_binary(rewrite, OP_BROADCAST_TO, merged, sizes));
}

static Tensor *deep_slice(Rewrite *rewrite) {
    const Shape *shape = &rewrite->input->shape;
    const Target *target = rewrite->options->target;
    AxisRange range;
    if (!target || target == &litert_target || !is_deep(rewrite) ||
        !slice_keeps_range(rewrite->op, &range))
        return NULL;
    Shape merged = {3,
                    {(int32_t)shape_product(shape, 0, range.axis), shape->dims[range.axis],
                     (int32_t)shape_product(shape, range.axis + 1, shape->rank)}};
    range.axis = 1;
    Tensor *input = add_reshape_to(rewrite, rewrite->input, merged);
    return add_reshape(rewrite, input ? add_slice(rewrite, input, range, false) : NULL);
}

/* Any other slice of one sample does without the batch. */
static Tensor *slice_of_one_sample(Rewrite *rewrite) {
    const Target *target = rewrite->options->target;
    Options options = rewrite->op->options;
    Shape shape = rewrite->input->shape;
    int32_t bounds[3][MAX_RANK];
    if (!target || target == &litert_target || !is_deep(rewrite) || shape.dims[0] != 1 ||
        options.ellipsis_mask || options.new_axis_mask)
        return NULL;
    for (int i = 0; i < 3; i++)
        if (!read_integers(rewrite->op->inputs.items[1 + i], shape.rank, bounds[i])) return NULL;
    Tensor *inputs[4] = {add_reshape_to(rewrite, rewrite->input, shape_without(&shape, 0))};
    for (int i = 0; i < 3; i++)
        inputs[1 + i] = add_integers(rewrite, bounds[i] + 1, shape.rank - 1);
    options.begin_mask >>= 1;
    options.end_mask >>= 1;
    options.shrink_axis_mask >>= 1;
    return add_reshape(rewrite,
                       add_step(rewrite, OP_STRIDED_SLICE, (TensorList){inputs, 4}, options));
}

/* Both DEPTH_TO_SPACE and its inverse swap a block's rows with the image's columns. */
static Tensor *block_shuffle(Rewrite *rewrite) {
    bool spreads = rewrite->op->code == OP_DEPTH_TO_SPACE;
    const int32_t *packed = (spreads ? rewrite->input : rewrite->output)->shape.dims;
    int32_t block = rewrite->op->options.block_size;
    /* The Edge TPU would not take a first size above 1. */
    if (!has_fixed_sizes(rewrite) || rewrite->options->target == &edgetpu_target) return NULL;
    Shape shape = {4,
                   {packed[0] * packed[1], spreads ? packed[2] : block, spreads ? block : packed[2],
                    packed[3] / block}};
    return transposed_as(rewrite, shape, (int32_t[]){0, 2, 1, 3});
}

static Tensor *mirrored(Rewrite *rewrite, Tensor *input, int axis, const int32_t border[2]) {
    Tensor *pieces[2 * MOST_MIRRORED + 1];
    int32_t size = input->shape.dims[axis], skip = !rewrite->op->options.symmetric_mirror;
    size_t count = 0;
    for (int32_t i = border[0]; i-- > 0;)
        pieces[count++] = add_slice(rewrite, input, (AxisRange){axis, skip + i, 1}, false);
    pieces[count++] = input;
    for (int32_t i = 0; i < border[1]; i++)
        pieces[count++] =
            add_slice(rewrite, input, (AxisRange){axis, size - 1 - skip - i, 1}, false);
    return count > 1 ? add_join(rewrite, pieces, count, axis) : input;
}

static Tensor *mirroring(Rewrite *rewrite) {
    Tensor *padded = rewrite->input;
    int32_t borders[MAX_RANK][2], rank = padded->shape.rank;
    if (!has_fixed_sizes(rewrite) || shape_equal(&padded->shape, &rewrite->output->shape) ||
        !read_integers(rewrite->op->inputs.items[1], 2 * (size_t)rank, *borders))
        return NULL;
    for (int axis = 0; axis < rank; axis++)
        if (MAX(borders[axis][0], borders[axis][1]) > MOST_MIRRORED) return NULL;
    for (int axis = 0; padded && axis < rank; axis++)
        padded = mirrored(rewrite, padded, axis, borders[axis]);
    return padded;
}

/* An Ethos-U averages over the depth only where another size is 1. */
static Tensor *mean_of_channels(Rewrite *rewrite) {
    const Shape *shape = &rewrite->input->shape;
    const Tensor *axes = rewrite->op->inputs.items[1];
    int axis;
    if (rewrite->options->target != &ethos_u_target || shape->rank < 3 ||
        !has_fixed_sizes(rewrite) || !read_axis(axes, shape->rank, &axis) ||
        axis != shape->rank - 1)
        return NULL;
    Shape rows = {2, {(int32_t)shape_product(shape, 0, axis), shape->dims[axis]}};
    if (rows.dims[0] == shape->dims[axis - 1] || rows.dims[0] > UINT16_MAX) return NULL;
    Tensor *flat = add_reshape_to(rewrite, rewrite->input, rows);
    Tensor *last = add_integers(rewrite, (int32_t[]){1}, 1);
    return add_reshape(
        rewrite, add_step(rewrite, OP_MEAN, TENSORS(flat, last), (Options){.keep_dims = true}));
}

/* TFLite Micro pads SPACE_TO_BATCH_ND with whatever its memory holds. */
static Tensor *padded_spreading(Rewrite *rewrite) {
    const Target *target = rewrite->options->target;
    Tensor *const *inputs = rewrite->op->inputs.items;
    int32_t borders[2 * MAX_RANK] = {0}, none[2 * MAX_RANK] = {0}, any = 0;
    size_t count = tensor_elements(inputs[2]);
    if (!target || target_cpu(target) != &micro_target ||
        !read_integers(inputs[2], count, borders + 2))
        return NULL;
    for (size_t i = 0; i < count; i++)
        any |= borders[2 + i];
    if (!any) return NULL;
    Shape table = {2, {inputs[0]->shape.rank, 2}};
    Tensor *padded =
        add_binary(rewrite, OP_PAD, inputs[0], add_values(rewrite, TARE_INT32, table, borders));
    Tensor *no_borders = add_values(rewrite, TARE_INT32, inputs[2]->shape, none);
    return add_step(rewrite, OP_SPACE_TO_BATCH_ND, TENSORS(padded, inputs[1], no_borders),
                    (Options){0});
}

const RewriteRule axis_rules[] = {
    {deep_transposition, OP_TRANSPOSE, .always = true},
    {deep_broadcast, OP_BROADCAST_TO, .always = true},
    {deep_slice, OP_STRIDED_SLICE, .always = true},
    {deep_slice, OP_SLICE, .always = true},
    {slice_of_one_sample, OP_STRIDED_SLICE, .always = true},
    {block_shuffle, OP_DEPTH_TO_SPACE, NEEDS(OP_TRANSPOSE)},
    {block_shuffle, OP_SPACE_TO_DEPTH, NEEDS(OP_TRANSPOSE)},
    {mirroring, OP_MIRROR_PAD, NEEDS(OP_STRIDED_SLICE, OP_CONCATENATION)},
    {mean_of_channels, OP_MEAN, .always = true},
    {padded_spreading, OP_SPACE_TO_BATCH_ND, .always = true},
    {0},
};
