/* The StableHLO operators that PyTorch's exporter leaves, written out with plain ones, which have
 * integer forms on every runtime. */
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "engine/settler.h"
#include "graph/edit.h"
#include "ops/operands.h"

enum { MOST_TAPS = 256 };

/* Each step works on the result of the one before. */
typedef struct {
    Settler *settler;
    Graph *graph;
    const Operator *op;
    Tensor *value, *filler;
    size_t added;
} Chain;

static bool add_step(Chain *chain, OpCode code, TensorList inputs, Options options) {
    const char *suffix = arena_format(chain->graph->model->arena, "step_%zu", chain->added++);
    TRY(suffix &&
        graph_derive_tensor(chain->graph, chain->op->outputs.items[0], suffix, &chain->value));
    Operator step = {
        chain->op->position, code, .version = 1, .inputs = inputs, .outputs = TENSORS(chain->value),
        .options = options};
    return count_copy(chain->settler) && add_settled(chain->settler, chain->graph, &step);
}

static bool add_integers(const Chain *chain, Shape shape, const int32_t *values, Tensor **tensor) {
    return graph_add_constant(chain->graph, chain->value, "sizes", TARE_INT32, shape, values,
                              tensor);
}

static bool reshape(Chain *chain, Shape shape) {
    Tensor *sizes;
    return add_integers(chain, (Shape){1, {shape.rank}}, shape.dims, &sizes) &&
           add_step(chain, OP_RESHAPE, TENSORS(chain->value, sizes), (Options){0});
}

static bool pad(Chain *chain, OpCode code, int axis, int32_t before, int32_t after) {
    int32_t borders[MAX_RANK][2] = {{0}};
    Tensor *table;
    if (!before && !after) return true;
    borders[axis][0] = before;
    borders[axis][1] = after;
    TRY(add_integers(chain, (Shape){2, {chain->value->shape.rank, 2}}, *borders, &table));
    TensorList inputs = TENSORS(chain->value, table, chain->filler);
    inputs.count -= code == OP_MIRROR_PAD;
    return add_step(chain, code, inputs, (Options){.symmetric_mirror = true});
}

static bool slice(Chain *chain, int axis, int32_t first, int32_t end, int32_t stride) {
    Shape ends = chain->value->shape, list = {1, {ends.rank}};
    int32_t begins[MAX_RANK] = {0}, strides[MAX_RANK];
    Tensor *inputs[4] = {chain->value};
    for (int i = 0; i < MAX_RANK; i++)
        strides[i] = i == axis ? stride : 1;
    begins[axis] = first;
    ends.dims[axis] = end;
    return add_integers(chain, list, begins, &inputs[1]) &&
           add_integers(chain, list, ends.dims, &inputs[2]) &&
           add_integers(chain, list, strides, &inputs[3]) &&
           add_step(chain, OP_STRIDED_SLICE, (TensorList){inputs, 4}, (Options){0});
}

/* An absent list is `least` throughout. */
static bool read_size(LongList list, size_t index, int32_t least, int32_t *size) {
    int64_t value = least;
    REQUIRE(!list.count || index < list.count, "one of its lists is too short");
    if (list.count) memcpy(&value, (const char *)list.values + index * sizeof value, sizeof value);
    REQUIRE_SUPPORT(value >= least && value <= INT16_MAX, "it has the size or padding %lld",
                    (long long)value);
    *size = (int32_t)value;
    return true;
}

static bool pad_axis(Chain *chain, int axis) {
    const LongList *lists = chain->op->options.by_axis;
    Shape shape = chain->value->shape;
    int32_t before, after, gap, size = shape.dims[axis];
    TRY(read_size(lists[0], axis, 0, &before) && read_size(lists[1], axis, 0, &after) &&
        read_size(lists[2], axis, 0, &gap));
    if (gap && size > 1) {
        int32_t rest = (int32_t)shape_product(&shape, axis + 1, shape.rank);
        TRY(reshape(chain, (Shape){3, {(int32_t)shape_product(&shape, 0, axis + 1), 1, rest}}));
        TRY(pad(chain, OP_PADV2, 1, 0, gap));
        shape.dims[axis] = -1;
        TRY(reshape(chain, shape) && slice(chain, axis, 0, -gap, 1));
    }
    return pad(chain, OP_PADV2, axis, before, after);
}

