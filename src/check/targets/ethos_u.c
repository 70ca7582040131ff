/* Arm's Ethos-U55 and U65, as Vela 5.2 compiles for them. */
#include "check/checker.h"

/* clang-format off */
static const OperatorGroup operators[] = {
    GROUP(INT8 | UINT8 | INT16 | INT32, OP_ADD, OP_EXPAND_DIMS, OP_MIRROR_PAD, OP_MUL, OP_NEG,
          OP_RESHAPE, OP_SQUEEZE, OP_SUB, OP_SUM, OP_TRANSPOSE),
    GROUP(INT8 | UINT8 | INT16, OP_ABS, OP_AVERAGE_POOL_2D, OP_CONCATENATION, OP_CONV_2D,
          OP_DEPTHWISE_CONV_2D, OP_EXP, OP_FULLY_CONNECTED, OP_LEAKY_RELU, OP_LOGISTIC, OP_MAXIMUM,
          OP_MAX_POOL_2D, OP_MEAN, OP_MINIMUM, OP_PACK, OP_PAD, OP_PADV2, OP_PRELU, OP_QUANTIZE,
          OP_REDUCE_MAX, OP_REDUCE_MIN, OP_RELU, OP_RELU6, OP_RELU_0_TO_1, OP_RELU_N1_TO_1,
          OP_RESIZE_BILINEAR, OP_RESIZE_NEAREST_NEIGHBOR, OP_SLICE, OP_SOFTMAX, OP_SPLIT,
          OP_SPLIT_V, OP_SQUARED_DIFFERENCE, OP_STRIDED_SLICE, OP_TANH, OP_TILE, OP_TRANSPOSE_CONV,
          OP_UNPACK),
    GROUP(INT8 | INT16, OP_LOG, OP_RSQRT, OP_UNIDIRECTIONAL_SEQUENCE_LSTM),
    GROUP(INT8 | UINT8, OP_ARG_MAX, OP_GELU, OP_HARD_SWISH),
    GROUP(INT8, OP_BATCH_MATMUL, OP_ELU),
    {0},
};
/* clang-format on */

enum { MAX_WEIGHT_SUM = 127 * 65536, MAX_WINDOW_AREA = 256 * 256, MAX_WINDOW_HEIGHT = 256 };

static void check_weights(Checker *checker, const Operator *op) {
    int64_t sum = largest_weight_sum(op, MAX_WEIGHT_SUM);
    require_limit(checker, op, sum <= MAX_WEIGHT_SUM,
                  "each channel's absolute weights to add to at most %d, not %lld", MAX_WEIGHT_SUM,
                  (long long)sum);
}

static void check_stride(Checker *checker, const Operator *op) {
    const Options *options = &op->options;
    bool plain = options->padding == PADDING_VALID && options->dilation_height <= 1 &&
                 options->dilation_width <= 1;
    require_limit(checker, op, plain || largest_stride(op) <= 3,
                  "VALID padding and no dilation for a stride of %d", largest_stride(op));
}

static void check_convolution(Checker *checker, const Operator *op) {
    check_weights(checker, op);
    check_stride(checker, op);
}

static void check_transposed(Checker *checker, const Operator *op) {
    check_weights(checker, op);
    const Tensor *weights = operand(op, 1), *input = operand(op, 2);
    int32_t down = op->options.stride_height, across = op->options.stride_width;
    int flat = down < across ? 1 : 2;
    require_limit(checker, op,
                  down == across || (dimension(input, flat) == 1 && dimension(weights, flat) == 1),
                  "equal strides, not %dx%d", down, across);
}

static void check_pool(Checker *checker, const Operator *op) {
    int32_t height = op->options.filter_height, width = op->options.filter_width;
    const Tensor *input = operand(op, 0);
    bool is_global = height == dimension(input, 1) && width == dimension(input, 2) &&
                     dimension(result(op), 1) == 1 && dimension(result(op), 2) == 1;
    if (!is_global) check_stride(checker, op);
    if (!is_global && op->code == OP_AVERAGE_POOL_2D && op->options.padding == PADDING_SAME)
        require_limit(checker, op, height <= 8 && width <= 8,
                      "a window of at most 8x8 with SAME padding, not %dx%d", height, width);
    require_limit(checker, op,
                  height <= MAX_WINDOW_HEIGHT && (int64_t)height * width <= MAX_WINDOW_AREA,
                  "a window at most %d high and %d in area, not %dx%d", MAX_WINDOW_HEIGHT,
                  MAX_WINDOW_AREA, height, width);
}

static void check_arg_max(Checker *checker, const Operator *op) {
    const Shape *shape = &operand(op, 0)->shape;
    require_limit(
        checker, op,
        shape->rank && reduced_axes(op) == 1U << (shape->rank - 1) && shape_channels(shape) <= 127,
        "the last axis, with at most 127 values; the input is %s", shape_text(shape).text);
}

static void check_mean(Checker *checker, const Operator *op) {
    const Tensor *input = operand(op, 0);
    const Shape *shape = &input->shape;
    unsigned axes = reduced_axes(op);
    size_t count = 1, most = input->type == TARE_INT16   ? 1 << 16
                             : input->type == TARE_UINT8 ? 1 << 23
                                                         : 1 << 24;
    bool has_unit_size = shape->rank < 3;
    for (int axis = 0; axis < shape->rank; axis++) {
        has_unit_size |= axis >= shape->rank - 3 && shape->dims[axis] == 1;
        if (!(axes >> axis & 1)) continue;
        count *= (size_t)shape->dims[axis];
        require_limit(checker, op, shape->dims[axis] <= 4096,
                      "reduced axes of at most 4,096, not %d", shape->dims[axis]);
    }
    require_limit(checker, op, count <= most, "at most %zu values in a mean, not %zu", most, count);
    require_limit(checker, op, shape->rank < 4 || shape_product(shape, 0, shape->rank - 3) == 1,
                  "a batch of 1, not %s", shape_text(shape).text);
    require_limit(checker, op, has_unit_size || !(axes >> (shape->rank - 1) & 1),
                  "a height, width or depth of 1 to reduce the depth; the input is %s",
                  shape_text(shape).text);
}

