/* Rules that hold an operator against the target's tables. */
#include <string.h>

#include "base/numbers.h"
#include "check/checker.h"

static bool is_hybrid(const Operator *op) {
    if (op->code == OP_CUSTOM || data_type(op) != TARE_FLOAT32) return false;
    for (size_t i = 0; i < op->inputs.count; i++) {
        const Tensor *input = operand(op, i);
        if (input->data && input->quantization.count && type_bits(input->type) <= 8) return true;
    }
    return false;
}

/* The steps at a model's two ends that always run beside an accelerator, on the CPU. */
static bool is_boundary(const Checker *checker, const Operator *op) {
    static const char detection[] = "TFLite_Detection_PostProcess";
    const Tensor *input = operand(op, 0), *output = result(op);
    if (op->code == OP_QUANTIZE) return input->type == TARE_FLOAT32 && !input->producer;
    if (op->code != OP_DEQUANTIZE) return !strcmp(operator_name(op), detection);
    for (size_t i = 0; i < output->consumer_count; i++)
        if (strcmp(operator_name(output->consumers[i]), detection) != 0) return false;
    return target_has(checker->target->host, op, input->type);
}

static bool check_compiled(Checker *checker, const Operator *op) {
    const Target *target = compiled_for(op);
    if (target == checker->target)
        flag(checker, RULE_COMPILED, EFFECT_WARNING, op, NULL,
             "it is already compiled for %s, and cannot be looked into", target->title);
    else if (target)
        flag(checker, RULE_COMPILED, EFFECT_REFUSED, op, NULL,
             "it is compiled for %s (--target %s), and runs nowhere else", target->title,
             target->name);
    return !target;
}

static bool check_presence(Checker *checker, const Operator *op) {
    const Target *target = checker->target;
    TareType type = data_type(op);
    Effect effect = rejection(checker);
    if (target->host && is_boundary(checker, op))
        flag(checker, RULE_FLOAT_BOUNDARY, EFFECT_WARNING, op, NULL, "it runs on the CPU");
    else if (op->code == OP_DEQUANTIZE && type == TARE_FLOAT16 && !target->float16_weights)
        flag(checker, RULE_FLOAT16, effect, op, NULL, "%s takes no float16 weights", target->title);
    else if (is_hybrid(op) && !target->hybrid)
        flag(checker, RULE_HYBRID, effect, op, NULL,
             "it has float inputs and integer weights, which %s does not take", target->title);
    else if (target_has(target, op, type))
        return true;
    else if (!target->float_operators && (type == TARE_FLOAT32 || result(op)->type == TARE_FLOAT32))
        flag(checker, RULE_FLOAT, effect, op, NULL, "it works in float32, which %s does not",
             target->title);
    else if (group_types(target->operators, op->code))
        flag(checker, RULE_TYPE, effect, op, NULL, "%s has it, but not for %s", target->title,
             tare_type_name(type));
    else
        flag(checker, RULE_OPERATOR, effect, op, NULL, "%s has no such %s", target->title,
             op->code == OP_CUSTOM ? "custom operator built in" : "operator");
    return false;
}

static void check_version(Checker *checker, const Operator *op) {
    const Target *target = checker->target;
    if (op->code != OP_CUSTOM && !target_has_version(target, op))
        flag(checker, RULE_VERSION, rejection(checker), op, NULL,
             "%s lacks its version, %d; the last that it has is %d", target->title, op->version,
             MAX(target->last_versions[op->code], 1));
}

static void check_ranks(Checker *checker, const Operator *op, int limit) {
    int rank = result(op)->shape.rank;
    for (size_t i = 0; i < op->inputs.count; i++)
        rank = MAX(rank, operand(op, i)->shape.rank);
    require_limit(checker, op, rank <= limit, "at most %d dimensions, not %d", limit, rank);
}

static void check_limits(Checker *checker, const Operator *op) {
    const Target *target = checker->target;
    const OperatorLimits *limits = &target->limits[op->code];
    check_ranks(checker, op, limits->max_rank ? limits->max_rank : target->max_rank);
    for (size_t slot = 0; limits->constant_slots >> slot; slot++)
        if (limits->constant_slots >> slot & 1 && operator_input(op, slot))
            require_limit(checker, op, operand(op, slot)->data, "input %zu to be a constant", slot);
    require_limit(checker, op, !limits->max_stride || largest_stride(op) <= limits->max_stride,
                  "a stride of at most %d, not %d", limits->max_stride, largest_stride(op));
    require_limit(checker, op, !limits->no_activation || op->options.activation == ACTIVATION_NONE,
                  "no fused activation");
    if (op->code == OP_CONCATENATION)
        require_limit(checker, op, op->inputs.count <= target->max_concatenation_inputs,
                      "at most %zu inputs, not %zu", target->max_concatenation_inputs,
                      op->inputs.count);
    size_t scale_count = operand(op, 1)->quantization.count;
    if (op->code == OP_FULLY_CONNECTED && scale_count > 1 && !target->per_channel_dense)
        flag(checker, RULE_PER_CHANNEL_DENSE, rejection(checker), op, operand(op, 1),
             "it has %zu scales, and %s takes dense weights with one", scale_count, target->title);
    if (limits->check) limits->check(checker, op);
}

bool check_support(Checker *checker, const Operator *op) {
    if (!check_compiled(checker, op) || !check_presence(checker, op)) return false;
    check_version(checker, op);
    check_limits(checker, op);
    return true;
}
