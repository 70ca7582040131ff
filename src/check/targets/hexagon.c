/* LiteRT's delegate for Qualcomm's Hexagon DSP. */
#include "check/target.h"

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
};
