#include "check/micro_arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "check/checker.h"
#include "tflite/flexbuffer.h"
#include "tflite/tflite.h"

/* Sizes in the runtime on a 64-bit host, rounded up. A 32-bit device needs less. */
enum {
    ALIGNMENT = 16,
    INTERPRETER_SIZE = 1024,
    GRAPH_SIZE = 64,
    TENSOR_SIZE = 24,
    PORT_SIZE = 160,
    OPERATOR_SIZE = 208,
    LARGE_OPERATOR_SIZE = 1024,
    PLANNED_TENSOR_SIZE = 80, /* these two only while it prepares the model */
    PREPARED_OPERAND_SIZE = 160,
    SOFTMAX_TABLE_SIZE = 513 * 2,
};

/* Planning takes time in the square of the first. Graphs that call others may be walked often. */
enum { MAX_BUFFERS = 50000, MAX_STEPS = 1 << 22 };

typedef struct {
    size_t size, offset;
    size_t first, last; /* steps, counted from 1; 0 for a buffer that is never used */
    size_t rank;        /* of buffers of one size, the runtime places the highest first */
    bool is_fixed;      /* by the model's own plan */
} Buffer;

typedef struct {
    Arena *arena;
    const Model *model;
    Buffer **tensors; /* for each graph */
    Buffer *buffers;
    size_t buffer_count;
    size_t step;
} Planner;

static void touch(Planner *planner, const Graph *graph, TensorList list) {
    for (size_t i = 0; i < list.count; i++) {
        if (!list.items[i]) continue;
        Buffer *buffer = &planner->tensors[graph->index][list.items[i]->index];
        if (!buffer->first) buffer->first = planner->step;
        buffer->last = planner->step;
    }
}

static bool add_buffer(Planner *planner, Buffer buffer) {
    if (!buffer.size) return true;
    REQUIRE_SUPPORT(planner->buffer_count < MAX_BUFFERS && buffer.size <= INT32_MAX,
                    "the model has too many or too large tensors for TFLite Micro");
    buffer.size = round_up(buffer.size, ALIGNMENT);
    return APPEND(planner->arena, planner->buffers, planner->buffer_count, buffer);
}

static bool add_scratch(Planner *planner, size_t count, size_t size) {
    size_t rank = (SIZE_MAX >> 1) + planner->buffer_count;
    return add_buffer(planner, (Buffer){count * size, 0, planner->step, planner->step, rank});
}

static bool add_detection_scratch(Planner *planner, const Operator *op) {
    double stated = 0;
    TRY(flexbuffer_number(op->options.custom, "max_detections", &stated) || fail_in_operator(op));
    size_t most = stated > 0 && stated < UINT16_MAX ? (size_t)stated : 0;
    size_t boxes = (size_t)dimension(operand(op, 0), 1),
           classes = (size_t)dimension(operand(op, 1), 2);
    size_t words[] = {
        1, 4, classes, 1, 1, most, most, 1, most, MAX(classes, most), MIN(boxes, most)};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        TRY(add_scratch(planner, boxes * words[i], i ? sizeof(int32_t) : 1));
    return true;
}

static bool add_operator_scratch(Planner *planner, const Operator *op) {
    size_t elements = tensor_elements(result(op)), rank = (size_t)operand(op, 0)->shape.rank;
    bool is_code = type_is_code(data_type(op)), is_int16 = data_type(op) == TARE_INT16;
    if (operand(op, 1)->type == TARE_INT4)
        TRY(add_scratch(planner, tensor_elements(operand(op, 1)), 1));
    switch (op->code) {
    case OP_MEAN:
    case OP_SUM: TRY(add_scratch(planner, is_code * elements, sizeof(int32_t))); /* fall through */
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN:
    case OP_REDUCE_ALL:
    case OP_MIRROR_PAD:
        TRY(add_scratch(planner, rank, sizeof(int32_t)));
        return add_scratch(planner, rank, sizeof(int32_t));
    case OP_TRANSPOSE_CONV:
        return add_scratch(planner, is_code * elements,
                           is_int16 ? sizeof(int64_t) : sizeof(int32_t));
    case OP_ADD_N: return add_scratch(planner, op->inputs.count, sizeof(void *));
    case OP_SVDF:
        return add_scratch(planner,
                           (size_t)dimension(operand(op, 0), 0) *
                               (size_t)dimension(operand(op, 1), 0),
                           sizeof(int32_t)) &&
               add_scratch(planner, is_code * elements, sizeof(int32_t));
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
        for (int gate = 0; gate < 4; gate++)
            TRY(add_scratch(planner, tensor_bytes(operand(op, 19)), 1)); /* the cell state */
        return true;
    default:
        return strcmp(operator_name(op), "TFLite_Detection_PostProcess") != 0 ||
               add_detection_scratch(planner, op);
    }
}

static bool mark_lifetimes(Planner *planner, const Graph *graph) {
    REQUIRE_SUPPORT(++planner->step < MAX_STEPS, "the model's subgraphs call each other too often");
    touch(planner, graph, graph->inputs);
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        planner->step++;
        touch(planner, graph, op->outputs);
        for (size_t k = 0; k < operator_subgraph_count(op); k++)
            TRY(mark_lifetimes(planner, planner->model->graphs[op->options.subgraphs[k]]));
        touch(planner, graph, op->inputs);
        touch(planner, graph, op->outputs);
        TRY(add_operator_scratch(planner, op));
    }
    touch(planner, graph, graph->outputs);
    return true;
}

