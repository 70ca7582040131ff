#include "ops/matrix/layer.h"

#include <string.h>

#include "base/numbers.h"
#include "graph/values.h"

static bool check_weights(const Tensor *weights, int rank) {
    REQUIRE(weights->shape.rank == rank && tensor_elements(weights) > 0,
            "needs weights of rank %d that are not empty, not %s", rank,
            shape_text(&weights->shape).text);
    return true;
}

static bool fail_to_fit(const Layer *layer) {
    return FAIL(TARE_INVALID, "has weights %s that do not fit its input %s",
                shape_text(&layer->weights->shape).text, shape_text(&layer->input->shape).text);
}

static bool describe_convolution(const Operator *op, Layer *layer) {
    TRY(check_weights(layer->weights, 4));
    const int32_t *filter = layer->weights->shape.dims;
    TRY(window_of_filter(&op->options, &layer->input->shape, filter[1], filter[2], &layer->window));
    layer->input_channels = layer->input->shape.dims[3];
    if (op->code == OP_DEPTHWISE_CONV_2D) {
        /* The runtimes take the multiplier from the shapes, since old files misstate it. */
        if (filter[0] != 1) return fail_to_fit(layer);
        layer->kind = LAYER_DEPTHWISE;
        layer->output_channels = filter[3];
        layer->groups = layer->input_channels;
    } else {
        if (layer->input_channels % filter[3]) return fail_to_fit(layer);
        layer->output_channels = filter[0];
        layer->groups = layer->input_channels / filter[3];
    }
    return (layer->groups > 0 && layer->output_channels % layer->groups == 0) || fail_to_fit(layer);
}

static bool describe_dense(const Operator *op, Layer *layer) {
    REQUIRE_SUPPORT(op->options.weights_format == 0, "has shuffled weights, which tare cannot run");
    TRY(check_weights(layer->weights, 2));
    layer->output_channels = layer->weights->shape.dims[0];
    layer->input_channels = layer->weights->shape.dims[1];
    const Shape *shape = &layer->input->shape;
    size_t depth = (size_t)layer->input_channels;
    if (shape_elements(shape) % depth) return fail_to_fit(layer);
    if (op->options.keep_dims && (shape->rank == 0 || shape_channels(shape) != depth))
        return fail_to_fit(layer);
    int32_t rows = (int32_t)(shape_elements(shape) / depth);
    layer->window = (Window){1, {rows, rows, 1, 1, 1, 0, 0}, {1, 1, 1, 1, 1, 0, 0}};
    return true;
}

static bool read_output_shape(Arena *arena, const Tensor *sizes, Shape *shape) {
    REQUIRE(sizes->type == TARE_INT32 && tensor_elements(sizes) == 4,
            "needs an output shape of 4 int32 values");
    REQUIRE_SUPPORT(sizes->data, "has an output shape that is not a constant");
    const void *values;
    TRY(constant_dense(arena, sizes, &values));
    shape->rank = 4;
    memcpy(shape->dims, values, 4 * sizeof *shape->dims);
    return shape_validate(shape);
}

/* MediaPipe's operator keeps a C struct in its custom bytes, and has no output shape operand. */
static bool read_custom_options(const Operator *op, const Layer *layer, Options *options,
                                Shape *shape) {
    enum { CUSTOM_SAME = 1, CUSTOM_VALID = 2 };
    struct {
        int32_t padding, stride_width, stride_height;
    } stored;
    REQUIRE(op->options.custom.size >= sizeof stored, "lacks its padding and strides");
    memcpy(&stored, op->options.custom.data, sizeof stored);
    REQUIRE(stored.padding == CUSTOM_SAME || stored.padding == CUSTOM_VALID,
            "has the unknown padding %d", stored.padding);
    options->padding = stored.padding == CUSTOM_SAME ? PADDING_SAME : PADDING_VALID;
    options->stride_height = stored.stride_height;
    options->stride_width = stored.stride_width;

    *shape = layer->input->shape;
    shape->dims[3] = layer->output_channels;
    for (int axis = 1; axis <= 2; axis++) {
        int64_t stride = axis == 1 ? stored.stride_height : stored.stride_width;
        int64_t last = stored.padding == CUSTOM_SAME ? stride : layer->weights->shape.dims[axis];
        int64_t length = (shape->dims[axis] - 1) * stride + last;
        REQUIRE(length >= 0 && length <= INT32_MAX, "has the impossible stride %d", (int)stride);
        shape->dims[axis] = (int32_t)length;
    }
    return true;
}

