#include "quantize/variables.h"

#include <string.h>

#include "graph/edit.h"
#include "quantize/attempt.h"
#include "quantize/lower/convert.h"

/* A variable that a CALL_ONCE gives a constant, in a model that has not been checked yet. */
typedef struct {
    Graph *initializer;
    Operator *handle, *assignment;
    const Tensor *initial;
    size_t reads, writes; /* outside the initializer */
    bool is_plain;        /* it is only read and written, and never passed to another graph */
    bool is_in_main_alone;
} Variable;

static bool same_text(const char *a, const char *b) {
    return !strcmp(a ? a : "", b ? b : "");
}

static bool is_handle_of(const Operator *op, const Variable *variable) {
    const Options *own = &variable->handle->options;
    return op && op->code == OP_VAR_HANDLE && op->outputs.count == 1 &&
           same_text(op->options.name, own->name) &&
           same_text(op->options.container, own->container);
}

static bool is_read(const Operator *op) {
    return op->code == OP_READ_VARIABLE && op->inputs.count == 1 && op->outputs.count == 1 &&
           op->inputs.items[0] && op->outputs.items[0]->type == TARE_FLOAT32;
}

static bool is_write(const Operator *op) {
    return op->code == OP_ASSIGN_VARIABLE && op->inputs.count == 2 && !op->outputs.count &&
           !tensor_list_has(op->inputs, NULL) && op->inputs.items[1]->type == TARE_FLOAT32;
}

static void count_uses(const Graph *graph, const Tensor *handle, Variable *variable) {
    variable->is_plain &= !tensor_list_has(graph->outputs, handle);
    for (size_t i = 0; i < handle->consumer_count; i++) {
        const Operator *op = handle->consumers[i];
        if (op == variable->assignment) continue;
        variable->reads += is_read(op);
        variable->writes += is_write(op);
        variable->is_plain &= is_read(op) || (is_write(op) && !op->inputs.items[1]->data);
        variable->is_in_main_alone &= graph->index == 0;
    }
}

static bool describe(Graph *initializer, Operator *op, Variable *variable) {
    if (!is_write(op) || !op->inputs.items[1]->data || op->inputs.items[1]->sparsity) return false;
    *variable = (Variable){initializer,      op->inputs.items[0]->producer, op, op->inputs.items[1],
                           .is_plain = true, .is_in_main_alone = true};
    if (!variable->handle || !is_handle_of(variable->handle, variable)) return false;
    for (size_t g = 0; g < initializer->model->graph_count; g++) {
        const Graph *graph = initializer->model->graphs[g];
        for (size_t i = 0; i < graph->operator_count; i++)
            if (is_handle_of(graph->operators[i], variable))
                count_uses(graph, graph->operators[i]->outputs.items[0], variable);
    }
    return variable->is_plain;
}

static bool add_copy(Graph *graph, size_t position, Tensor *source, const Shape *shape,
                     Tensor *copy) {
    Tensor *sizes;
    TRY(graph_add_constant(graph, copy, "shape", TARE_INT32, (Shape){1, {shape->rank}}, shape->dims,
                           &sizes));
    Operator op = {.code = OP_RESHAPE, .inputs = TENSORS(source, sizes), .outputs = TENSORS(copy)};
    return graph_insert_operator(graph, position, &op, NULL);
}

/* Reads become copies of `*value`, which follows the writes. */
static bool bypass(Graph *graph, const Variable *variable, Tensor **value) {
    for (size_t i = 0; i < graph->operator_count;) {
        Operator *op = graph->operators[i];
        bool is_use =
            (is_read(op) || is_write(op)) && is_handle_of(op->inputs.items[0]->producer, variable);
        if (!is_use) {
            i++;
            continue;
        }
        if (is_write(op)) *value = op->inputs.items[1];
        if (!*value) TRY(graph_add_tensor(graph, variable->initial, value));
        graph_remove_operator(graph, op);
        if (is_read(op))
            TRY(add_copy(graph, i, *value, &variable->initial->shape, op->outputs.items[0]));
    }
    for (size_t i = graph->operator_count; i-- > 0;)
        if (is_handle_of(graph->operators[i], variable))
            graph_remove_operator(graph, graph->operators[i]);
    return true;
}

/* Sets `*removed` if it has taken the variable out of the graphs. */
typedef bool VariableVisitor(void *context, const Variable *variable, bool *removed);

static bool visit_initializer(Graph *initializer, VariableVisitor *visit, void *context) {
    SCOPED_ARENA(scratch);
    Operator **operators;
    size_t count = initializer->operator_count;
    TRY(DUPLICATE(&scratch, operators, initializer->operators, count));
    for (size_t i = 0; i < count; i++) {
        Variable variable;
        bool removed = false;
        if (!describe(initializer, operators[i], &variable)) continue;
        TRY(visit(context, &variable, &removed));
        if (removed) TRY(bypass(initializer, &variable, &(Tensor *){NULL}));
    }
    return true;
}

static bool visit_variables(Model *model, VariableVisitor *visit, void *context) {
    for (size_t g = 0; g < model->graph_count; g++) {
        Graph *graph = model->graphs[g];
        for (size_t i = graph->operator_count; i-- > 0;) {
            Operator *op = graph->operators[i];
            size_t callee = (size_t)op->options.subgraphs[0];
            if (op->code != OP_CALL_ONCE || !callee || callee == g || callee >= model->graph_count)
                continue;
            TRY(visit_initializer(model->graphs[callee], visit, context));
            if (!model->graphs[callee]->operator_count) graph_remove_operator(graph, op);
            break;
        }
    }
    return true;
}

