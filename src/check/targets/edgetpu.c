/* Coral's Edge TPU, from its published table of operators. No compiler has confirmed this. */
#include "check/target.h"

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
};
