/* LiteRT with XNNPACK, its default delegate. */
#include <math.h>

#include "check/checker.h"
#include "tflite/tflite.h"

/* clang-format off */
static const OperatorGroup operators[] = {
    GROUP(JUDGED_TYPES, OP_ADD, OP_ASSIGN_VARIABLE, OP_BATCH_TO_SPACE_ND,
          OP_BIDIRECTIONAL_SEQUENCE_LSTM, OP_BIDIRECTIONAL_SEQUENCE_RNN, OP_BITCAST, OP_BITWISE_XOR,
          OP_BROADCAST_ARGS, OP_BROADCAST_TO, OP_BUCKETIZE, OP_CALL_ONCE, OP_CAST, OP_COMPLEX_ABS,
          OP_CONCATENATION, OP_CONV_3D, OP_CONV_3D_TRANSPOSE, OP_DENSIFY, OP_DILATE, OP_DIV,
          OP_DYNAMIC_UPDATE_SLICE, OP_EMBEDDING_LOOKUP, OP_EMBEDDING_LOOKUP_SPARSE, OP_EQUAL,
          OP_EXPAND_DIMS, OP_FAKE_QUANT, OP_FILL, OP_GATHER, OP_GATHER_ND, OP_GREATER,
          OP_GREATER_EQUAL, OP_HASHTABLE, OP_HASHTABLE_FIND, OP_HASHTABLE_IMPORT,
          OP_HASHTABLE_LOOKUP, OP_HASHTABLE_SIZE, OP_IF, OP_IMAG, OP_LESS, OP_LESS_EQUAL,
          OP_LOGICAL_AND, OP_LOGICAL_NOT, OP_LOGICAL_OR, OP_LSH_PROJECTION, OP_LSTM, OP_MATRIX_DIAG,
          OP_MATRIX_SET_DIAG, OP_MAXIMUM, OP_MEAN, OP_MINIMUM, OP_MIRROR_PAD, OP_MUL,
          OP_MULTINOMIAL, OP_NON_MAX_SUPPRESSION_V4, OP_NON_MAX_SUPPRESSION_V5, OP_NOT_EQUAL,
          OP_ONE_HOT, OP_PACK, OP_PAD, OP_PADV2, OP_QUANTIZE, OP_RANDOM_STANDARD_NORMAL,
          OP_RANDOM_UNIFORM, OP_RANGE, OP_RANK, OP_READ_VARIABLE, OP_REAL, OP_REDUCE_ALL,
          OP_REDUCE_ANY, OP_REDUCE_MAX, OP_REDUCE_MIN, OP_REDUCE_WINDOW, OP_RESHAPE,
          OP_RESIZE_NEAREST_NEIGHBOR, OP_REVERSE_SEQUENCE, OP_REVERSE_V2, OP_RFFT2D, OP_RIGHT_SHIFT,
          OP_RNN, OP_SCATTER_ND, OP_SEGMENT_SUM, OP_SELECT, OP_SELECT_V2, OP_SHAPE, OP_SKIP_GRAM,
          OP_SLICE, OP_SPACE_TO_BATCH_ND, OP_SPARSE_TO_DENSE, OP_SPLIT, OP_SPLIT_V, OP_SQUEEZE,
          OP_STABLEHLO_ADD, OP_STABLEHLO_AND, OP_STABLEHLO_CASE, OP_STABLEHLO_COMPOSITE,
          OP_STABLEHLO_GATHER, OP_STABLEHLO_MAXIMUM, OP_STABLEHLO_MINIMUM, OP_STABLEHLO_MULTIPLY,
          OP_STABLEHLO_PAD, OP_STABLEHLO_REDUCE_WINDOW, OP_STABLEHLO_RNG_BIT_GENERATOR,
          OP_STABLEHLO_SCATTER, OP_STABLEHLO_SHIFT_LEFT, OP_STRIDED_SLICE, OP_SUB, OP_SUM, OP_SVDF,
          OP_TILE, OP_TOPK_V2, OP_TRANSPOSE, OP_UNIDIRECTIONAL_SEQUENCE_LSTM,
          OP_UNIDIRECTIONAL_SEQUENCE_RNN, OP_UNIQUE, OP_UNPACK, OP_UNSORTED_SEGMENT_MAX,
          OP_UNSORTED_SEGMENT_MIN, OP_UNSORTED_SEGMENT_PROD, OP_UNSORTED_SEGMENT_SUM, OP_VAR_HANDLE,
          OP_WHERE, OP_WHILE),
    GROUP(FLOAT32 | INT8 | INT16 | INT32, OP_ABS, OP_FLOOR_DIV, OP_FLOOR_MOD, OP_NEG,
          OP_REDUCE_PROD),
    GROUP(FLOAT32 | INT8 | UINT8 | INT16, OP_AVERAGE_POOL_2D, OP_CONV_2D, OP_DEPTHWISE_CONV_2D,
          OP_FULLY_CONNECTED, OP_GELU, OP_LEAKY_RELU, OP_LOGISTIC, OP_MAX_POOL_2D, OP_PRELU,
          OP_RELU, OP_RELU6, OP_RESIZE_BILINEAR, OP_SOFTMAX, OP_TANH, OP_TRANSPOSE_CONV),
    GROUP(FLOAT32 | INT8 | UINT8 | INT32, OP_ARG_MAX, OP_ARG_MIN, OP_DEPTH_TO_SPACE,
          OP_SPACE_TO_DEPTH),
    GROUP(FLOAT32 | INT8 | INT16, OP_BATCH_MATMUL, OP_EXP, OP_LOG, OP_RSQRT, OP_SQRT),
    GROUP(FLOAT32 | INT8 | INT32, OP_SQUARED_DIFFERENCE),
    GROUP(FLOAT32 | INT8 | UINT8, OP_HARD_SWISH, OP_L2_NORMALIZATION, OP_LOG_SOFTMAX,
          OP_RELU_0_TO_1, OP_RELU_N1_TO_1),
    GROUP(INT8 | UINT8 | INT16, OP_DEQUANTIZE),
    GROUP(FLOAT32 | INT32, OP_ADD_N, OP_CUMSUM, OP_POW, OP_SIGN, OP_ZEROS_LIKE),
    GROUP(FLOAT32 | INT8, OP_ELU),
    GROUP(FLOAT32, OP_ATAN2, OP_CEIL, OP_COS, OP_FLOOR, OP_L2_POOL_2D,
          OP_LOCAL_RESPONSE_NORMALIZATION, OP_ROUND, OP_SIN, OP_SQUARE),
    {0},
};

