#include "engine/settle.h"

#include <string.h>

#include "engine/stage.h"
#include "graph/edit.h"
#include "ops/descriptor.h"

static bool require_known_operators(const Graph *graph) {
    SCOPED_ARENA(scratch);
    const char *names = "";
    for (size_t i = 0; i < graph->operator_count && strlen(names) < MESSAGE_SIZE; i++) {
        const Operator *op = graph->operators[i];
        if (op_descriptor(op)) continue;
        const char *entry = arena_format(&scratch, " %s,", operator_name(op));
        TRY(entry);
        if (!strstr(names, entry)) TRY(names = arena_format(&scratch, "%s%s", names, entry));
    }
    REQUIRE_SUPPORT(!*names, "tare cannot run these operators:%.*s", (int)strlen(names) - 1, names);
    return true;
}

static bool has_constant_result(const Operator *op) {
    unsigned traits = op_descriptor(op)->traits;
    if (traits & TRAIT_READS_SHAPES) return true;
    if (traits & TRAIT_STATEFUL || operator_subgraph_count(op)) return false;
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i] && !op->inputs.items[i]->data) return false;
    return true;
}

static bool fold(Graph *graph, Operator *op, const Backend *backend) {
    SCOPED_ARENA(scratch);
    Stage stage = {.op = op, .arena = &scratch};
    TRY(stage_prepare(&stage, backend, false));
    void **outputs;
    TRY(ALLOCATE(&scratch, outputs, op->outputs.count));
    for (size_t i = 0; i < op->outputs.count; i++)
        TRY(outputs[i] = arena_allocate(graph->model->arena,
                                        tensor_bytes(op->outputs.items[i]) + KERNEL_OVERREAD, 1));
    Call call = {.inputs = stage.constants, .outputs = outputs, .end_part = stage.step.parts};
    TRY(call.scratch = arena_allocate(&scratch, stage.step.scratch_size + KERNEL_OVERREAD, 1));
    TRY(!stage.step.parts || stage.step.run(stage.step.parameters, &call) || fail_in_operator(op));
    for (size_t i = 0; i < op->outputs.count; i++)
        tensor_set_data(op->outputs.items[i], outputs[i]);
    graph_remove_operator(graph, op);
    return true;
}

bool graph_settle(Graph *graph) {
    const Backend *backend;
    TRY(backend_choose(&backend) && require_known_operators(graph));
    for (size_t position = 0; position < graph->operator_count;) {
        Operator *op = graph->operators[position];
        TRY(op_infer_shapes(op));
        if (has_constant_result(op))
            TRY(fold(graph, op, backend));
        else
            position++;
    }
    return true;
}
