#include "check/checker.h"
#include "tflite/tflite.h"

static void check_tensor(Checker *checker, const Tensor *tensor) {
    const Target *target = checker->target;
    if (target->check_tensor) target->check_tensor(checker, tensor);
    if (!tensor->producer && !tensor->consumer_count) return;
    check_parameters(checker, tensor);
    if (target->static_shapes && tensor->dynamic_axes > 1)
        flag(checker, RULE_SHAPE, rejection(checker), NULL, tensor,
             "a size other than its first is dynamic, and %s needs them fixed", target->title);
}

static void check_operator(Checker *checker, const Operator *op) {
    if (check_support(checker, op) && checker->target->last_versions && !checker->target->host &&
        op->version >= 1 && op->version < op_version(op) && is_affine(result(op)))
        flag(checker, RULE_OLD_VERSION, EFFECT_WARNING, op, NULL,
             "its version is %d, but its types and options belong to version %d", op->version,
             op_version(op));
    check_scales(checker, op);
    check_layer_arithmetic(checker, op);
}

/* LiteRT resolves every builtin code in the file, even one that no operator has. */
static bool check_listed_operators(Checker *checker, const Model *model) {
    const Target *target = checker->target;
    if (!target->last_versions || target->host || checker->findings.error_count) return true;
    SCOPED_ARENA(scratch);
    Operator *listed;
    size_t count;
    TRY(tflite_listed_operators(&scratch, model, &listed, &count));
    checker->graph = model->graphs[0];
    for (const Operator *op = listed; op < listed + count; op++)
        if (op->code != OP_CUSTOM && !target_has_version(target, op))
            flag(checker, RULE_STORAGE, EFFECT_REFUSED, NULL, NULL,
                 "the file lists version %d of %s, which nothing uses and %s lacks", op->version,
                 operator_name(op), target->title);
    return true;
}

static bool sort_by_effect(Arena *arena, const Findings *found, Findings *sorted) {
    *sorted = (Findings){.error_count = found->error_count};
    TRY(ALLOCATE(arena, sorted->items, found->count));
    for (Effect effect = EFFECT_REFUSED; effect <= EFFECT_WARNING; effect++)
        for (size_t i = 0; i < found->count; i++)
            if (found->items[i].effect == effect) sorted->items[sorted->count++] = found->items[i];
    return true;
}

bool check_model(Arena *arena, const Model *model, const Target *target, Findings *findings) {
    Checker checker = {arena, target};
    for (size_t g = 0; g < model->graph_count; g++) {
        const Graph *graph = checker.graph = model->graphs[g];
        for (size_t i = 0; i < graph->tensor_count; i++)
            check_tensor(&checker, graph->tensors[i]);
        for (size_t i = 0; i < graph->operator_count; i++)
            check_operator(&checker, graph->operators[i]);
        check_flow(&checker);
    }
    TRY(check_listed_operators(&checker, model));
    if (checker.out_of_memory) return FAIL(TARE_NO_MEMORY, "out of memory while checking");
    return sort_by_effect(arena, &checker.findings, findings);
}
