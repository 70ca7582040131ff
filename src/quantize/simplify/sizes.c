/* Finds which elements of shape arithmetic follow a dynamic dimension. A tensor's marks are laid
 * out and typed as its values are, not 0 for each that varies, so the operators that pick and join
 * values can do the same to marks. */
#include <string.h>

#include "engine/settle.h"
#include "graph/edit.h"
#include "graph/values.h"
#include "ops/descriptor.h"
#include "ops/layout/dimensions.h"
#include "quantize/simplify/passes.h"

typedef struct {
    Graph *graph;
    Arena *arena;
    void **marks; /* by tensor index; NULL where any element may vary */
    bool folded;
} Marking;

static bool follows_sizes(const Tensor *tensor) {
    return tensor && tensor->data && tensor->producer;
}

static void *blank_marks(Marking *marking, const Tensor *tensor) {
    return arena_allocate(marking->arena, tensor_bytes(tensor) + KERNEL_OVERREAD, 1);
}

/* How many of the first inputs an operator passes on element by element. */
static size_t carried_inputs(const Operator *op) {
    TareType type = op->outputs.items[0]->type;
    if (type != TARE_INT32 && type != TARE_INT64) return 0;
    switch (op->code) {
    case OP_PACK:
    case OP_CONCATENATION: return op->inputs.count;
    case OP_CAST:
    case OP_EXPAND_DIMS:
    case OP_GATHER:
    case OP_RESHAPE:
    case OP_SLICE:
    case OP_SPLIT_V:
    case OP_SQUEEZE:
    case OP_STRIDED_SLICE:
    case OP_UNPACK: return 1;
    default: return 0;
    }
}

static bool mark_shape(Marking *marking, const Operator *op) {
    const Tensor *measured = op->inputs.items[0], *sizes = op->outputs.items[0];
    void *marks = marking->marks[sizes->index] = blank_marks(marking, sizes);
    TRY(marks);
    for (int axis = 0; axis < measured->shape.rank; axis++)
        set_integer_at(sizes->type, marks, (size_t)axis, measured->dynamic_axes >> axis & 1);
    return true;
}

/* A copy of the input that holds its marks in place of its values. */
static bool marked_input(Marking *marking, const Tensor *input, Tensor **marked) {
    void *marks = follows_sizes(input) ? marking->marks[input->index] : NULL;
    if (!marks) {
        TRY(marks = blank_marks(marking, input));
        memset(marks, follows_sizes(input), tensor_bytes(input));
    }
    TRY(DUPLICATE(marking->arena, *marked, input, 1));
    tensor_set_data(*marked, marks);
    return true;
}

static bool carry_marks(Marking *marking, const Operator *op) {
    Operator marked = *op;
    TRY(DUPLICATE(marking->arena, marked.inputs.items, op->inputs.items, op->inputs.count));
    TRY(ALLOCATE(marking->arena, marked.outputs.items, op->outputs.count));
    for (size_t slot = 0; slot < carried_inputs(op); slot++)
        TRY(marked_input(marking, op->inputs.items[slot], &marked.inputs.items[slot]));
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        TRY(DUPLICATE(marking->arena, marked.outputs.items[slot], op->outputs.items[slot], 1));
    TRY(operator_evaluate(marking->arena, &marked));
    for (size_t slot = 0; slot < op->outputs.count; slot++)
        marking->marks[op->outputs.items[slot]->index] = (void *)marked.outputs.items[slot]->data;
    return true;
}

static bool mark_outputs(Marking *marking, const Operator *op) {
    if (op->code == OP_SHAPE) return mark_shape(marking, op);
    if (op_descriptor(op)->traits & TRAIT_READS_SHAPES) return true;
    bool varies = false;
    for (size_t slot = 0; slot < op->inputs.count; slot++) {
        const Tensor *input = op->inputs.items[slot];
        if (!follows_sizes(input)) continue;
        /* Where a dynamic length moves the elements about, their marks say nothing. */
        if (slot >= carried_inputs(op) || !type_is_integer(input->type) || input->dynamic_axes)
            return true;
        varies = true;
    }
    if (varies) return carry_marks(marking, op);
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        const Tensor *output = op->outputs.items[slot];
        TRY(marking->marks[output->index] = blank_marks(marking, output));
    }
    return true;
}

/* A bit for each of the first elements that varies, and the top one for all that follow. */
static uint32_t varying_elements(const Marking *marking, const Tensor *tensor) {
    const void *marks = marking->marks[tensor->index];
    if (!marks) return UINT32_MAX;
    uint32_t varying = 0;
    for (size_t i = 0; i < tensor_elements(tensor); i++)
        if (integer_at(tensor->type, marks, i)) varying |= 1u << (i < 31 ? i : 31);
    return varying;
}

static bool fold_fixed_outputs(Marking *marking, const Operator *op) {
    for (size_t slot = 0; slot < op->outputs.count; slot++) {
        Tensor *output = op->outputs.items[slot], *constant;
        if (!output->consumer_count || varying_elements(marking, output)) continue;
        TRY(graph_add_tensor(marking->graph, output, &constant));
        TRY(graph_redirect_consumers(marking->graph, output, constant));
        marking->folded = true;
    }
    return true;
}

static bool fold_reshape(Marking *marking, Operator *op) {
    const Tensor *sizes = operator_input(op, 1), *output = op->outputs.items[0];
    if (!follows_sizes(sizes) || sizes->shape.rank != 1 || sizes->type != TARE_INT32) return true;
    Shape shape = output->shape;
    uint32_t open = varying_elements(marking, sizes);
    for (int axis = 0; axis < shape.rank; axis++)
        if (((const int32_t *)sizes->data)[axis] == -1) open |= 1u << axis;
    /* The file may know that some of those sizes come out the same every time. */
    if (output->dynamic_axes) open &= output->dynamic_axes;
    open &= (1u << shape.rank) - 1;
    if (__builtin_popcount(open) != 1 || !shape_elements(&shape)) return true;
    shape.dims[__builtin_ctz(open)] = -1;
    Tensor *constant;
    TRY(graph_add_constant(marking->graph, output, "shape", TARE_INT32, sizes->shape, shape.dims,
                           &constant));
    op->options.dims = (IntList){constant->data, (size_t)shape.rank};
    return graph_set_operator_input(marking->graph, op, 1, constant);
}

bool fold_sizes(Graph *graph, bool *folded) {
    SCOPED_ARENA(scratch);
    Marking marking = {.graph = graph, .arena = &scratch};
    TRY(ALLOCATE(&scratch, marking.marks, graph->tensor_count));
    for (size_t i = 0; i < graph->operator_count; i++) {
        Operator *op = graph->operators[i];
        if (op->code == OP_RESHAPE) TRY(fold_reshape(&marking, op));
        if (!op->outputs.count || !follows_sizes(op->outputs.items[0])) continue;
        TRY(mark_outputs(&marking, op) && fold_fixed_outputs(&marking, op));
    }
    for (size_t i = 0; i < graph->tensor_count; i++) {
        Tensor *tensor = graph->tensors[i];
        if (!follows_sizes(tensor)) continue;
        tensor->data = NULL;
        tensor->data_size = 0;
    }
    *folded |= marking.folded;
    return true;
}
