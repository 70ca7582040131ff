/* Rules for the arithmetic of integer convolutions and dense layers. */
#include <math.h>

#include "base/numbers.h"
#include "check/checker.h"
#include "graph/values.h"

/* LiteRT's tolerance for the bias scale of a layer with one weight scale, in output steps. */
#define BIAS_SCALE_TOLERANCE 0.02

typedef struct {
    const Operator *op;
    const Tensor *weights;
    const Tensor *bias; /* NULL unless it is integers, one for each channel */
    TareAffine input;
    double output_scale;
    int axis;
    size_t channels;
    bool is_wide; /* accumulates in 64 bits */
} IntegerLayer;

/* The sums of one channel's positive and negative weights. */
typedef struct {
    int64_t positive, negative;
} WeightSums;

static bool integer_layer_of(const Operator *op, IntegerLayer *layer) {
    const FilterRule *slots = filter_of(op);
    if (!slots) return false;
    const Tensor *input = operand(op, slots->data_slot), *bias = operand(op, slots->bias_slot);
    const Tensor *weights = operand(op, slots->weights_slot);
    size_t channels = (size_t)dimension(weights, slots->channel_axis);
    if (!is_affine(input) || !is_affine(result(op)) || !type_is_integer(weights->type) ||
        !weights->quantization.count || !channels)
        return false;
    bool has_bias = INDEX_TYPES & TYPE_BIT(bias->type) && bias->data && !bias->sparsity &&
                    tensor_elements(bias) == channels;
    *layer = (IntegerLayer){op,
                            weights,
                            has_bias ? bias : NULL,
                            tensor_affine(input),
                            tensor_scale(result(op), 0),
                            slots->channel_axis,
                            channels,
                            input->type == TARE_INT16 && bias->type != TARE_INT32};
    return true;
}

static bool has_right_axis(const IntegerLayer *layer) {
    return layer->weights->quantization.count == 1 ||
           layer->weights->quantization.axis == layer->axis;
}

static double product_scale(const IntegerLayer *layer, size_t channel) {
    return (double)layer->input.scale * tensor_scale(layer->weights, channel);
}

static double bias_code(const IntegerLayer *layer, size_t channel) {
    return layer->bias ? (double)integer_at(layer->bias->type, layer->bias->data, channel) : 0;
}

double largest_multiplier(const Operator *op) {
    IntegerLayer layer;
    double largest = 0;
    if (!integer_layer_of(op, &layer)) return 0;
    for (size_t channel = 0; channel < layer.weights->quantization.count; channel++)
        largest = fmax(largest, fabs(product_scale(&layer, channel)) / layer.output_scale);
    return largest;
}

/* A bound on the sum of a channel's absolute weights that needs no look at them. */
static double weight_sum_bound(const IntegerLayer *layer) {
    const Tensor *weights = layer->weights;
    if (!weights->data || weights->sparsity || type_bits(weights->type) > 8) return 0;
    size_t depth = tensor_elements(weights) / layer->channels;
    return (double)depth * (weights->type == TARE_UINT8 ? UINT8_MAX : -INT8_MIN);
}

static WeightSums sum_weights(const IntegerLayer *layer, size_t channel) {
    const Tensor *weights = layer->weights;
    size_t run = shape_product(&weights->shape, layer->axis + 1, weights->shape.rank);
    size_t count = tensor_elements(weights);
    int32_t zero_point = weights->type == TARE_UINT8 ? weights->quantization.zero_points[0] : 0;
    WeightSums sums = {0};
    for (size_t first = channel * run; first < count; first += layer->channels * run) {
        for (size_t i = first; i < first + run; i++) {
            int64_t weight = integer_at(weights->type, weights->data, i) - zero_point;
            sums.positive += MAX(weight, 0);
            sums.negative += MIN(weight, 0);
        }
    }
    return sums;
}

int64_t largest_weight_sum(const Operator *op, int64_t limit) {
    IntegerLayer layer;
    int64_t largest = 0;
    if (!integer_layer_of(op, &layer) || weight_sum_bound(&layer) <= (double)limit) return 0;
    for (size_t channel = 0; channel < layer.channels; channel++) {
        WeightSums sums = sum_weights(&layer, channel);
        largest = MAX(largest, sums.positive - sums.negative);
    }
    return largest;
}

static void check_symmetry(Checker *checker, const IntegerLayer *layer) {
    const Quantization *quantization = &layer->weights->quantization;
    /* Only the dense kernels for one scale subtract the weights' zero point. */
    bool subtracted =
        layer->op->code == OP_FULLY_CONNECTED && quantization->count == 1 && !layer->is_wide;
    if (layer->weights->type == TARE_UINT8 || (subtracted && !layer->weights->data)) return;
    for (size_t channel = 0; channel < quantization->count; channel++) {
        if (!quantization->zero_points[channel]) continue;
        flag(checker, RULE_SYMMETRY, subtracted ? EFFECT_WARNING : EFFECT_WRONG, layer->op,
             layer->weights, "its zero point is %d, and %s kernels take int8 weights only with 0",
             quantization->zero_points[channel], subtracted ? "some" : "the");
        return;
    }
}