static const uint8_t last_versions[OPCODE_COUNT] = {
    [OP_ABS] = 5, [OP_ADD] = 6, [OP_ARG_MAX] = 3, [OP_ARG_MIN] = 3, [OP_AVERAGE_POOL_2D] = 3,
    [OP_BATCH_MATMUL] = 5, [OP_BATCH_TO_SPACE_ND] = 4, [OP_BIDIRECTIONAL_SEQUENCE_LSTM] = 3,
    [OP_BIDIRECTIONAL_SEQUENCE_RNN] = 3, [OP_BROADCAST_TO] = 5, [OP_CAST] = 10,
    [OP_CONCATENATION] = 7, [OP_CONV_2D] = 8, [OP_COS] = 2, [OP_DEPTHWISE_CONV_2D] = 7,
    [OP_DEPTH_TO_SPACE] = 2, [OP_DEQUANTIZE] = 10, [OP_DIV] = 2, [OP_DYNAMIC_UPDATE_SLICE] = 6,
    [OP_EMBEDDING_LOOKUP] = 6, [OP_EQUAL] = 5, [OP_EXP] = 2, [OP_FAKE_QUANT] = 2, [OP_FILL] = 5,
    [OP_FLOOR_DIV] = 3, [OP_FLOOR_MOD] = 2, [OP_FULLY_CONNECTED] = 17, [OP_GATHER] = 8,
    [OP_GATHER_ND] = 6, [OP_GELU] = 3, [OP_GREATER] = 3, [OP_GREATER_EQUAL] = 3,
    [OP_L2_NORMALIZATION] = 2, [OP_LEAKY_RELU] = 2, [OP_LESS] = 3, [OP_LESS_EQUAL] = 2,
    [OP_LOG] = 2, [OP_LOGISTIC] = 3, [OP_LOG_SOFTMAX] = 2, [OP_LSTM] = 4, [OP_MAXIMUM] = 4,
    [OP_MAX_POOL_2D] = 3, [OP_MEAN] = 3, [OP_MINIMUM] = 4, [OP_MIRROR_PAD] = 3, [OP_MUL] = 8,
    [OP_NOT_EQUAL] = 4, [OP_PACK] = 5, [OP_PAD] = 6, [OP_PADV2] = 6, [OP_QUANTIZE] = 6,
    [OP_RANGE] = 2, [OP_REDUCE_MAX] = 3, [OP_REDUCE_MIN] = 3, [OP_REDUCE_PROD] = 2, [OP_RELU] = 3,
    [OP_RELU6] = 3, [OP_RESIZE_BILINEAR] = 4, [OP_RESIZE_NEAREST_NEIGHBOR] = 4, [OP_REVERSE_V2] = 4,
    [OP_RNN] = 3, [OP_RSQRT] = 3, [OP_SELECT] = 4, [OP_SELECT_V2] = 2, [OP_SIGN] = 2, [OP_SIN] = 2,
    [OP_SLICE] = 8, [OP_SOFTMAX] = 4, [OP_SPACE_TO_BATCH_ND] = 4, [OP_SPACE_TO_DEPTH] = 2,
    [OP_SPARSE_TO_DENSE] = 3, [OP_SPLIT] = 5, [OP_SPLIT_V] = 3, [OP_SQRT] = 2,
    [OP_SQUARED_DIFFERENCE] = 2, [OP_SQUEEZE] = 2, [OP_STRIDED_SLICE] = 8, [OP_SUB] = 5,
    [OP_SUM] = 2, [OP_SVDF] = 4, [OP_TANH] = 3, [OP_TILE] = 3, [OP_TOPK_V2] = 3, [OP_TRANSPOSE] = 9,
    [OP_TRANSPOSE_CONV] = 5, [OP_UNIDIRECTIONAL_SEQUENCE_LSTM] = 4,
    [OP_UNIDIRECTIONAL_SEQUENCE_RNN] = 3, [OP_UNPACK] = 6, [OP_WHERE] = 2,
};
/* clang-format on */

