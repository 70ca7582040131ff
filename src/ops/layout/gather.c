/* Reading rows of a table by index. */
#include "graph/values.h"
#include "ops/layout/lookup.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

typedef struct {
    Lookup lookup;
    size_t table_slot, element_size;
    const void *table; /* if it is a constant */
} Gathering;

static size_t table_slot(const Operator *op) {
    return op->code == OP_EMBEDDING_LOOKUP;
}

static bool describe(const Operator *op, Lookup *lookup) {
    const Shape *table = &op->inputs.items[table_slot(op)]->shape;
    const Tensor *indices = op->inputs.items[!table_slot(op)];
    if (op->code == OP_GATHER_ND) return lookup_by_tuples(table, indices, lookup);
    int axis, batch_axes = op->options.batch_dims;
    if (batch_axes < 0) batch_axes += indices->shape.rank;
    return normalize_axis(op->options.axis, table->rank, &axis) &&
           lookup_along(table, indices, axis, batch_axes, lookup);
}

static bool infer_gather(Operator *op) {
    Lookup lookup;
    TRY(describe(op, &lookup));
    op->outputs.items[0]->shape = lookup.picked_shape;
    return true;
}

static bool run_gather(const void *parameters, const Call *call) {
    const Gathering *gathering = parameters;
    const void *table = gathering->table ? gathering->table : call->inputs[gathering->table_slot];
    TRY(lookup_rows(&gathering->lookup, call->inputs[!gathering->table_slot], call->scratch));
    lookup_gather(&gathering->lookup, call->scratch, gathering->element_size, table,
                  call->outputs[0]);
    return true;
}

static bool prepare_gather(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *table = op->inputs.items[table_slot(op)], *output = op->outputs.items[0];
    Gathering *gathering;
    TRY(ALLOCATE(preparation->arena, gathering, 1) && describe(op, &gathering->lookup));
    gathering->table_slot = table_slot(op);
    gathering->element_size = element_size(output);
    if (op->code == OP_EMBEDDING_LOOKUP && table->data && output->type == TARE_FLOAT32) {
        const float *reals;
        TRY(constant_reals(preparation->arena, table, &reals));
        gathering->table = reals;
    } else {
        TRY(require_movable(op, table));
        if (table->data) TRY(constant_dense(preparation->arena, table, &gathering->table));
    }
    *step = (Step){.run = run_gather,
                   .parameters = gathering,
                   .parts = 1,
                   .scratch_size = lookup_scratch_size(&gathering->lookup),
                   .packs_constants = true};
    return true;
}

static int refine_gather_version(const Operator *op, int version) {
    if (op->inputs.items[1]->type == TARE_INT16) return 6;
    if (op->options.batch_dims) return 5;
    return op->inputs.items[0]->type == TARE_BOOL ? 3 : version;
}

static int refine_gather_nd_version(const Operator *op, int version) {
    if (op->inputs.items[0]->type == TARE_BOOL) return 5;
    return op->inputs.items[1]->type == TARE_INT16 ? 4 : version;
}

static int refine_embedding_version(const Operator *op, int version) {
    const Tensor *table = op->inputs.items[1];
    return table->type == TARE_INT4 || table->quantization.count > 1 ? 4 : version;
}

#define GATHERS                                                                                    \
    .inputs = {2, 2}, .outputs = {1, 1}, .infer_shapes = infer_gather, .prepare = prepare_gather,  \
    MOVES_DATA

static const OpDescriptor descriptors[] = {
    {OP_GATHER, GATHERS, SAME_SCALE, .versions = {1, 2, 4, refine_gather_version}},
    {OP_GATHER_ND, GATHERS, SAME_SCALE, .versions = {1, 1, 3, refine_gather_nd_version}},
    {OP_EMBEDDING_LOOKUP, GATHERS, SAME_SCALE_IN_INT8,
     .versions = {.refine = refine_embedding_version}},
};
OP_FAMILY(gather, descriptors);
