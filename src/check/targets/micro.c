/* TFLite Micro with its reference kernels. */
#include <math.h>

#include "check/checker.h"
#include "tflite/tflite.h"

/* clang-format off */
static const OperatorGroup operators[] = {
    GROUP(JUDGED_TYPES, OP_ASSIGN_VARIABLE, OP_BROADCAST_ARGS, OP_BROADCAST_TO, OP_CALL_ONCE,
          OP_CAST, OP_EMBEDDING_LOOKUP, OP_IF, OP_LOGICAL_AND, OP_LOGICAL_NOT, OP_LOGICAL_OR,
          OP_QUANTIZE, OP_READ_VARIABLE, OP_REDUCE_ALL, OP_RESHAPE, OP_REVERSE_V2, OP_SHAPE,
          OP_SQUEEZE, OP_SVDF, OP_UNIDIRECTIONAL_SEQUENCE_LSTM, OP_VAR_HANDLE, OP_WHILE),
    GROUP(FLOAT32 | INT8 | INT16 | INT32, OP_ADD, OP_CONCATENATION, OP_DYNAMIC_UPDATE_SLICE,
          OP_GREATER, OP_MAXIMUM, OP_MINIMUM, OP_MUL, OP_PACK, OP_PAD, OP_PADV2, OP_SLICE, OP_SPLIT,
          OP_SPLIT_V, OP_SQUARED_DIFFERENCE, OP_STRIDED_SLICE, OP_SUB, OP_UNPACK),
    GROUP(FLOAT32 | INT8 | INT16, OP_ABS, OP_AVERAGE_POOL_2D, OP_BATCH_MATMUL, OP_CONV_2D,
          OP_DEPTHWISE_CONV_2D, OP_EXPAND_DIMS, OP_FULLY_CONNECTED, OP_LEAKY_RELU, OP_LOGISTIC,
          OP_MAX_POOL_2D, OP_MEAN, OP_RELU, OP_RELU6, OP_RESIZE_NEAREST_NEIGHBOR, OP_RSQRT,
          OP_SELECT_V2, OP_SOFTMAX, OP_SUM, OP_TANH, OP_TRANSPOSE, OP_TRANSPOSE_CONV),
    GROUP(FLOAT32 | INT8 | INT32, OP_DIV, OP_EQUAL, OP_FILL, OP_GREATER_EQUAL, OP_LESS,
          OP_LESS_EQUAL, OP_NOT_EQUAL, OP_ZEROS_LIKE),
    GROUP(INT8 | UINT8 | INT16, OP_DEQUANTIZE),
    GROUP(FLOAT32 | INT8, OP_ADD_N, OP_ARG_MAX, OP_ARG_MIN, OP_BATCH_TO_SPACE_ND, OP_CUMSUM,
          OP_DEPTH_TO_SPACE, OP_ELU, OP_GATHER, OP_GATHER_ND, OP_HARD_SWISH, OP_L2_NORMALIZATION,
          OP_LOG_SOFTMAX, OP_MIRROR_PAD, OP_PRELU, OP_REDUCE_MAX, OP_REDUCE_MIN, OP_RESIZE_BILINEAR,
          OP_SPACE_TO_BATCH_ND, OP_SPACE_TO_DEPTH),
    GROUP(FLOAT32, OP_CEIL, OP_COS, OP_EXP, OP_FLOOR, OP_FLOOR_DIV, OP_FLOOR_MOD, OP_L2_POOL_2D,
          OP_LOG, OP_NEG, OP_ROUND, OP_SIN, OP_SQRT, OP_SQUARE),
    {0},
};
/* clang-format on */

static const char *const custom_operators[] = {"TFLite_Detection_PostProcess", NULL};

static void check_softmax(Checker *checker, const Operator *op) {
    const Tensor *input = operand(op, 0);
    if (input->type != TARE_INT8 || !is_affine(input)) return;
    double step = (double)op->options.beta * tensor_scale(input, 0);
    if (step <= 0x1p-26)
        flag(checker, RULE_MULTIPLIER, EFFECT_REFUSED, op, NULL,
             "beta * input scale is %.3g, and the kernel aborts unless it exceeds 2^-26", step);
    size_t row = shape_channels(&input->shape);
    if (row < MAX_SOFTMAX_SUM) return;
    bool always = (double)row * exp(-UINT8_MAX * step) >= MAX_SOFTMAX_SUM;
    flag(checker, RULE_SOFTMAX_ROW, always ? EFFECT_REFUSED : EFFECT_WARNING, op, NULL,
         "its rows hold %zu values, and the kernel aborts when %d are about as large as the "
         "largest%s",
         row, MAX_SOFTMAX_SUM, always ? ", as at this input scale they always are" : "");
}