static void check_resize(Checker *checker, const Operator *op) {
    const Tensor *input = operand(op, 0), *output = result(op);
    if (shape_equal(&input->shape, &output->shape) ||
        (dimension(input, 1) == 1 && dimension(input, 2) == 1))
        return;
    bool only_doubles = op->code == OP_RESIZE_BILINEAR && op->options.half_pixel_centers,
         fits = false;
    for (int64_t factor = 2; factor <= (only_doubles ? 2 : 8); factor *= 2) {
        int scaled = 0, ends = op->options.align_corners;
        for (int axis = 1; axis <= 2; axis++)
            scaled += dimension(output, axis) == 1 ? dimension(input, axis) == 1
                                                   : dimension(output, axis) - ends ==
                                                         factor * (dimension(input, axis) - ends);
        fits |= scaled == 2;
    }
    require_limit(checker, op, fits, "a factor of %s both ways, not %s to %s",
                  only_doubles ? "2" : "2, 4 or 8", shape_text(&input->shape).text,
                  shape_text(&output->shape).text);
}

static void check_softmax(Checker *checker, const Operator *op) {
    const Shape *shape = &operand(op, 0)->shape;
    size_t rows = shape_product(shape, shape->rank > 3 ? shape->rank - 3 : 0, shape->rank - 1);
    require_limit(checker, op, rows <= 1 << 16, "at most 65,536 rows, not %zu", rows);
}

static void check_strided_slice(Checker *checker, const Operator *op) {
    IndexValues strides = index_values(op, 3);
    for (size_t i = 0; i < strides.count; i++) {
        bool is_spatial = i + 3 == strides.count || i + 2 == strides.count;
        require_limit(checker, op, strides.values[i] == 1 || (is_spatial && strides.values[i] > 0),
                      "forward strides over height and width only, not %d on axis %zu",
                      strides.values[i], i);
    }
}

static void check_exactly_same_scale(Checker *checker, const Operator *op) {
    for (size_t slot = 0; slot < op->inputs.count && is_affine(result(op)); slot++) {
        const Tensor *input = operand(op, slot);
        require_limit(checker, op, !is_affine(input) || same_affine(input, result(op)),
                      "input %zu to have exactly the output's scale and zero point", slot);
    }
}

static const OperatorLimits limits[OPCODE_COUNT] = {
    [OP_ARG_MAX] = {.constant_slots = SLOT(1), .check = check_arg_max},
    [OP_AVERAGE_POOL_2D] = {.check = check_pool},
    [OP_CONV_2D] = {.constant_slots = SLOT(1) | SLOT(2), .check = check_convolution},
    [OP_DEPTHWISE_CONV_2D] = {.constant_slots = SLOT(1) | SLOT(2),
                              .max_stride = 3,
                              .check = check_weights},
    [OP_EXPAND_DIMS] = {.check = check_exactly_same_scale},
    [OP_FULLY_CONNECTED] = {.constant_slots = SLOT(2), .check = check_weights},
    [OP_MAXIMUM] = {.check = check_exactly_same_scale},
    [OP_MAX_POOL_2D] = {.check = check_pool},
    [OP_MEAN] = {.constant_slots = SLOT(1), .check = check_mean},
    [OP_MINIMUM] = {.check = check_exactly_same_scale},
    [OP_MIRROR_PAD] = {.constant_slots = SLOT(1)},
    [OP_PAD] = {.constant_slots = SLOT(1)},
    [OP_PADV2] = {.constant_slots = SLOT(1) | SLOT(2)},
    [OP_RESHAPE] = {.check = check_exactly_same_scale},
    [OP_RESIZE_BILINEAR] = {.check = check_resize},
    [OP_RESIZE_NEAREST_NEIGHBOR] = {.check = check_resize},
    [OP_SLICE] = {.constant_slots = SLOT(1) | SLOT(2)},
    [OP_SOFTMAX] = {.check = check_softmax},
    [OP_SQUEEZE] = {.check = check_exactly_same_scale},
    [OP_STRIDED_SLICE] = {.constant_slots = SLOT(1) | SLOT(2) | SLOT(3),
                          .check = check_strided_slice},
    [OP_TRANSPOSE] = {.constant_slots = SLOT(1)},
    [OP_TRANSPOSE_CONV] = {.constant_slots = SLOT(1) | SLOT(3),
                           .max_stride = 2,
                           .check = check_transposed},
};

static const OperatorGroup rescaling[] = {
    GROUP(INT8 | UINT8 | INT16, OP_CONCATENATION, OP_LOGISTIC, OP_RELU6, OP_TANH), {0}};

const Target ethos_u_target = {
    .name = "ethos-u",
    .title = "the Ethos-U",
    .host = &micro_target,
    .compiled_operator = "ethos-u",
    .default_io = TARE_INT8,
    .per_channel_dense = true,
    .bias_bits = 40,
    .max_concatenation_inputs = SIZE_MAX,
    .max_rank = MAX_RANK,
    .operators = operators,
    .limits = limits,
    .rescaling = rescaling,
    .drops_shape_arithmetic = true,
    .static_shapes = true,
};