static void check_bias_type(Checker *checker, const IntegerLayer *layer) {
    const Tensor *bias = operator_input(layer->op, filter_of(layer->op)->bias_slot);
    bool is_int16 = data_type(layer->op) == TARE_INT16;
    if (bias && bias->type != TARE_INT32 && (bias->type != TARE_INT64 || !is_int16))
        flag(checker, RULE_BIAS_TYPE, EFFECT_WRONG, layer->op, bias, "it is %s, not int32%s",
             tare_type_name(bias->type), is_int16 ? " or int64" : "");
}

static void check_bias_scale(Checker *checker, const IntegerLayer *layer) {
    size_t count = layer->bias ? layer->bias->quantization.count : 0, worst = 0;
    if (count != 1 && count != layer->channels) return;
    bool is_verified =
        layer->weights->quantization.count == 1 &&
        (layer->op->code == OP_FULLY_CONNECTED || layer->weights->type == TARE_UINT8);
    is_verified &= !checker->target->trusts_bias_scales || data_type(layer->op) == TARE_INT16;
    double largest = 0, worst_gap = 0;
    for (size_t channel = 0; channel < layer->channels; channel++) {
        double product = product_scale(layer, channel);
        double gap = fabs(tensor_scale(layer->bias, channel) - product);
        if (gap <= 1e-5 * fabs(product)) continue; /* float32 rounding */
        double steps = gap * fmax(fabs(bias_code(layer, channel)), 1) / layer->output_scale;
        if (steps <= largest) continue;
        largest = steps;
        worst = channel;
        worst_gap = gap / layer->output_scale;
    }
    if (largest == 0) return;
    Effect effect = largest <= 1 ? EFFECT_WARNING : EFFECT_WRONG;
    flag(checker, RULE_BIAS_SCALE,
         is_verified && worst_gap > BIAS_SCALE_TOLERANCE ? EFFECT_REFUSED : effect, layer->op,
         layer->bias,
         "channel %zu has scale %g, not input scale * weight scale = %g, which moves the output "
         "by %.3g steps",
         worst, tensor_scale(layer->bias, worst), product_scale(layer, worst), largest);
}

/* The sum of greatest size that some input gives a channel, or 0 if it stays below `enough`. */
static double reach(const IntegerLayer *layer, size_t channel, double enough) {
    double above = (double)layer->input.highest - layer->input.zero_point;
    double below = (double)layer->input.lowest - layer->input.zero_point;
    double bias = bias_code(layer, channel), bound = weight_sum_bound(layer) * fmax(above, -below);
    if (fabs(bias) + bound < enough) return 0;
    WeightSums sums = bound > 0 ? sum_weights(layer, channel) : (WeightSums){0};
    double highest = bias + (double)sums.positive * above + (double)sums.negative * below;
    double lowest = bias + (double)sums.positive * below + (double)sums.negative * above;
    return highest >= enough ? highest : lowest < -enough ? lowest : 0;
}

static void check_accumulator(Checker *checker, const IntegerLayer *layer) {
    int bits = layer->is_wide ? 48 : 32, bias_bits = checker->target->bias_bits;
    double limit = ldexp(1, bits - 1), bias_limit = ldexp(1, bias_bits - 1);
    for (size_t channel = 0; channel < layer->channels; channel++) {
        double bias = bias_code(layer, channel), sum = reach(layer, channel, limit);
        if (sum != 0)
            flag(checker, RULE_ACCUMULATOR, EFFECT_WRONG, layer->op, NULL,
                 "channel %zu has a bias of %.0f, and its sum can reach %.0f, which overflows %d "
                 "bits",
                 channel, bias, sum, bits);
        else if (bias >= bias_limit || bias < -bias_limit)
            require_limit(checker, layer->op, false, "a bias within %d bits, not %.0f", bias_bits,
                          bias);
        else
            continue;
        return;
    }
}

/* The kernels rescale in 32 bits, and clamp only afterwards. */
static void check_multiplier(Checker *checker, const IntegerLayer *layer) {
    double least = layer->is_wide ? MAX_WIDE_MULTIPLIER : MAX_LAYER_MULTIPLIER;
    for (size_t channel = 0; channel < layer->channels; channel++) {
        double multiplier = fabs(product_scale(layer, channel)) / layer->output_scale;
        if (!(multiplier >= least) || reach(layer, channel, 0x1p31 / multiplier) == 0) continue;
        flag(checker, RULE_MULTIPLIER, EFFECT_WRONG, layer->op, NULL,
             "input scale * weight scale / output scale is %.3g in channel %zu, so rescaling its "
             "sum can overflow 32 bits",
             multiplier, channel);
        return;
    }
}

void check_layer_arithmetic(Checker *checker, const Operator *op) {
    IntegerLayer layer;
    if (!integer_layer_of(op, &layer)) return;
    check_symmetry(checker, &layer);
    check_bias_type(checker, &layer);
    if (!has_right_axis(&layer)) {
        flag(checker, RULE_AXIS, EFFECT_WRONG, op, layer.weights,
             "its scales lie along axis %d, but its output channels along axis %d",
             layer.weights->quantization.axis, layer.axis);
        return;
    }
    check_bias_scale(checker, &layer);
    check_accumulator(checker, &layer);
    check_multiplier(checker, &layer);
}