/* XNNPACK runs the last three. */
static const char *const custom_operators[] = {
    "TFLite_Detection_PostProcess", "AudioSpectrogram",       "Mfcc",           "NumericVerify",
    "Convolution2DTransposeBias",   "MaxPoolingWithArgmax2D", "MaxUnpooling2D", NULL};

static const OperatorGroup rescaling[] = {GROUP(INT8 | UINT8, OP_LOGISTIC, OP_TANH),
                                          GROUP(UINT8, OP_CONCATENATION, OP_SOFTMAX),
                                          GROUP(INT8 | UINT8 | INT16, OP_RELU6),
                                          {0}};

static void check_layer(Checker *checker, const Operator *op) {
    const FilterRule *slots = filter_of(op);
    const Tensor *weights = operand(op, slots->weights_slot);
    double largest = largest_multiplier(op);
    if (weights->data && type_bits(operand(op, slots->data_slot)->type) == 8 &&
        largest >= MAX_LAYER_MULTIPLIER)
        flag(checker, RULE_MULTIPLIER, EFFECT_REFUSED, op, NULL,
             "input scale * weight scale / output scale reaches %.3g, and from %g XNNPACK fails "
             "to allocate the model",
             largest, MAX_LAYER_MULTIPLIER);
}

static void check_convolution(Checker *checker, const Operator *op) {
    check_layer(checker, op);
    require_limit(checker, op, operator_input(op, 2) || !is_affine(operand(op, 0)), "a bias");
}

static void check_delegated(Checker *checker, const Operator *op, double ratio, double least) {
    if (type_bits(result(op)->type) == 8 && (ratio < least || ratio >= MAX_LAYER_MULTIPLIER))
        flag(checker, RULE_DELEGATE, EFFECT_WARNING, op, NULL,
             "its ratio of scales, %.3g, is outside XNNPACK's %.3g to %g", ratio, least,
             MAX_LAYER_MULTIPLIER);
}

static void check_sum(Checker *checker, const Operator *op) {
    if (!all_affine(op)) return;
    double first = scale_ratio(op, 0), second = scale_ratio(op, 1);
    check_delegated(checker, op,
                    fmin(first, second) < 0x1p-10 ? fmin(first, second) : fmax(first, second),
                    0x1p-10);
}

static void check_product(Checker *checker, const Operator *op) {
    if (all_affine(op))
        check_delegated(checker, op, scale_ratio(op, 0) * tensor_scale(operand(op, 1), 0), 0x1p-16);
}

static void check_squared_difference(Checker *checker, const Operator *op) {
    if (!all_affine(op)) return;
    double larger = fmaxf(tensor_scale(operand(op, 0), 0), tensor_scale(operand(op, 1), 0));
    require_ratio_below(checker, op, "input scale squared",
                        larger * larger / tensor_scale(result(op), 0), 0x1p12);
}

static void check_tensor(Checker *checker, const Tensor *tensor) {
    TensorQuirks quirks = tflite_quirks(tensor);
    if (quirks.misstates_axis || quirks.lacks_zero_points)
        flag(checker, RULE_STORAGE, EFFECT_REFUSED, NULL, tensor, "the file gives it %s",
             quirks.misstates_axis ? "a quantized axis that it does not have"
                                   : "fewer zero points than scales");
    if (tensor->is_variable && tensor->data)
        flag(checker, RULE_STORAGE, EFFECT_REFUSED, NULL, tensor,
             "it is a variable with initial data");
}

static const OperatorLimits limits[OPCODE_COUNT] = {
    [OP_CONCATENATION] = {.no_activation = true},
    [OP_CONV_2D] = {.check = check_convolution},
    [OP_DEPTHWISE_CONV_2D] = {.check = check_convolution},
    [OP_TRANSPOSE_CONV] = {.check = check_layer},
    [OP_FULLY_CONNECTED] = {.check = check_layer},
    [OP_ADD] = {.check = check_sum},
    [OP_SUB] = {.check = check_sum},
    [OP_MUL] = {.check = check_product},
    [OP_SQUARED_DIFFERENCE] = {.check = check_squared_difference},
};

const Target litert_target = {
    .name = "litert",
    .title = "LiteRT",
    .default_io = TARE_FLOAT32,
    .float_operators = true,
    .float16_weights = true,
    .rounds_once = true,
    .hybrid = true,
    .trusts_bias_scales = true,
    .per_channel_dense = true,
    .control_flow = true,
    .bias_bits = 48,
    .max_concatenation_inputs = SIZE_MAX,
    .max_rank = MAX_RANK,
    .custom_operators = custom_operators,
    .last_versions = last_versions,
    .operators = operators,
    .limits = limits,
    .rescaling = rescaling,
    .check_tensor = check_tensor,
};
