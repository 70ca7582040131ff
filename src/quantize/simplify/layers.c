/* Layers with weights, written as the kinds that have integer kernels and a scale for each output.
 */
#include <string.h>

#include "check/target.h"
#include "ops/matrix/layer.h"
#include "quantize/simplify/rewrite.h"

enum { MOST_DEPTH_TAPS = 16, MOST_SPREAD_CHANNELS = 512 };

/* The turns of an unrolled loop share it. */
static Tensor *rearranged(Rewrite *rewrite, Tensor *weights, const int32_t *order, Shape shape) {
    for (size_t i = 0; i < weights->consumer_count; i++) {
        const Operator *earlier = weights->consumers[i];
        if (earlier->code != OP_TRANSPOSE || earlier->position >= rewrite->op->position ||
            earlier->outputs.items[0]->consumer_count != 1)
            continue;
        const Tensor *own = earlier->inputs.items[1];
        const Operator *reshape = earlier->outputs.items[0]->consumers[0];
        if (own->data && own->type == TARE_INT32 && !memcmp(own->data, order, own->data_size) &&
            reshape->code == OP_RESHAPE && reshape->position < rewrite->op->position &&
            shape_equal(&reshape->outputs.items[0]->shape, &shape))
            return reshape->outputs.items[0];
    }
    Tensor *axes = add_integers(rewrite, order, weights->shape.rank);
    return add_reshape_to(rewrite, add_binary(rewrite, OP_TRANSPOSE, weights, axes), shape);
}

