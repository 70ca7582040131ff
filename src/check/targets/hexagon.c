/* LiteRT's delegate for Qualcomm's Hexagon DSP. */
#include "check/checker.h"

/* clang-format off */
static const OperatorGroup operators[] = {
    GROUP(INT8 | UINT8, OP_ADD, OP_ARG_MAX, OP_ARG_MIN, OP_AVERAGE_POOL_2D, OP_CONCATENATION,
          OP_CONV_2D, OP_DEPTHWISE_CONV_2D, OP_DEPTH_TO_SPACE, OP_FULLY_CONNECTED, OP_HARD_SWISH,
          OP_L2_NORMALIZATION, OP_LOGISTIC, OP_MAXIMUM, OP_MAX_POOL_2D, OP_MEAN, OP_MINIMUM,
          OP_MIRROR_PAD, OP_MUL, OP_NEG, OP_PACK, OP_PAD, OP_QUANTIZE, OP_RELU, OP_RELU6,
          OP_RESHAPE, OP_RESIZE_BILINEAR, OP_RESIZE_NEAREST_NEIGHBOR, OP_SLICE, OP_SOFTMAX,
          OP_SPACE_TO_DEPTH, OP_SPLIT, OP_STRIDED_SLICE, OP_SUB, OP_TANH, OP_TRANSPOSE,
          OP_TRANSPOSE_CONV),
    GROUP(INT8, OP_RSQRT, OP_SQUARED_DIFFERENCE),
    {0},
};

static const uint8_t last_versions[OPCODE_COUNT] = {
    [OP_ADD] = 2, [OP_ARG_MAX] = 2, [OP_ARG_MIN] = 2, [OP_AVERAGE_POOL_2D] = 2,
    [OP_CONCATENATION] = 2, [OP_CONV_2D] = 3, [OP_DEPTHWISE_CONV_2D] = 3, [OP_DEPTH_TO_SPACE] = 2,
    [OP_FULLY_CONNECTED] = 4, [OP_L2_NORMALIZATION] = 2, [OP_LOGISTIC] = 2, [OP_MAXIMUM] = 2,
    [OP_MAX_POOL_2D] = 2, [OP_MEAN] = 2, [OP_MINIMUM] = 2, [OP_MIRROR_PAD] = 2, [OP_MUL] = 2,
    [OP_PACK] = 2, [OP_PAD] = 2, [OP_QUANTIZE] = 2, [OP_RELU] = 2, [OP_RELU6] = 2,
    [OP_RESIZE_BILINEAR] = 3, [OP_RESIZE_NEAREST_NEIGHBOR] = 3, [OP_RSQRT] = 2, [OP_SLICE] = 2,
    [OP_SOFTMAX] = 2, [OP_SPACE_TO_DEPTH] = 2, [OP_SPLIT] = 2, [OP_SQUARED_DIFFERENCE] = 2,
    [OP_STRIDED_SLICE] = 2, [OP_SUB] = 2, [OP_TANH] = 2, [OP_TRANSPOSE] = 2,
    [OP_TRANSPOSE_CONV] = 3,
};
/* clang-format on */

static bool is_dilated(const Options *options) {
    return options->dilation_height != 1 || options->dilation_width != 1;
}

static void check_convolution(Checker *checker, const Operator *op) {
    require_limit(checker, op, !is_dilated(&op->options), "no dilation");
}

static void check_depthwise(Checker *checker, const Operator *op) {
    const Options *options = &op->options;
    bool dilated = is_dilated(options);
    require_limit(checker, op, !dilated || largest_stride(op) == 1, "a stride of 1 with dilation");
    require_limit(checker, op,
                  options->depth_multiplier == 1 || (!dilated && dimension(operand(op, 0), 3) == 1),
                  "a depth multiplier of 1, not %d", options->depth_multiplier);
    require_limit(checker, op, dimension(operand(op, 1), 1) >= 2, "a filter at least 2 high");
}

static void check_dense(Checker *checker, const Operator *op) {
    require_limit(checker, op, !op->options.keep_dims, "keep_num_dims to be off");
    require_limit(checker, op, op->inputs.count == 3, "a third input, even if it is omitted");
}

static void check_max_pool(Checker *checker, const Operator *op) {
    const Options *options = &op->options;
    require_limit(checker, op,
                  options->padding != PADDING_SAME ||
                      (options->filter_height <= 12 && options->filter_width <= 12),
                  "a window of at most 12x12 with SAME padding, not %dx%d", options->filter_height,
                  options->filter_width);
}

static void check_strided_slice(Checker *checker, const Operator *op) {
    require_limit(checker, op, !op->options.ellipsis_mask && !op->options.new_axis_mask,
                  "no ellipsis and no new axis");
}

static void check_is_second_version(Checker *checker, const Operator *op) {
    require_limit(checker, op, op->version >= 2, "version 2, not %d", op->version);
}

static const OperatorLimits limits[OPCODE_COUNT] = {
    [OP_AVERAGE_POOL_2D] = {.no_activation = true},
    [OP_CONV_2D] = {.constant_slots = SLOT(1), .max_stride = 3, .check = check_convolution},
    [OP_DEPTHWISE_CONV_2D] = {.constant_slots = SLOT(1), .max_stride = 3, .check = check_depthwise},
    [OP_FULLY_CONNECTED] = {.constant_slots = SLOT(2), .check = check_dense},
    [OP_L2_NORMALIZATION] = {.no_activation = true},
    [OP_MAX_POOL_2D] = {.no_activation = true, .check = check_max_pool},
    [OP_MEAN] = {.constant_slots = SLOT(1)},
    [OP_MIRROR_PAD] = {.constant_slots = SLOT(1)},
    [OP_PAD] = {.constant_slots = SLOT(1)},
    [OP_RELU] = {.check = check_is_second_version},
    [OP_RESIZE_BILINEAR] = {.constant_slots = SLOT(1)},
    [OP_RESIZE_NEAREST_NEIGHBOR] = {.constant_slots = SLOT(1)},
    [OP_RSQRT] = {.check = check_is_second_version},
    [OP_SLICE] = {.constant_slots = SLOT(1) | SLOT(2)},
    [OP_SPLIT] = {.constant_slots = SLOT(0)},
    [OP_SQUARED_DIFFERENCE] = {.check = check_is_second_version},
    [OP_STRIDED_SLICE] = {.constant_slots = SLOT(1) | SLOT(2) | SLOT(3),
                          .check = check_strided_slice},
    [OP_TRANSPOSE_CONV] = {.max_stride = 3},
};

static const OperatorGroup rescaling[] = {GROUP(INT8 | UINT8, OP_CONCATENATION, OP_RELU6), {0}};

const Target hexagon_target = {
    .name = "hexagon",
    .title = "the Hexagon delegate",
    .host = &litert_target,
    .default_io = TARE_INT8,
    .bias_bits = 32,
    .max_concatenation_inputs = SIZE_MAX,
    .max_rank = 4,
    .last_versions = last_versions,
    .operators = operators,
    .limits = limits,
    .rescaling = rescaling,
    .static_shapes = true,
};
