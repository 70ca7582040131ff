/* Writing to places that indices name. */
#include <string.h>

#include "graph/values.h"
#include "ops/layout/dimensions.h"
#include "ops/layout/lookup.h"
#include "ops/layout/movement.h"
#include "ops/operands.h"

typedef struct {
    Lookup lookup;
    const Operator *op;
} Scattering;

static size_t updates_slot(const Operator *op) {
    return op->code == OP_SCATTER_ND;
}

static bool describe(const Operator *op, Lookup *lookup) {
    const Shape *table = &op->outputs.items[0]->shape;
    const Tensor *indices = op->inputs.items[!updates_slot(op)];
    TRY(shape_validate(table));
    TRY(op->code == OP_SCATTER_ND ? lookup_by_tuples(table, indices, lookup)
                                  : lookup_along(table, indices, 0, 0, lookup));
    return require_shape(op->inputs.items[updates_slot(op)], &lookup->picked_shape);
}

static bool infer_scatter(Operator *op) {
    Lookup lookup;
    return read_shape(op->inputs.items[2], &op->outputs.items[0]->shape) && describe(op, &lookup);
}

/* The numbers of the segments are sorted, so the last says how many there are. */
static bool infer_segment_sum(Operator *op) {
    const Tensor *updates = op->inputs.items[0], *numbers = op->inputs.items[1];
    TRY(require_rank_between(updates, 1, MAX_RANK) && require_rank(numbers, 1));
    TRY(require_type(numbers, TARE_INT32) && require_constant(numbers));
    size_t length = tensor_elements(numbers);
    Shape shape = updates->shape;
    TRY(shape_set(&shape, 0, length ? integer_at(TARE_INT32, numbers->data, length - 1) + 1 : 0));
    op->outputs.items[0]->shape = shape;
    Lookup lookup;
    return describe(op, &lookup);
}

static void add_row(TareType type, const void *from, size_t source, void *to, size_t target,
                    size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (type == TARE_FLOAT32) {
            ((float *)to)[target + i] += ((const float *)from)[source + i];
            continue;
        }
        uint64_t sum = (uint64_t)integer_at(type, to, target + i) +
                       (uint64_t)integer_at(type, from, source + i);
        set_integer_at(type, to, target + i, type == TARE_BOOL ? sum != 0 : (int64_t)sum);
    }
}

static bool run_scatter(const void *parameters, const Call *call) {
    const Scattering *scattering = parameters;
    const Tensor *output = scattering->op->outputs.items[0];
    size_t slot = updates_slot(scattering->op), count = scattering->lookup.row_elements;
    const uint32_t *rows = call->scratch;
    TRY(lookup_rows(&scattering->lookup, call->inputs[!slot], call->scratch));
    memset(call->outputs[0], 0, tensor_bytes(output));
    for (size_t pick = 0; pick < scattering->lookup.picks; pick++)
        add_row(output->type, call->inputs[slot], pick * count, call->outputs[0],
                rows[pick] * count, count);
    return true;
}

static bool run_scatter_gradient(const void *parameters, const Call *call) {
    const Scattering *scattering = parameters;
    size_t slot = updates_slot(scattering->op);
    TRY(lookup_rows(&scattering->lookup, call->inputs[!slot], call->scratch));
    if (call->outputs[slot])
        lookup_gather(&scattering->lookup, call->scratch, sizeof(float),
                      call->inputs[scattering->op->inputs.count + 1], call->outputs[slot]);
    return true;
}

static bool prepare_scatter(const Operator *op, const Preparation *preparation, Step *step) {
    const Tensor *updates = op->inputs.items[updates_slot(op)];
    TRY(require_type_in(updates,
                        CODE_TYPES | INDEX_TYPES | TYPE_BIT(TARE_FLOAT32) | TYPE_BIT(TARE_BOOL)));
    Scattering *scattering;
    TRY(require_movable(op, updates) && ALLOCATE(preparation->arena, scattering, 1));
    TRY(describe(op, &scattering->lookup));
    scattering->op = op;
    *step = (Step){.run = run_scatter,
                   .parameters = scattering,
                   .parts = 1,
                   .scratch_size = lookup_scratch_size(&scattering->lookup)};
    return true;
}

static bool prepare_scatter_gradient(const Operator *op, const Preparation *preparation,
                                     Step *step) {
    TRY(prepare_scatter(op, preparation, step));
    step->run = run_scatter_gradient;
    return true;
}

enum { INDICES, DEPTH, ON_VALUE, OFF_VALUE };

static int hot_axis(const Operator *op) {
    return op->options.axis == -1 ? op->inputs.items[INDICES]->shape.rank : op->options.axis;
}

static bool infer_one_hot(Operator *op) {
    Shape shape = op->inputs.items[INDICES]->shape;
    int32_t depth;
    REQUIRE(hot_axis(op) >= 0 && hot_axis(op) <= shape.rank, "cannot add an axis %d to %s",
            op->options.axis, shape_text(&shape).text);
    TRY(read_integers(op->inputs.items[DEPTH], 1, &depth));
    TRY(shape_insert(&shape, hot_axis(op), depth));
    op->outputs.items[0]->shape = shape;
    return true;
}

/* An index out of range leaves its row all off. */
static bool run_one_hot(const void *parameters, const Call *call) {
    const Operator *op = parameters;
    const Tensor *indices = op->inputs.items[INDICES], *output = op->outputs.items[0];
    size_t size = element_size(output), depth = (size_t)output->shape.dims[hot_axis(op)];
    size_t inner = shape_product(&indices->shape, hot_axis(op), indices->shape.rank);
    View all = view_of(&output->shape);
    move_now(call->inputs[OFF_VALUE], view_of_scalar(all), call->outputs[0], all, size);
    for (size_t i = 0; i < tensor_elements(indices); i++) {
        size_t index = (size_t)integer_at(indices->type, call->inputs[INDICES], i);
        if (index >= depth) continue;
        size_t place = (i / inner * depth + index) * inner + i % inner;
        memcpy((char *)call->outputs[0] + place * size, call->inputs[ON_VALUE], size);
    }
    return true;
}

static bool prepare_one_hot(const Operator *op, const Preparation *preparation, Step *step) {
    (void)preparation;
    for (size_t slot = ON_VALUE; slot <= OFF_VALUE; slot++) {
        const Tensor *value = op->inputs.items[slot];
        TRY(require_movable(op, value));
        REQUIRE(tensor_elements(value) == 1, "\"%.120s\" must be a single value", value->name);
    }
    *step = (Step){.run = run_one_hot, .parameters = op, .parts = 1};
    return require_type_in(op->inputs.items[INDICES], INDEX_TYPES);
}

#define SCATTERS                                                                                   \
    .outputs = {1, 1}, .prepare = prepare_scatter, .prepare_gradient = prepare_scatter_gradient

static const OpDescriptor descriptors[] = {
    {OP_SCATTER_ND, .inputs = {3, 3}, .infer_shapes = infer_scatter, SCATTERS},
    {OP_SEGMENT_SUM, .inputs = {2, 2}, .infer_shapes = infer_segment_sum, SCATTERS},
    {OP_ONE_HOT, .inputs = {4, 4}, .outputs = {1, 1}, .infer_shapes = infer_one_hot,
     .prepare = prepare_one_hot, MOVES_DATA},
};
OP_FAMILY(scatter, descriptors);
