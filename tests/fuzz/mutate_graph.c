#include <string.h>

#include "graph/edit.h"
#include "mutate.h"
#include "ops/descriptor.h"

enum { LARGEST_CONSTANT = 4096 };

typedef bool Mutation(Dice *dice, Graph *graph, Tensor *tensor);

static int32_t pick_size(Dice *dice) {
    static const int32_t sizes[] = {0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33, 70, 1 << 30};
    return ONE_OF(dice, sizes);
}

/* Repeats a constant's bytes, and per-channel parameters, to fit a new shape or type. */
static bool refit(Graph *graph, Tensor *tensor) {
    Arena *arena = graph->model->arena;
    Quantization old = tensor->quantization;
    TRY(shape_validate(&tensor->shape));
    if (old.count > 1) {
        size_t count = old.axis < tensor->shape.rank ? (size_t)tensor->shape.dims[old.axis] : 1;
        float *scales;
        int32_t *zero_points;
        TRY(count <= LARGEST_CONSTANT && ALLOCATE(arena, scales, count) &&
            ALLOCATE(arena, zero_points, count));
        for (size_t i = 0; i < count; i++) {
            scales[i] = old.scales[i % old.count];
            zero_points[i] = old.zero_points[i % old.count];
        }
        tensor->quantization = (Quantization){count, old.axis, scales, zero_points};
    }
    if (!tensor->data || !tensor->data_size) return true;
    uint8_t *data;
    TRY(tensor_bytes(tensor) <= LARGEST_CONSTANT && ALLOCATE(arena, data, tensor_bytes(tensor)));
    for (size_t i = 0; i < tensor_bytes(tensor); i++)
        data[i] = ((const uint8_t *)tensor->data)[i % tensor->data_size];
    tensor_set_data(tensor, data);
    return true;
}

static bool reshape(Dice *dice, Graph *graph, Tensor *tensor) {
    Shape *shape = &tensor->shape;
    if (!roll(dice, 3)) {
        int rank = (int)roll(dice, MAX_RANK + 1);
        for (int axis = shape->rank; axis < rank; axis++)
            shape->dims[axis] = 1 + (int32_t)roll(dice, 2);
        shape->rank = rank;
    } else if (shape->rank) {
        shape->dims[roll(dice, (size_t)shape->rank)] = pick_size(dice);
    }
    return refit(graph, tensor);
}

/* One size changes wherever it occurs, so that operands which agreed still do. */
static bool resize_all(Dice *dice, Graph *graph, Tensor *tensor) {
    int32_t old = tensor->shape.dims[roll(dice, MAX((size_t)tensor->shape.rank, 1))];
    int32_t size = pick_size(dice);
    for (size_t i = 0; i < graph->tensor_count; i++) {
        Shape *shape = &graph->tensors[i]->shape;
        for (int axis = 0; axis < shape->rank; axis++)
            if (shape->dims[axis] == old) shape->dims[axis] = size;
        TRY(refit(graph, graph->tensors[i]));
    }
    return true;
}

static bool retype(Dice *dice, Graph *graph, Tensor *tensor) {
    static const TareType usual[] = {TARE_FLOAT32, TARE_INT8,  TARE_UINT8, TARE_INT16,
                                     TARE_INT32,   TARE_INT64, TARE_BOOL,  TARE_FLOAT16};
    TareType old = tensor->type;
    TareType type = roll(dice, 4) ? ONE_OF(dice, usual) : (TareType)roll(dice, TARE_TYPE_COUNT);
    bool all = roll(dice, 2);
    for (size_t i = 0; i < graph->tensor_count; i++) {
        Tensor *each = graph->tensors[i];
        if (all ? each->type != old : each != tensor) continue;
        each->type = type;
        if (!type_is_code(type))
            each->quantization.count = 0;
        else if (!each->quantization.count)
            TRY(tensor_set_affine(graph->model->arena, each, type, (TareAffine){.scale = 0.1F}));
        TRY(refit(graph, each));
    }
    return true;
}