static Tensor *product_with_constant(Rewrite *rewrite) {
    Tensor *weights = rewrite->op->inputs.items[1];
    const Options *options = &rewrite->op->options;
    int rank = weights->shape.rank;
    if (rank < 2 || !weights->data || rewrite->input->data || options->adjoint_left ||
        rank > rewrite->input->shape.rank || shape_product(&weights->shape, 0, rank - 2) != 1 ||
        !tensor_elements(weights))
        return NULL;
    int32_t order[MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        order[axis] = axis < rank - 2 || options->adjoint_right ? axis : 2 * rank - 3 - axis;
    Shape shape = {2, {weights->shape.dims[order[rank - 2]], weights->shape.dims[order[rank - 1]]}};
    return add_step(rewrite, OP_FULLY_CONNECTED,
                    TENSORS(rewrite->input, rearranged(rewrite, weights, order, shape), NULL),
                    (Options){.keep_dims = rewrite->input->shape.rank > 2});
}

static const Options POINTWISE = {.padding = PADDING_VALID,
                                  .stride_height = 1,
                                  .stride_width = 1,
                                  .dilation_height = 1,
                                  .dilation_width = 1};

static Tensor *bias_or_zeros(Rewrite *rewrite, int32_t count) {
    Tensor *bias = operator_input(rewrite->op, 2);
    if (bias) return bias;
    const float *zeros = rewrite_allocate(rewrite, (size_t)count, sizeof *zeros);
    return add_values(rewrite, TARE_FLOAT32, (Shape){1, {count}}, zeros);
}

/* The accelerators that give a dense layer one scale also want it to have one flat row. */
static Tensor *dense_over_rows(Rewrite *rewrite) {
    const Target *target = rewrite->options->target;
    Tensor *weights = rewrite->op->inputs.items[1];
    if (!target || target->per_channel_dense || !weights->data || !has_fixed_sizes(rewrite))
        return NULL;
    int32_t outputs = weights->shape.dims[0], depth = weights->shape.dims[1];
    int32_t rows = (int32_t)tensor_elements(rewrite->output) / outputs;
    if (rows == 1 && !rewrite->op->options.keep_dims) return NULL;
    Options options = POINTWISE;
    options.activation = rewrite->op->options.activation;
    Tensor *image = add_reshape_to(rewrite, rewrite->input, (Shape){4, {1, 1, rows, depth}});
    Tensor *filter =
        rearranged(rewrite, weights, (int32_t[]){0, 1}, (Shape){4, {outputs, 1, 1, depth}});
    Tensor *bias = bias_or_zeros(rewrite, outputs);
    return add_reshape(rewrite,
                       add_step(rewrite, OP_CONV_2D, TENSORS(image, filter, bias), options));
}

/* The slices that one depth tap reads, for all the outputs. */
static Tensor *tapped_slices(Rewrite *rewrite, Tensor *slices, const WindowAxis *depth, int tap) {
    int32_t first = tap * depth->dilation, end = first + (depth->output - 1) * depth->stride + 1;
    Tensor *begins = add_integers(rewrite, (int32_t[]){0, first, 0, 0}, 4);
    Tensor *ends = add_integers(rewrite, (int32_t[]){0, end, 0, 0}, 4);
    Tensor *strides = add_integers(rewrite, (int32_t[]){1, depth->stride, 1, 1}, 4);
    return add_step(rewrite, OP_STRIDED_SLICE, TENSORS(slices, begins, ends, strides),
                    (Options){.begin_mask = 0xD, .end_mask = 0xD});
}

/* The slices that a window covers lie side by side as channels, and its places in depth become the
 * batch. Only the batch may be dynamic. */
static Tensor *volume_convolution(Rewrite *rewrite) {
    Tensor *weights = rewrite->op->inputs.items[1], *taps[MOST_DEPTH_TAPS];
    const int32_t *in = rewrite->input->shape.dims, *size = weights->shape.dims;
    const Options *options = &rewrite->op->options;
    WindowAxis depth = {in[1], 0, size[0], options->stride_depth, options->dilation_depth};
    unsigned open = rewrite->input->dynamic_axes;
    if (open > 1 || rewrite->output->dynamic_axes > 1 || !weights->data ||
        size[0] > MOST_DEPTH_TAPS || !tensor_elements(rewrite->input) ||
        !tensor_elements(rewrite->output) || !window_axis_resolve(&depth, options->padding))
        return NULL;
    Tensor *slices = add_reshape_to(rewrite, rewrite->input,
                                    (Shape){4, {open ? -1 : in[0], in[1], in[2] * in[3], in[4]}});
    int32_t borders[4][2] = {{0}, {depth.before, depth.after}};
    if (depth.before || depth.after)
        slices = add_binary(rewrite, OP_PAD, slices,
                            add_values(rewrite, TARE_INT32, (Shape){2, {4, 2}}, borders));
    for (int tap = 0; tap < size[0]; tap++)
        taps[tap] = tapped_slices(rewrite, slices, &depth, tap);
    Shape images = {4, {open ? -1 : in[0] * depth.output, in[2], in[3], size[0] * size[3]}};
    Tensor *stacked = add_reshape_to(rewrite, add_join(rewrite, taps, (size_t)size[0], 3), images);
    Tensor *filter = rearranged(rewrite, weights, (int32_t[]){4, 1, 2, 0, 3},
                                (Shape){4, {size[4], size[1], size[2], images.dims[3]}});
    Tensor *bias = bias_or_zeros(rewrite, size[4]);
    return add_reshape(rewrite,
                       add_step(rewrite, OP_CONV_2D, TENSORS(stacked, filter, bias), *options));
}

/* The Edge TPU cannot transpose an image's rows, but each tap of a filter can pick one channel. */
static Tensor *spreading_by_filter(Rewrite *rewrite) {
    const int32_t *size = rewrite->output->shape.dims;
    int32_t block = rewrite->op->options.block_size, depth = rewrite->input->shape.dims[3];
    if (!has_fixed_sizes(rewrite) || depth > MOST_SPREAD_CHANNELS) return NULL;
    float *picks = rewrite_allocate(rewrite, (size_t)depth * (size_t)depth, sizeof *picks);
    for (int32_t channel = 0; picks && channel < depth; channel++)
        picks[(channel % size[3] * block * block + channel / size[3]) * depth + channel] = 1;
    Tensor *filter =
        add_values(rewrite, TARE_FLOAT32, (Shape){4, {size[3], block, block, depth}}, picks);
    return add_step(
        rewrite, OP_TRANSPOSE_CONV, TENSORS(add_integers(rewrite, size, 4), filter, rewrite->input),
        (Options){.padding = PADDING_VALID, .stride_height = block, .stride_width = block});
}

/* MediaPipe's own operator, which only its applications and XNNPACK can run. */
static Tensor *transposed_convolution(Rewrite *rewrite) {
    Layer layer;
    if (rewrite->input->dynamic_axes) return NULL;
    rewrite->failed = !layer_of(rewrite->op, &layer);
    if (rewrite->failed) return NULL;
    const WindowAxis *rows = &layer.window.rows, *columns = &layer.window.columns;
    bool is_same = rows->input == (int64_t)rows->output * rows->stride &&
                   columns->input == (int64_t)columns->output * columns->stride;
    Tensor *const *inputs = rewrite->op->inputs.items;
    Tensor *shape = add_integers(rewrite, rewrite->output->shape.dims, 4);
    return add_step(rewrite, OP_TRANSPOSE_CONV, TENSORS(shape, inputs[1], inputs[0], inputs[2]),
                    (Options){.padding = is_same ? PADDING_SAME : PADDING_VALID,
                              .stride_height = rows->stride,
                              .stride_width = columns->stride});
}

const RewriteRule layer_rules[] = {
    {product_with_constant, OP_BATCH_MATMUL, .always = true},
    {dense_over_rows, OP_FULLY_CONNECTED, .always = true},
    {spreading_by_filter, OP_DEPTH_TO_SPACE, NEEDS(OP_TRANSPOSE_CONV)},
    {volume_convolution, OP_CONV_3D},
    {transposed_convolution, OP_CUSTOM, "Convolution2DTransposeBias", NEEDS(OP_TRANSPOSE_CONV)},
    {0},
};
