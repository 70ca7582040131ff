/* Prints the table of docs/operators.md from the descriptors and the targets. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/target.h"
#include "ops/descriptor.h"
#include "quantize/simplify/rewrite.h"

static Operator example_of(const OpDescriptor *descriptor) {
    return (Operator){.code = descriptor->code, .custom_name = descriptor->custom_name};
}

static int by_name(const void *a, const void *b) {
    Operator left = example_of(op_descriptor_at(*(const size_t *)a));
    Operator right = example_of(op_descriptor_at(*(const size_t *)b));
    return strcmp(operator_name(&left), operator_name(&right));
}

static void print_scales(const QuantizationRule *rule) {
    if (rule->scales == SCALES_FIXED)
        printf(" fixed: 1/%g, %d |", 1 / rule->fixed_int8.scale, rule->fixed_int8.zero_point);
    else if (rule->scales == SCALES_NONE)
        printf(" |");
    else
        printf(" %s |", rule->scales == SCALES_SAME ? "same" : "free");
}

static bool is_logic(OpCode code) {
    return code == OP_LOGICAL_AND || code == OP_LOGICAL_OR || code == OP_LOGICAL_NOT;
}

static void print_support(const Target *target, const OpDescriptor *descriptor) {
    const QuantizationRule *rule = &descriptor->quantization;
    Operator op = example_of(descriptor);
    bool in_int8 = rule->scales != SCALES_NONE && target_has(target, &op, TARE_INT8);
    bool in_int16 = in_int8 && rule->has_int16 && target_has(target, &op, TARE_INT16);
    bool has_stand_in =
        op.code == OP_CAST || (descriptor->traits & TRAIT_ELEMENTWISE && !is_logic(op.code));
    if (in_int8)
        printf(" %s |", in_int16 ? "8, 16" : "8");
    else if (has_rewrite(&(SimplifyOptions){.target = target, .without_float = true}, &op))
        printf(" rewritten |");
    else if (has_stand_in && !target->host)
        printf(" %sstand-in |", target_has(target, &op, TARE_FLOAT32) ? "float, " : "");
    else if (target->host)
        printf(" %s|", has_stand_in || target_has(target->host, &op, TARE_FLOAT32) ? "CPU " : "");
    else
        printf(" %s|", target_has(target, &op, TARE_FLOAT32) ? "float " : "");
}

int main(void) {
    size_t order[2 * OPCODE_COUNT], count = 0;
    for (; op_descriptor_at(count); count++)
        order[count] = count;
    qsort(order, count, sizeof *order, by_name);
    printf("| Operator | Output scale |");
    for (TareTarget target = 0; target < TARE_TARGET_COUNT; target++)
        printf(" %s |", target_profile(target)->name);
    printf("\n|---|---|");
    for (TareTarget target = 0; target < TARE_TARGET_COUNT; target++)
        printf("---|");
    for (size_t i = 0; i < count; i++) {
        const OpDescriptor *descriptor = op_descriptor_at(order[i]);
        Operator op = example_of(descriptor);
        printf("\n| %s |", operator_name(&op));
        print_scales(&descriptor->quantization);
        for (TareTarget target = 0; target < TARE_TARGET_COUNT; target++)
            print_support(target_profile(target), descriptor);
    }
    printf("\n");
    return 0;
}