static bool reduce_axis(Chain *chain, int axis, OpCode code) {
    const LongList *lists = chain->op->options.by_axis;
    int32_t taps, stride, spacing, dilation, before, after;
    TRY(read_size(lists[0], axis, 1, &taps) && read_size(lists[1], axis, 1, &stride) &&
        read_size(lists[2], axis, 1, &spacing) && read_size(lists[3], axis, 1, &dilation));
    TRY(read_size(lists[4], 2 * axis, 0, &before) && read_size(lists[4], 2 * axis + 1, 0, &after));
    REQUIRE_SUPPORT(spacing == 1 && taps <= MOST_TAPS,
                    "it dilates its input, or has a window longer than %d", MOST_TAPS);
    /* No code stands for infinity, and values that a window holds already leave its extreme be. */
    bool mirrors = code != OP_ADD && dilation == 1 &&
                   MAX(before, after) <= MIN(taps / 2, chain->value->shape.dims[axis]);
    TRY(pad(chain, mirrors ? OP_MIRROR_PAD : OP_PADV2, axis, before, after));
    Tensor *padded = chain->value, *earlier = NULL;
    int32_t places = padded->shape.dims[axis] - (taps - 1) * dilation;
    REQUIRE(places > 0, "its window is longer than axis %d of its input", axis);
    for (int32_t tap = 0; tap < taps && (taps > 1 || stride > 1); tap++) {
        chain->value = padded;
        TRY(slice(chain, axis, tap * dilation, tap * dilation + places, stride));
        if (earlier) TRY(add_step(chain, code, TENSORS(earlier, chain->value), (Options){0}));
        earlier = chain->value;
    }
    return true;
}

static bool read_reduction(const Chain *chain, OpCode *code) {
    const Graph *body = chain->graph->model->graphs[chain->op->options.subgraphs[0]];
    TRY(require_constant(chain->filler));
    *code = body->operator_count == 1 ? body->operators[0]->code : OP_CUSTOM;
    float neutral = *code == OP_ADD ? 0 : *code == OP_MAXIMUM ? -INFINITY : INFINITY;
    REQUIRE_SUPPORT((*code == OP_ADD || *code == OP_MAXIMUM || *code == OP_MINIMUM) &&
                        *(const float *)chain->filler->data == neutral,
                    "it is no plain sum, maximum or minimum");
    return true;
}

bool expand_stablehlo(Settler *settler, Graph *graph, Operator *op) {
    Chain chain = {settler, graph, op, op->inputs.items[0], op->inputs.items[1]};
    size_t first_new = graph->tensor_count;
    OpCode code = OP_ADD;
    TRY(require_all_of_type(op, TARE_FLOAT32));
    REQUIRE(tensor_elements(chain.filler) == 1, "\"%.120s\" must be one value", chain.filler->name);
    REQUIRE_SUPPORT(!chain.value->dynamic_axes && tensor_elements(chain.value),
                    "its input is dynamic or empty");
    if (op->code == OP_STABLEHLO_REDUCE_WINDOW) TRY(read_reduction(&chain, &code));
    graph_remove_operator(graph, op);
    for (int axis = 0; axis < chain.value->shape.rank; axis++)
        TRY(op->code == OP_STABLEHLO_PAD ? pad_axis(&chain, axis)
                                         : reduce_axis(&chain, axis, code));
    return deliver(settler, graph, TENSORS(chain.value), op->outputs, first_new);
}
