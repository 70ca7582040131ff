/* Arm's Ethos-U55 and U65, as Vela 5.2 compiles for them. */
#include "check/target.h"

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
};
