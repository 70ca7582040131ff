/* The rules' names and remedies, and the recording of findings. */
#include <stdarg.h>
#include <stdio.h>

#include "check/checker.h"

#define AGAIN "quantize the float model again with tare quantize"

static const struct {
    const char *name, *remedy;
} rules[RULE_COUNT] = {
    [RULE_SCALE] = {"scale", AGAIN ", which gives flat ranges a floor and skips samples with NaN"},
    [RULE_ZERO_POINT] = {"zero-point", AGAIN ", which widens every range to hold 0"},
    [RULE_MISSING_SCALE] = {"missing-scale", AGAIN},
    [RULE_AXIS] = {"quantized-axis", AGAIN ", or give this tensor one scale"},
    [RULE_SYMMETRY] = {"weight-symmetry", AGAIN ", which also reads float16 weights rightly"},
    [RULE_BIAS_TYPE] = {"bias-type", AGAIN},
    [RULE_BIAS_SCALE] =
        {"bias-scale",
         "set the bias's scale to input scale * weight scale and round it again, or " AGAIN},
    [RULE_ACCUMULATOR] =
        {"accumulator",
         "widen this channel's weight scale, or use --scheme 16x8, which accumulates in 64 bits"},
    [RULE_SAME_SCALE] = {"same-scale", "put a QUANTIZE before the operator, or " AGAIN},
    [RULE_FIXED_SCALE] =
        {"fixed-scale", "give the output the fixed parameters and a QUANTIZE after it, or " AGAIN},
    [RULE_MULTIPLIER] =
        {"multiplier",
         "look for an always-zero tensor or a huge constant that has set a range here, or " AGAIN},
    [RULE_SOFTMAX_ROW] =
        {"softmax-row",
         "keep this SOFTMAX in int16 or float32 with --keep, or end the model at the logits"},
    [RULE_DIVISION] =
        {"integer-division",
         "multiply by the reciprocal, or keep the division in float32, as tare quantize does"},
    [RULE_OPERANDS] = {"operands", "export the model again: the file is inconsistent"},
    [RULE_STORAGE] = {"storage", AGAIN ", which stores tensors as every runtime expects"},
    [RULE_OPERATOR] = {"operator",
                       "replace the operator in the source model, or supply a kernel for it"},
    [RULE_TYPE] = {"operator-type", AGAIN " and this --target, or replace the operator"},
    [RULE_VERSION] = {"version", "avoid the option or type that raises the version, or " AGAIN},
    [RULE_OLD_VERSION] =
        {"low-version",
         "nothing on a current runtime; an old one may run it wrongly rather than refuse it"},
    [RULE_HYBRID] = {"hybrid", AGAIN " and samples, so that activations are integers too"},
    [RULE_FLOAT16] = {"float16", "run tare quantize on this model with this --target"},
    [RULE_PER_CHANNEL_DENSE] = {"per-channel-dense", AGAIN " and this --target"},
    [RULE_SHAPE] = {"shape", "export the model with fixed shapes that the target takes"},
    [RULE_LIMIT] = {"target-limit", "change this layer in the source model"},
    [RULE_COMPILED] = {"compiled", "check the model as it was before it was compiled"},
    [RULE_FLOAT] = {"float-operator",
                    "run tare quantize on the float model with --io int8, which leaves no float"},
    [RULE_FLOAT_BOUNDARY] = {"cpu-boundary",
                             "nothing, if the CPU has time for it; --io int8 removes conversions"},
    [RULE_REQUANTIZATION] = {"requantization",
                             "remove the step, which costs time and may round twice"},
    [RULE_DELEGATE] =
        {"delegate-fallback",
         "nothing, unless this operator is slow; look for a range that is far too wide or narrow"},
};

void flag(Checker *checker, Rule rule, Effect effect, const Operator *op, const Tensor *tensor,
          const char *format, ...) {
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    Finding finding = {rules[rule].name,
                       effect,
                       checker->graph,
                       op,
                       tensor,
                       arena_format(checker->arena, "%s", message),
                       rules[rule].remedy};
    Findings *findings = &checker->findings;
    checker->out_of_memory = checker->out_of_memory || !finding.message ||
                             !APPEND(checker->arena, findings->items, findings->count, finding);
    findings->error_count += effect != EFFECT_WARNING;
}

void require_limit(Checker *checker, const Operator *op, bool holds, const char *format, ...) {
    if (holds) return;
    char need[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(need, sizeof need, format, arguments);
    va_end(arguments);
    flag(checker, RULE_LIMIT, rejection(checker), op, NULL, "%s needs %s", checker->target->title,
         need);
}
