#include "ops/matrix/integer/arithmetic.h"

#include <math.h>
#include <string.h>

#include "graph/values.h"
#include "ops/activation.h"
#include "ops/operands.h"

static bool require_activation(const Tensor *tensor, TareType type) {
    TRY(require_type(tensor, type) && require_quantized(tensor));
    REQUIRE(type != TARE_INT16 || tensor_affine(tensor).zero_point == 0,
            "the int16 tensor \"%s\" has a zero point, which must be 0", tensor->name);
    return true;
}

static bool read_codes(const Tensor *input, const Tensor *output, Activation activation,
                       bool single_rounding, ConvolutionTask *task) {
    TRY(require_type_in(input, CODE_TYPES) && require_activation(input, input->type));
    CodeBounds bounds;
    TRY(require_activation(output, input->type) &&
        activation_code_bounds(activation, output, &bounds));
    task->input_zero_point = tensor_affine(input).zero_point;
    task->codes = (OutputCodes){type_codes(output->type), tensor_affine(output).zero_point,
                                bounds.low, bounds.high, single_rounding};
    return true;
}

/* TFLite Micro multiplies the operands' scales in double. It has no uint8 layers, for which
 * TensorFlow up to 2.19 does so in float32. */
static bool read_multipliers(Arena *arena, const Tensor *const operands[3], ConvolutionTask *task) {
    const int highest_exponent = task->wide ? 7 : 30;
    const bool in_float = operands[0]->type == TARE_UINT8;
    TareMultiplier *multipliers;
    TRY(task->multipliers = multipliers =
            arena_allocate(arena, task->output_channels, sizeof *multipliers));
    float input = tensor_scale(operands[0], 0), output = tensor_scale(operands[2], 0);
    for (size_t channel = 0; channel < task->output_channels; channel++) {
        float weight = tensor_scale(operands[1], channel);
        double ratio = (in_float ? (double)(input * weight) : (double)input * weight) / output;
        multipliers[channel] = tare_multiplier(ratio);
        REQUIRE(isfinite(ratio) && multipliers[channel].exponent <= highest_exponent,
                "scales channel %zu by %g, but the runtimes need less than 2^%d", channel, ratio,
                highest_exponent);
    }
    return true;
}

static bool check_weights(const Layer *layer) {
    const Tensor *weights = layer->weights;
    const Quantization *scales = &weights->quantization;
    if (layer->input->type == TARE_UINT8)
        return require_type(weights, TARE_UINT8) && require_quantized(weights);
    TRY(require_type_in(weights, TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_INT4)));
    REQUIRE_SUPPORT(weights->data || weights->type != TARE_INT4,
                    "has the int4 weights \"%s\", which are not a constant", weights->name);
    REQUIRE(scales->count == 1 || (scales->count == (size_t)layer->output_channels &&
                                   scales->axis == layer->slots.channel_axis),
            "the weights \"%s\" need one scale, or one for each output channel along axis %d",
            weights->name, layer->slots.channel_axis);
    REQUIRE(scales->zero_points[0] >= INT8_MIN && scales->zero_points[0] <= INT8_MAX,
            "the weights \"%s\" have a zero point that is no int8", weights->name);
    return true;
}

/* With int16, the bias's type is that of the sums. */
static bool read_bias_type(const Operator *op, const Layer *layer, ConvolutionTask *task) {
    TypeSet types = TYPE_BIT(TARE_INT32);
    task->bias_type = TARE_INT32;
    if (layer->input->type == TARE_INT16) {
        types = layer->kind == LAYER_DEPTHWISE ? TYPE_BIT(TARE_INT64) : INDEX_TYPES;
        if (layer->kind == LAYER_TRANSPOSED) types |= TYPE_BIT(TARE_INT16);
        if (op->options.bias_type != TARE_INT32) task->bias_type = TARE_INT64;
    }
    if (layer->bias) {
        TRY(require_type_in(layer->bias, types));
        task->bias_type = layer->bias->type;
    }
    task->wide = task->bias_type != TARE_INT32;
    return true;
}

static bool check_bias_scale(const Layer *layer) {
    const Tensor *bias = layer->bias;
    if (!bias) return true;
    double stated = bias->quantization.count == 1 ? bias->quantization.scales[0] : 0;
    double product = (double)tensor_scale(layer->input, 0) * tensor_scale(layer->weights, 0);
    REQUIRE(fabs(product - stated) / tensor_scale(layer->output, 0) <= 0.02,
            "the bias \"%s\" has scale %g, but the input's times the weights' is %g", bias->name,
            stated, product);
    return true;
}

bool arithmetic_of_layer(Arena *arena, const Operator *op, const Layer *layer, bool single_rounding,
                         ConvolutionTask *task) {
    TRY(read_codes(layer->input, layer->output, layer->activation, single_rounding, task));
    TRY(check_weights(layer) && read_bias_type(op, layer, task));
    const Tensor *weights = layer->weights;
    /* The runtimes' other kernels take the weights as symmetric, whatever the file says. */
    bool is_legacy = weights->type == TARE_UINT8 ||
                     (op->code == OP_FULLY_CONNECTED && weights->quantization.count == 1);
    if (is_legacy) TRY(check_bias_scale(layer));
    task->filter.type = weights->type == TARE_UINT8 ? TARE_CODES_UINT8 : TARE_CODES_INT8;
    task->filter.zero_point = is_legacy ? weights->quantization.zero_points[0] : 0;
    task->has_bias = layer->bias;
    task->is_constant = weights->data && (!layer->bias || layer->bias->data);
    task->output_channels = (size_t)layer->output_channels;
    return read_multipliers(arena, (const Tensor *[]){layer->input, weights, layer->output}, task);
}

bool arithmetic_of_batch_product(Arena *arena, const BatchProduct *product, bool single_rounding,
                                 ConvolutionTask *task) {
    const Tensor *left = product->left, *right = product->right;
    TRY(require_type_in(left, TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_INT16)));
    TRY(read_codes(left, product->output, ACTIVATION_NONE, single_rounding, task));
    TRY(require_activation(right, left->type));
    task->wide = left->type == TARE_INT16;
    task->filter.type = type_codes(right->type);
    task->filter.zero_point = tensor_affine(right).zero_point;
    task->is_constant = right->data;
    task->output_channels = (size_t)product->columns;
    return read_multipliers(arena, (const Tensor *[]){left, right, product->output}, task);
}

bool constant_weights(Arena *arena, const Tensor *weights, FilterLayout *filter,
                      const void **values) {
    TRY(constant_dense(arena, weights, values));
    size_t count = tensor_elements(weights);
    if (weights->type == TARE_INT4) {
        int8_t *unpacked;
        TRY(ALLOCATE(arena, unpacked, count));
        for (size_t i = 0; i < count; i++)
            unpacked[i] = (int8_t)integer_at(TARE_INT4, *values, i);
        *values = unpacked;
    }
    filter->avoids_lowest = !memchr(*values, INT8_MIN, count);
    return true;
}
