/* Rules that tie the scales of an operator's operands together. */
#include <math.h>

#include "check/checker.h"

/* How far the runtimes let a fixed scale stray, as a share of it. */
#define FIXED_TOLERANCE 1e-3

static size_t operand_count(const Operator *op) {
    return op->inputs.count + op->outputs.count;
}

/* The inputs, then the outputs. */
static const Tensor *operand_at(const Operator *op, size_t index) {
    return index < op->inputs.count ? operand(op, index)
                                    : op->outputs.items[index - op->inputs.count];
}

static bool is_weights(const Operator *op, size_t index) {
    const FilterRule *filter = filter_of(op);
    return filter && index == filter->weights_slot;
}

static void check_scale_counts(Checker *checker, const Operator *op) {
    bool any_scale = filter_of(op) != NULL;
    for (size_t i = 0; i < operand_count(op); i++)
        any_scale |= type_is_code(operand_at(op, i)->type) && operand_at(op, i)->quantization.count;
    for (size_t i = 0; any_scale && i < operand_count(op); i++) {
        const Tensor *tensor = operand_at(op, i);
        size_t count = tensor->quantization.count;
        if (!type_is_code(tensor->type)) continue;
        if (!count)
            flag(checker, RULE_MISSING_SCALE, EFFECT_WRONG, op, tensor,
                 "it is %s, but has no scale", tare_type_name(tensor->type));
        if (count > 1 && !is_weights(op, i) && op->code != OP_QUANTIZE)
            flag(checker, RULE_AXIS, EFFECT_WRONG, op, tensor,
                 "it has %zu scales, but the operator takes one", count);
    }
}

static void check_int16_is_centred(Checker *checker, const Operator *op) {
    if (data_type(op) != TARE_INT16 || op->code == OP_QUANTIZE) return;
    for (size_t i = 0; i < operand_count(op); i++) {
        const Tensor *tensor = operand_at(op, i);
        if (tensor->type == TARE_INT16 && is_affine(tensor) && tensor_affine(tensor).zero_point)
            flag(checker, RULE_ZERO_POINT, EFFECT_REFUSED, op, tensor,
                 "its zero point is %d, and int16 kernels need 0",
                 tensor_affine(tensor).zero_point);
    }
}

/* The largest error, in the output's steps, of taking one tensor's codes for the other's. */
static double misreading(TareAffine from, TareAffine to) {
    double ratio = (double)from.scale / to.scale, shift = to.zero_point - from.zero_point * ratio;
    return fmax(fabs(from.lowest * (ratio - 1) + shift), fabs(from.highest * (ratio - 1) + shift));
}

static bool needs_exact_match(const Operator *op) {
    return op->code == OP_CONCATENATION || op->code == OP_PACK || op->code == OP_UNPACK ||
           op->code == OP_REDUCE_MAX || op->code == OP_REDUCE_MIN;
}

/* A layer's row of scores, reshaped into the model's output at nearly its own scale. All move
 * alike, which changes neither the class nor its probability. */
static bool only_shifts_logits(const Operator *op) {
    const Operator *layer = operand(op, 0)->producer;
    const Tensor *output = result(op);
    return op->code == OP_RESHAPE && layer && filter_of(layer) && !output->consumer_count &&
           output->shape.rank <= 2 && is_affine(operand(op, 0)) &&
           fabs(scale_ratio(op, 0) - 1) < 0.01;
}

static void check_same_scale(Checker *checker, const Operator *op) {
    if (!is_affine(result(op))) return;
    TareAffine to = tensor_affine(result(op));
    for (size_t i = 0; i < operand_count(op); i++) {
        const Tensor *tensor = operand_at(op, i);
        if (tensor->type != result(op)->type || !is_affine(tensor) ||
            same_affine(tensor, result(op)))
            continue;
        TareAffine from = tensor_affine(tensor);
        Effect effect =
            misreading(from, to) > 1 && !only_shifts_logits(op) ? EFFECT_WRONG : EFFECT_WARNING;
        flag(checker, RULE_SAME_SCALE, needs_exact_match(op) ? EFFECT_REFUSED : effect, op, tensor,
             "it has scale %.9g and zero point %d, but the operator copies codes to an output "
             "with %.9g and %d",
             from.scale, from.zero_point, to.scale, to.zero_point);
        return;
    }
}