static int larger_first(const void *left, const void *right) {
    const Buffer *a = left, *b = right;
    if (a->is_fixed != b->is_fixed) return a->is_fixed ? -1 : 1;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return (a->rank < b->rank) - (a->rank > b->rank);
}

/* Each buffer takes the lowest gap among those that are alive with it. Returns the peak. */
static size_t place(Buffer *buffers, size_t count) {
    size_t peak = 0;
    if (count) qsort(buffers, count, sizeof *buffers, larger_first);
    for (size_t placed = 0; placed < count; placed++) { /* those before it are in order of offset */
        Buffer next = buffers[placed];
        for (const Buffer *other = buffers; !next.is_fixed && other < buffers + placed; other++) {
            if (other->last < next.first || other->first > next.last) continue;
            if (other->offset >= next.offset + next.size) break;
            next.offset = MAX(next.offset, other->offset + other->size);
        }
        size_t at = placed;
        for (; at > 0 && buffers[at - 1].offset > next.offset; at--)
            buffers[at] = buffers[at - 1];
        buffers[at] = next;
        peak = MAX(peak, next.offset + next.size);
    }
    return peak;
}

static bool plan_activations(Planner *planner, size_t *peak) {
    const Model *model = planner->model;
    TRY(ALLOCATE(planner->arena, planner->tensors, model->graph_count));
    for (size_t g = 0; g < model->graph_count; g++)
        TRY(ALLOCATE(planner->arena, planner->tensors[g], model->graphs[g]->tensor_count));
    TRY(mark_lifetimes(planner, model->graphs[0]));
    for (size_t g = 0, rank = 0; g < model->graph_count; g++) {
        for (size_t i = 0; i < model->graphs[g]->tensor_count; i++) {
            const Tensor *tensor = model->graphs[g]->tensors[i];
            Buffer buffer = planner->tensors[g][i];
            buffer.size = tensor->type == TARE_RESOURCE ? sizeof(int32_t) : tensor_bytes(tensor);
            buffer.rank = rank++;
            if (tensor->data || tensor->is_variable) continue;
            int32_t offset = tflite_planned_offset(model, buffer.rank);
            buffer.is_fixed = offset >= 0;
            buffer.offset = (size_t)MAX(offset, 0);
            TRY(add_buffer(planner, buffer));
        }
    }
    *peak = place(planner->buffers, planner->buffer_count);
    return true;
}

/* What a kernel keeps for the life of the interpreter, beyond OPERATOR_SIZE. */
static size_t kept_by(const Operator *op) {
    const FilterRule *filter = filter_of(op);
    if (filter) {
        const Tensor *weights = operand(op, filter->weights_slot);
        if (op->code == OP_FULLY_CONNECTED && weights->quantization.count <= 1) return 0;
        return 2 * round_up((size_t)dimension(weights, filter->channel_axis) * sizeof(int32_t),
                            ALIGNMENT);
    }
    switch (op->code) {
    case OP_SOFTMAX: return data_type(op) == TARE_INT16 ? 2 * (SOFTMAX_TABLE_SIZE + ALIGNMENT) : 0;
    case OP_BATCH_MATMUL: /* transposed copies */
        return OPERATOR_SIZE + op->options.adjoint_left * tensor_bytes(operand(op, 0)) +
               !op->options.adjoint_right * tensor_bytes(operand(op, 1));
    case OP_ASSIGN_VARIABLE: return tensor_bytes(operand(op, 1));
    case OP_ELU:
    case OP_UNIDIRECTIONAL_SEQUENCE_LSTM:
    case OP_CUSTOM: return LARGE_OPERATOR_SIZE;
    default: return 0;
    }
}

static size_t preparation_size(const Operator *op) {
    size_t size = (op->inputs.count + op->outputs.count) * PREPARED_OPERAND_SIZE;
    for (size_t i = 0; i < op->inputs.count; i++)
        size += operand(op, i)->quantization.count * sizeof(int32_t);
    return size;
}

bool estimate_micro_arena(const Model *model, MicroArena *arena) {
    SCOPED_ARENA(scratch);
    Planner planner = {&scratch, model};
    TRY(plan_activations(&planner, &arena->activations));
    const Graph *entry = model->graphs[0];
    size_t kept = INTERPRETER_SIZE + (entry->inputs.count + entry->outputs.count) * PORT_SIZE;
    size_t planning = planner.buffer_count * PLANNED_TENSOR_SIZE / 2, preparing = 0;
    for (size_t g = 0; g < model->graph_count; g++) {
        const Graph *graph = model->graphs[g];
        kept += GRAPH_SIZE + graph->tensor_count * TENSOR_SIZE;
        planning += graph->tensor_count * PLANNED_TENSOR_SIZE / 2;
        for (size_t i = 0; i < graph->tensor_count; i++)
            if (graph->tensors[i]->is_variable) kept += tensor_bytes(graph->tensors[i]) + ALIGNMENT;
        for (size_t i = 0; i < graph->operator_count; i++) {
            size_t needed = preparation_size(graph->operators[i]);
            kept += OPERATOR_SIZE + kept_by(graph->operators[i]);
            preparing = MAX(preparing, needed);
        }
    }
    arena->total = round_up(kept + MAX(arena->activations, planning + preparing), ALIGNMENT);
    return true;
}