static void check_pool(Checker *checker, const Operator *op) {
    if (!all_affine(op)) return;
    TareAffine input = tensor_affine(operand(op, 0)), output = tensor_affine(result(op));
    require_limit(checker, op,
                  input.zero_point == output.zero_point &&
                      fabsf(input.scale - output.scale) <= 1e-6,
                  "equal zero points, and scales within 1e-6 of each other");
}

static void check_quantize(Checker *checker, const Operator *op) {
    require_limit(checker, op,
                  operand(op, 0)->type != TARE_FLOAT32 || result(op)->type != TARE_UINT8,
                  "an int8 step between float32 and uint8");
    require_limit(checker, op, result(op)->quantization.count <= 1, "one scale for the output");
}

static void check_dequantize(Checker *checker, const Operator *op) {
    if (operand(op, 0)->quantization.count > 1)
        flag(checker, RULE_AXIS, EFFECT_WRONG, op, operand(op, 0),
             "it has %zu scales, and TFLite Micro uses only the first",
             operand(op, 0)->quantization.count);
}

static void check_spreading(Checker *checker, const Operator *op) {
    IndexValues borders = index_values(op, 2);
    int32_t any = 0;
    for (size_t i = 0; i < borders.count; i++)
        any |= borders.values[i];
    if (any)
        flag(checker, RULE_LIMIT, EFFECT_WRONG, op, NULL,
             "it pads, and TFLite Micro fills the border with whatever its memory holds");
}

static void check_tensor(Checker *checker, const Tensor *tensor) {
    if (tflite_quirks(tensor).data_follows_flatbuffer)
        flag(checker, RULE_STORAGE, EFFECT_WRONG, NULL, tensor,
             "its data follows the flatbuffer, where TFLite Micro does not look");
    if (tensor->sparsity)
        flag(checker, RULE_STORAGE, EFFECT_WRONG, NULL, tensor,
             "it is sparse, and TFLite Micro reads it as dense");
}

static const OperatorLimits limits[OPCODE_COUNT] = {
    [OP_AVERAGE_POOL_2D] = {.check = check_pool},
    [OP_BROADCAST_TO] = {.constant_slots = SLOT(1), .max_rank = 5},
    [OP_CONCATENATION] = {.max_rank = 6, .no_activation = true},
    [OP_DEQUANTIZE] = {.check = check_dequantize},
    [OP_EXPAND_DIMS] = {.constant_slots = SLOT(1)},
    [OP_FILL] = {.constant_slots = SLOT(0)},
    [OP_L2_NORMALIZATION] = {.max_rank = 4, .no_activation = true},
    [OP_MAX_POOL_2D] = {.check = check_pool},
    [OP_PAD] = {.constant_slots = SLOT(1), .max_rank = 5},
    [OP_PADV2] = {.constant_slots = SLOT(1), .max_rank = 5},
    [OP_QUANTIZE] = {.check = check_quantize},
    [OP_RESIZE_BILINEAR] = {.constant_slots = SLOT(1)},
    [OP_RESIZE_NEAREST_NEIGHBOR] = {.constant_slots = SLOT(1)},
    [OP_SLICE] = {.max_rank = 5},
    [OP_SOFTMAX] = {.check = check_softmax},
    [OP_SPACE_TO_BATCH_ND] = {.check = check_spreading},
    [OP_SPLIT] = {.constant_slots = SLOT(0)},
    [OP_SPLIT_V] = {.constant_slots = SLOT(2)},
    [OP_STRIDED_SLICE] = {.constant_slots = SLOT(1) | SLOT(2) | SLOT(3), .max_rank = 4},
    [OP_TRANSPOSE] = {.constant_slots = SLOT(1), .max_rank = 5},
};

const Target micro_target = {
    .name = "micro",
    .title = "TFLite Micro",
    .default_io = TARE_INT8,
    .float_operators = true,
    .per_channel_dense = true,
    .control_flow = true,
    .bias_bits = 48,
    .max_concatenation_inputs = 10,
    .max_rank = MAX_RANK,
    .custom_operators = custom_operators,
    .operators = operators,
    .limits = limits,
    .check_tensor = check_tensor,
};
