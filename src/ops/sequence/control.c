/* Calls and resource variables. The engine runs these itself, and settling gives a call the shapes
 * of its results. It writes the StableHLO operators out. */
#include "ops/descriptor.h"
#include "ops/operands.h"

static bool infer_loop(Operator *op) {
    REQUIRE(op->inputs.count == op->outputs.count, "has %zu inputs, but %zu outputs",
            op->inputs.count, op->outputs.count);
    for (size_t i = 0; i < op->inputs.count; i++) {
        TRY(require_type(op->outputs.items[i], op->inputs.items[i]->type));
        op->outputs.items[i]->shape = op->inputs.items[i]->shape;
    }
    return true;
}

static bool infer_as_declared(Operator *op) {
    if (op->code == OP_VAR_HANDLE) return require_type(op->outputs.items[0], TARE_RESOURCE);
    return operator_subgraph_count(op) || op->code == OP_STABLEHLO_PAD ||
           require_type(op->inputs.items[0], TARE_RESOURCE);
}

static bool prepare_control(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i]->data) TRY(require_constant(op->inputs.items[i]));
    *step = (Step){.parts = 0, .packs_constants = true};
    return true;
}

#define RUN_BY_ENGINE .traits = TRAIT_STATEFUL, .prepare = prepare_control

static const OpDescriptor descriptors[] = {
    {OP_WHILE, .inputs = {0, ANY_COUNT}, .outputs = {0, ANY_COUNT}, .infer_shapes = infer_loop,
     RUN_BY_ENGINE},
    {OP_IF, .inputs = {1, ANY_COUNT}, .outputs = {0, ANY_COUNT}, .infer_shapes = infer_as_declared,
     RUN_BY_ENGINE},
    {OP_STABLEHLO_COMPOSITE, .inputs = {0, ANY_COUNT}, .outputs = {0, ANY_COUNT},
     .infer_shapes = infer_as_declared, RUN_BY_ENGINE},
    {OP_STABLEHLO_PAD, .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_as_declared,
     RUN_BY_ENGINE},
    {OP_STABLEHLO_REDUCE_WINDOW, .inputs = {2, 2}, .outputs = {1, 1},
     .infer_shapes = infer_as_declared, RUN_BY_ENGINE},
    {OP_CALL_ONCE, .infer_shapes = infer_as_declared, RUN_BY_ENGINE},
    {OP_VAR_HANDLE, .outputs = {1, 1}, .infer_shapes = infer_as_declared, RUN_BY_ENGINE},
    {OP_READ_VARIABLE, .inputs = {1, 1}, .outputs = {1, 1}, .infer_shapes = infer_as_declared,
     RUN_BY_ENGINE},
    {OP_ASSIGN_VARIABLE, .inputs = {2, 2}, .infer_shapes = infer_as_declared, RUN_BY_ENGINE},
};
OP_FAMILY(control, descriptors);
