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

/* Marks the tensors that matter: all but those that only lead to the shape input of a RESHAPE. */
static void mark_needed(const Graph *graph, bool *needed) {
    for (size_t i = 0; i < graph->outputs.count; i++)
        needed[graph->outputs.items[i]->index] = true;
    for (size_t i = graph->operator_count; i-- > 0;) {
        const Operator *op = graph->operators[i];
        if (op->outputs.count == 1 && !needed[result(op)->index]) continue;
        for (size_t slot = 0; slot < op->inputs.count; slot++)
            if (op->inputs.items[slot] && (op->code != OP_RESHAPE || slot == 0))
                needed[op->inputs.items[slot]->index] = true;
    }
}

static bool check_graph(Checker *checker, const Graph *graph) {
    SCOPED_ARENA(scratch);
    bool *needed;
    TRY(ALLOCATE(&scratch, needed, graph->tensor_count));
    mark_needed(graph, needed);
    checker->graph = graph;
    for (size_t i = 0; i < graph->tensor_count; i++)
        check_tensor(checker, graph->tensors[i]);
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        if (!checker->target->drops_shape_arithmetic || op->outputs.count != 1 ||
            needed[result(op)->index])
            check_operator(checker, op);
    }
    return check_flow(checker);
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
    for (size_t i = 0; i < model->graph_count; i++)
        TRY(check_graph(&checker, model->graphs[i]));
    TRY(check_listed_operators(&checker, model));
    if (checker.out_of_memory) return FAIL(TARE_NO_MEMORY, "out of memory while checking");
    return sort_by_effect(arena, &checker.findings, findings);
}
