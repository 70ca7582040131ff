/* Coral's Edge TPU, from its published table of operators. No compiler has confirmed this. */
#include "check/checker.h"

/* clang-format off */
static const OperatorGroup operators[] = {
    GROUP(INT8 | UINT8, OP_ADD, OP_AVERAGE_POOL_2D, OP_CONCATENATION, OP_CONV_2D,
          OP_DEPTHWISE_CONV_2D, OP_EXPAND_DIMS, OP_FULLY_CONNECTED, OP_L2_NORMALIZATION,
          OP_LOGISTIC, OP_MAXIMUM, OP_MAX_POOL_2D, OP_MEAN, OP_MINIMUM, OP_MUL, OP_PACK, OP_PAD,
          OP_PRELU, OP_QUANTIZE, OP_REDUCE_MAX, OP_REDUCE_MIN, OP_RELU, OP_RELU6, OP_RELU_N1_TO_1,
          OP_RESHAPE, OP_RESIZE_BILINEAR, OP_RESIZE_NEAREST_NEIGHBOR, OP_RSQRT, OP_SLICE,
          OP_SOFTMAX, OP_SPACE_TO_DEPTH, OP_SPLIT, OP_SQUARED_DIFFERENCE, OP_SQUEEZE,
          OP_STRIDED_SLICE, OP_SUB, OP_SUM, OP_TANH, OP_TRANSPOSE, OP_TRANSPOSE_CONV,
          OP_UNIDIRECTIONAL_SEQUENCE_LSTM),
    {0},
};
/* clang-format on */

static void check_convolution(Checker *checker, const Operator *op) {
    require_limit(checker, op, op->options.dilation_height == op->options.dilation_width,
                  "the same dilation both ways, not %dx%d", op->options.dilation_height,
                  op->options.dilation_width);
}

static void check_dense(Checker *checker, const Operator *op) {
    const Shape *shape = &result(op)->shape;
    require_limit(checker, op, shape_elements(shape) == shape_channels(shape),
                  "an output of one row, not %s", shape_text(shape).text);
}

static void check_reduction(Checker *checker, const Operator *op) {
    const Tensor *input = operand(op, 0);
    require_limit(checker, op,
                  !(reduced_axes(op) & 1) || input->shape.rank < 4 || dimension(input, 0) == 1,
                  "no reduction over the batch");
}

static void check_softmax(Checker *checker, const Operator *op) {
    const Shape *shape = &operand(op, 0)->shape;
    require_limit(checker, op,
                  shape_elements(shape) == shape_channels(shape) && shape_channels(shape) <= 16000,
                  "one row of at most 16,000 values, not %s", shape_text(shape).text);
}

static void check_strided_slice(Checker *checker, const Operator *op) {
    IndexValues strides = index_values(op, 3);
    for (size_t i = 0; i < strides.count; i++)
        require_limit(checker, op, strides.values[i] == 1, "strides of 1, not %d",
                      strides.values[i]);
}

static void check_tensor(Checker *checker, const Tensor *tensor) {
    const Shape *shape = &tensor->shape;
    if (!tensor->data && shape->rank > 3 && shape_product(shape, 0, shape->rank - 3) > 1)
        flag(checker, RULE_SHAPE, EFFECT_LEAVES_ACCELERATOR, NULL, tensor,
             "its shape is %s, and only the last three sizes may exceed 1", shape_text(shape).text);
}

static const OperatorLimits limits[OPCODE_COUNT] = {
    [OP_AVERAGE_POOL_2D] = {.no_activation = true},
    [OP_CONCATENATION] = {.no_activation = true},
    [OP_CONV_2D] = {.constant_slots = SLOT(1) | SLOT(2), .check = check_convolution},
    [OP_DEPTHWISE_CONV_2D] = {.constant_slots = SLOT(1) | SLOT(2), .check = check_convolution},
    [OP_FULLY_CONNECTED] = {.constant_slots = SLOT(1) | SLOT(2), .check = check_dense},
    [OP_MAX_POOL_2D] = {.no_activation = true},
    [OP_MEAN] = {.constant_slots = SLOT(1), .check = check_reduction},
    [OP_PAD] = {.constant_slots = SLOT(1)},
    [OP_REDUCE_MAX] = {.constant_slots = SLOT(1), .check = check_reduction},
    [OP_REDUCE_MIN] = {.constant_slots = SLOT(1), .check = check_reduction},
    [OP_SOFTMAX] = {.check = check_softmax},
    [OP_STRIDED_SLICE] = {.constant_slots = SLOT(1) | SLOT(2) | SLOT(3),
                          .check = check_strided_slice},
    [OP_SUM] = {.constant_slots = SLOT(1), .check = check_reduction},
    [OP_TRANSPOSE_CONV] = {.constant_slots = SLOT(0) | SLOT(1) | SLOT(3)},
};

static const OperatorGroup rescaling[] = {
    GROUP(UINT8, OP_CONCATENATION), GROUP(INT8 | UINT8, OP_RELU6), {0}};

const Target edgetpu_target = {
    .name = "edgetpu",
    .title = "the Edge TPU",
    .host = &litert_target,
    .compiled_operator = "edgetpu-custom-op",
    .default_io = TARE_INT8,
    .bias_bits = 32,
    .max_concatenation_inputs = SIZE_MAX,
    .max_rank = MAX_RANK,
    .operators = operators,
    .limits = limits,
    .rescaling = rescaling,
    .static_shapes = true,
    .check_tensor = check_tensor,
};