static bool change_value(Dice *dice, Graph *graph, Tensor *tensor) {
    size_t width = type_bytes(tensor->type, 1);
    if (!tensor->data || !width || width > sizeof(int64_t) || tensor->data_size < width)
        return true;
    uint8_t *data;
    TRY(DUPLICATE(graph->model->arena, data, tensor->data, tensor->data_size));
    size_t count = tensor->data_size / width, first = roll(dice, count);
    int64_t value = 0;
    memcpy(&value, data + first * width, width);
    value = pick_number(dice, value);
    for (size_t i = first, end = roll(dice, 4) ? first + 1 : count; i < end; i++)
        memcpy(data + i * width, &value, width);
    tensor->data = data;
    return true;
}

/* A constant becomes an input, or an input a constant. */
static bool swap_role(Dice *dice, Graph *graph, Tensor *tensor) {
    TensorList *inputs = &graph->inputs;
    if (tensor->data) {
        tensor->data = tensor->sparsity = NULL;
        return APPEND(graph->model->arena, inputs->items, inputs->count, tensor);
    }
    if (!inputs->count) return true;
    Tensor **input = &inputs->items[roll(dice, inputs->count)];
    static const float reals[] = {1, -0.5F, 2};
    static const int32_t integers[] = {1, 0, 2};
    tensor = *input;
    const void *values = tensor->type == TARE_FLOAT32 ? (const void *)reals : integers;
    TRY(tensor->data = arena_copy(graph->model->arena, values, sizeof reals, 1));
    tensor->data_size = sizeof reals;
    *input = inputs->items[--inputs->count];
    graph->model->signature_count = 0;
    return refit(graph, tensor);
}

static bool rewire(Dice *dice, Graph *graph, Tensor *tensor) {
    size_t first = tensor->producer ? tensor->producer->position + 1 : 0;
    if (first == graph->operator_count || !roll(dice, 4))
        return APPEND(graph->model->arena, graph->outputs.items, graph->outputs.count, tensor);
    Operator *op = graph->operators[first + roll(dice, graph->operator_count - first)];
    return graph_set_operator_input(graph, op, roll(dice, op->inputs.count + 1), tensor);
}

static bool change_operator(Dice *dice, Graph *graph, Tensor *tensor) {
    (void)graph;
    const OpDescriptor *descriptor = op_descriptor_at(roll(dice, OPCODE_COUNT));
    if (!tensor->producer || !descriptor) return true;
    tensor->producer->code = descriptor->code;
    tensor->producer->custom_name = descriptor->custom_name;
    tensor->producer->file_details = NULL;
    return true;
}

bool mutate_graph(Dice *dice, Graph *graph) {
    static Mutation *const mutations[] = {reshape,      reshape,        resize_all, resize_all,
                                          retype,       swap_role,      rewire,     change_value,
                                          change_value, change_operator};
    TRY(graph->tensor_count);
    Mutation *mutation = ONE_OF(dice, mutations);
    return mutation(dice, graph, graph->tensors[roll(dice, graph->tensor_count)]);
}

static bool translate(Arena *arena, Tensor *const *copies, TensorList *list) {
    TRY(DUPLICATE(arena, list->items, list->items, list->count));
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i]) list->items[i] = copies[list->items[i]->index];
    return true;
}

bool append_graph(Dice *dice, Graph *graph, const Graph *other) {
    Arena *arena = graph->model->arena;
    Tensor **copies;
    TRY(graph->outputs.count && other->outputs.count &&
        ALLOCATE(arena, copies, other->tensor_count));
    Tensor *joint = graph->outputs.items[roll(dice, graph->outputs.count)];
    for (size_t i = 0; i < other->tensor_count; i++)
        TRY(graph_add_tensor(graph, other->tensors[i], &copies[i]));
    for (size_t i = 0; i < other->inputs.count; i++) {
        Tensor **copy = &copies[other->inputs.items[i]->index];
        if (i == 0 || roll(dice, 2))
            *copy = joint;
        else
            TRY(APPEND(arena, graph->inputs.items, graph->inputs.count, *copy));
    }
    for (size_t i = 0; i < other->operator_count; i++) {
        Operator op = *other->operators[i];
        TRY(translate(arena, copies, &op.inputs) && translate(arena, copies, &op.outputs));
        TRY(translate(arena, copies, &op.intermediates));
        TRY(graph_insert_operator(graph, graph->operator_count, &op, NULL));
    }
    graph_replace_output(graph, joint, copies[other->outputs.items[0]->index]);
    return true;
}