static void check_fixed_scale(Checker *checker, const Operator *op, FixedScale fixed,
                              Effect effect) {
    const Tensor *output = result(op);
    if (!is_affine(output) || output->type != data_type(op)) return;
    if (output->type == TARE_UINT8) fixed.zero_point -= INT8_MIN;
    if (output->type == TARE_INT16) fixed = (FixedScale){0x1p-15F, 0};
    TareAffine actual = tensor_affine(output);
    if (fabs(actual.scale / fixed.scale - 1.0) > FIXED_TOLERANCE ||
        actual.zero_point != fixed.zero_point)
        flag(checker, RULE_FIXED_SCALE, effect, op, output,
             "it has scale %g and zero point %d, but the format fixes them at 1/%g and %d",
             actual.scale, actual.zero_point, 1 / fixed.scale, fixed.zero_point);
}

void require_ratio_below(Checker *checker, const Operator *op, const char *what, double ratio,
                         double limit) {
    if (ratio >= limit)
        flag(checker, RULE_MULTIPLIER, EFFECT_REFUSED, op, NULL,
             "%s / output scale is %.3g, and the kernel stops at %g", what, ratio, limit);
}

static void check_ratios(Checker *checker, const Operator *op) {
    if (!all_affine(op)) return;
    double ratio = fmax(scale_ratio(op, 0), scale_ratio(op, op->inputs.count > 1));
    bool is_wide = result(op)->type == TARE_INT16;
    if (op->code == OP_ADD || op->code == OP_SUB)
        require_ratio_below(checker, op, "input scale", ratio,
                            is_wide ? MAX_INT16_SUM_RATIO : MAX_INT8_SUM_RATIO);
    if (op->code == OP_HARD_SWISH) require_ratio_below(checker, op, "input scale", ratio, 128);
}

static bool is_comparison(OpCode code) {
    return code == OP_EQUAL || code == OP_NOT_EQUAL || code == OP_LESS || code == OP_LESS_EQUAL ||
           code == OP_GREATER || code == OP_GREATER_EQUAL;
}

/* Operators that tare itself never quantizes, though other tools do. */
static void check_rare_kernels(Checker *checker, const Operator *op) {
    if (op->code == OP_DIV && all_affine(op))
        flag(checker, RULE_DIVISION, EFFECT_WARNING, op, NULL,
             "the integer kernels give wild results for quotients nearer to 0 than about %.3g",
             tensor_scale(result(op), 0) / 4);
    for (size_t slot = 0; is_comparison(op->code) && slot < op->inputs.count; slot++) {
        const Tensor *input = operand(op, slot);
        if (is_affine(input) && type_bits(input->type) == 8 && tensor_scale(input, 0) >= 1)
            flag(checker, RULE_MULTIPLIER, EFFECT_REFUSED, op, input,
                 "its scale is %g, and comparisons abort from 1", tensor_scale(input, 0));
    }
}

void check_scales(Checker *checker, const Operator *op) {
    check_rare_kernels(checker, op);
    const OpDescriptor *descriptor = op_descriptor(op);
    if (!descriptor || !type_is_code(data_type(op)) || !type_is_code(result(op)->type)) return;
    const QuantizationRule *rule = &descriptor->quantization;
    if (rule->scales == SCALES_NONE || descriptor->traits & TRAIT_STATEFUL) return;
    if (!(descriptor->traits & TRAIT_MOVES_DATA)) {
        check_scale_counts(checker, op);
        check_int16_is_centred(checker, op);
    }
    check_ratios(checker, op);
    if ((unsigned)op->options.activation > ACTIVATION_RELU6)
        flag(checker, RULE_OPERANDS, EFFECT_WRONG, op, NULL,
             "its fused activation, number %d, is no clamp, and integer kernels only clamp",
             (int)op->options.activation);
    Activation activation = op->options.activation;
    if (is_affine(result(op)) &&
        (activation == ACTIVATION_RELU6 || activation == ACTIVATION_RELU_N1_TO_1))
        require_ratio_below(checker, op, "the activation's bound",
                            (activation == ACTIVATION_RELU6 ? 6.0 : 1.0) /
                                tensor_scale(result(op), 0),
                            MAX_CLAMP_CODE);
    bool rescales = group_types(checker->target->rescaling, op->code) & TYPE_BIT(data_type(op));
    if (rule->scales == SCALES_SAME && !rescales) check_same_scale(checker, op);
    if (rule->scales == SCALES_FIXED)
        check_fixed_scale(checker, op, rule->fixed_int8, rescales ? EFFECT_WARNING : EFFECT_WRONG);
}