static bool describe_transposed(const Operator *op, Layer *layer) {
    TRY(check_weights(layer->weights, 4));
    const int32_t *filter = layer->weights->shape.dims;
    const Shape *input = &layer->input->shape;
    if (input->rank != 4 || input->dims[3] != filter[3]) return fail_to_fit(layer);
    layer->kind = LAYER_TRANSPOSED;
    layer->output_channels = filter[0];
    layer->input_channels = filter[3];

    SCOPED_ARENA(arena);
    Options options = op->options;
    options.dilation_height = options.dilation_width = 1;
    Shape output;
    if (op->code == OP_CUSTOM) TRY(read_custom_options(op, layer, &options, &output));
    if (op->code != OP_CUSTOM) TRY(read_output_shape(&arena, op->inputs.items[0], &output));
    TRY(window_of_filter(&options, &output, filter[1], filter[2], &layer->window));
    Shape expected = window_output_shape(&layer->window, layer->input_channels);
    REQUIRE(shape_equal(&expected, input) && output.dims[3] == layer->output_channels,
            "cannot make an output %s from an input %s and weights %s", shape_text(&output).text,
            shape_text(input).text, shape_text(&layer->weights->shape).text);
    return true;
}

bool layer_of(const Operator *op, Layer *layer) {
    FilterRule slots = *op_descriptor(op)->quantization.filter;
    *layer = (Layer){
        .kind = LAYER_CONVOLUTION,
        .input = operator_input(op, slots.data_slot),
        .weights = operator_input(op, slots.weights_slot),
        .bias = operator_input(op, slots.bias_slot),
        .output = op->outputs.items[0],
        .slots = slots,
        .groups = 1,
        .activation = op->options.activation,
    };
    switch (op->code) {
    case OP_CONV_2D:
    case OP_DEPTHWISE_CONV_2D: TRY(describe_convolution(op, layer)); break;
    case OP_FULLY_CONNECTED: TRY(describe_dense(op, layer)); break;
    default: TRY(describe_transposed(op, layer));
    }
    REQUIRE(!layer->bias || tensor_elements(layer->bias) == (size_t)layer->output_channels,
            "has a bias %s for %d output channels", shape_text(&layer->bias->shape).text,
            layer->output_channels);
    return true;
}

/* Every weight is used once for each place of the window. */
uint64_t layer_macs(const Layer *layer) {
    const Window *window = &layer->window;
    return (uint64_t)window->batches * (uint64_t)window->rows.output *
           (uint64_t)window->columns.output * tensor_elements(layer->weights);
}

/* A matrix operand's leading dimensions, filled out with 1s in front. */
static Shape batches_of(const Shape *shape, int rank) {
    Shape batches = {.rank = rank};
    int missing = rank - (shape->rank - 2);
    for (int axis = 0; axis < rank; axis++)
        batches.dims[axis] = axis < missing ? 1 : shape->dims[axis - missing];
    return batches;
}

bool batch_product_of(const Operator *op, BatchProduct *product) {
    const Shape *left = &op->inputs.items[0]->shape, *right = &op->inputs.items[1]->shape;
    REQUIRE(left->rank >= 2 && right->rank >= 2, "needs matrices, not %s and %s",
            shape_text(left).text, shape_text(right).text);
    const int32_t *left_dims = left->dims + left->rank - 2;
    const int32_t *right_dims = right->dims + right->rank - 2;
    bool adjoint_left = op->options.adjoint_left, adjoint_right = op->options.adjoint_right;
    int rank = MAX(left->rank, right->rank) - 2;
    *product = (BatchProduct){
        .left = op->inputs.items[0],
        .right = op->inputs.items[1],
        .output = op->outputs.items[0],
        .rows = left_dims[adjoint_left],
        .depth = left_dims[!adjoint_left],
        .columns = right_dims[!adjoint_right],
        .adjoint_left = adjoint_left,
        .adjoint_right = adjoint_right,
        .batches = {.rank = rank},
        .left_batches = batches_of(left, rank),
        .right_batches = batches_of(right, rank),
    };
    bool fits = right_dims[adjoint_right] == product->depth;
    for (int axis = 0; axis < rank; axis++) {
        int32_t a = product->left_batches.dims[axis], b = product->right_batches.dims[axis];
        fits = fits && (a == b || a == 1 || b == 1);
        product->batches.dims[axis] = a == 1 ? b : a;
    }
    REQUIRE(fits, "cannot multiply %s by %s", shape_text(left).text, shape_text(right).text);
    return true;
}

size_t batch_product_source(const Shape *batches, const Shape *operand_batches, size_t batch) {
    size_t source = 0, stride = 1;
    for (int axis = batches->rank - 1; axis >= 0; axis--) {
        size_t length = (size_t)batches->dims[axis];
        if (operand_batches->dims[axis] > 1) source += batch % length * stride;
        stride *= (size_t)operand_batches->dims[axis];
        batch /= length;
    }
    return source;
}