static bool fold(void *context, const Variable *variable, bool *removed) {
    const Model *model = context;
    *removed = !variable->writes;
    for (size_t g = 0; *removed && g < model->graph_count; g++)
        if (model->graphs[g] != variable->initializer)
            TRY(bypass(model->graphs[g], variable, &(Tensor *){NULL}));
    return true;
}

bool fold_fixed_variables(Model *model) {
    return visit_variables(model, fold, model);
}

static bool is_all_zeros(const Tensor *constant) {
    for (size_t i = 0; i < tensor_elements(constant); i++)
        if (((const float *)constant->data)[i] != 0) return false;
    return true;
}

static bool lift(void *context, const Variable *variable, bool *removed) {
    LiftedVariables *lifted = context;
    Graph *graph = variable->initializer->model->graphs[0];
    Arena *arena = graph->model->arena;
    *removed = variable->is_in_main_alone && variable->reads && is_all_zeros(variable->initial);
    if (!*removed) return true;
    const Options *handle = &variable->handle->options;
    Tensor like = {.type = TARE_FLOAT32, .shape = variable->initial->shape}, *input, *output;
    TRY(like.name =
            arena_format(arena, "variable%zu/%s", lifted->count, handle->name ? handle->name : ""));
    TRY(graph_add_tensor(graph, &like, &input) &&
        graph_derive_tensor(graph, input, "next", &output));
    Tensor *value = input;
    TRY(bypass(graph, variable, &value) &&
        add_copy(graph, graph->operator_count, value, &like.shape, output));
    TRY(APPEND(arena, graph->inputs.items, graph->inputs.count, input));
    TRY(APPEND(arena, graph->outputs.items, graph->outputs.count, output));
    LiftedVariable record = {*handle, {input->name, output->name}};
    return APPEND(arena, lifted->items, lifted->count, record);
}

bool lift_variables(Model *model, TareRecipe *recipe, LiftedVariables *lifted) {
    *lifted = (LiftedVariables){0};
    /* State is followed through one graph, by outputs that stay whole. */
    if (model->signature_count > 1 || recipe->splits_outputs ||
        (model->signature_count && model->signatures[0].graph->index))
        return true;
    TRY(visit_variables(model, lift, lifted));
    StatePair *pairs;
    TRY(ALLOCATE(model->arena, pairs, recipe->state_count + lifted->count));
    for (size_t i = 0; i < recipe->state_count + lifted->count; i++)
        pairs[i] = i < recipe->state_count ? recipe->states[i]
                                           : lifted->items[i - recipe->state_count].ports;
    recipe->states = pairs;
    recipe->state_count += lifted->count;
    return true;
}

static bool add_handle(Graph *graph, const LiftedVariable *variable, Tensor **handle) {
    TRY(graph_add_tensor(graph, &(Tensor){.name = variable->ports.input, .type = TARE_RESOURCE},
                         handle));
    Operator op = {.code = OP_VAR_HANDLE, .outputs = TENSORS(*handle), .options = variable->handle};
    return graph_insert_operator(graph, 0, &op, NULL);
}

static bool add_write(Graph *graph, Tensor *handle, Tensor *value) {
    Operator op = {.code = OP_ASSIGN_VARIABLE, .inputs = TENSORS(handle, value)};
    return graph_insert_operator(graph, graph->operator_count, &op, NULL);
}

static bool add_initial_value(Graph *initializer, const LiftedVariable *variable,
                              const Tensor *state) {
    Tensor *handle, *zeros;
    void *codes = arena_allocate(initializer->model->arena, tensor_bytes(state), 1);
    TRY(codes && graph_derive_tensor(initializer, state, "initial", &zeros));
    if (type_bits(state->type) == 8)
        memset(codes, tensor_affine(state).zero_point, tensor_bytes(state));
    tensor_set_data(zeros, codes);
    return add_handle(initializer, variable, &handle) && add_write(initializer, handle, zeros);
}

static bool only_converts(const Operator *op) {
    return op && (op->code == OP_QUANTIZE || op->code == OP_DEQUANTIZE ||
                  (op->code == OP_RESHAPE &&
                   shape_equal(&op->inputs.items[0]->shape, &op->outputs.items[0]->shape)));
}

static bool restore(Graph *graph, Graph *initializer, const LiftedVariable *variable) {
    Tensor *state = graph->inputs.items[--graph->inputs.count], *handle;
    Tensor *value = graph->outputs.items[--graph->outputs.count];
    while (only_converts(value->producer))
        value = value->producer->inputs.items[0];
    Operator *reader = graph_sole_consumer(graph, state);
    if (reader && reader->code == OP_QUANTIZE && value != state) {
        state = reader->outputs.items[0];
        graph_remove_operator(graph, reader);
    }
    Draft draft = {graph};
    TRY(add_handle(graph, variable, &handle) && draft_cover_tensors(&draft));
    Operator read = {
        .code = OP_READ_VARIABLE, .inputs = TENSORS(handle), .outputs = TENSORS(state)};
    TRY(graph_insert_operator(graph, 1, &read, NULL));
    TRY(convert_tensor(&draft, graph->operator_count, value, encoding_of(state), &value));
    return add_write(graph, handle, value) && add_initial_value(initializer, variable, state);
}

bool restore_variables(Model *model, const LiftedVariables *lifted) {
    Graph *graph = model->graphs[0], *initializer;
    if (!lifted->count) return true;
    TRY(model_add_graph(model, "initial state", &initializer));
    for (size_t i = lifted->count; i-- > 0;)
        TRY(restore(graph, initializer, &lifted->items[i]));
    Operator once = {.code = OP_CALL_ONCE, .options.subgraphs = {(int32_t)initializer->index}};
    return graph_insert_operator(graph, 0, &once, NULL) && finish_model(model);
}
