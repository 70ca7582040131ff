/* Replacing a call with copies of the operators that it would run, settled as they are added. */
#include <string.h>

#include "engine/settler.h"
#include "graph/edit.h"
#include "ops/descriptor.h"

enum {
    /* A longer loop stays a loop. Each step packs its own copy of the weights that it reads. */
    MAX_UNROLLED_OPERATORS = 100000,
    MAX_UNROLLED_BYTES = 512 << 20,
    MAX_INLINED = 2000000,
};

/* The copies of one graph within another. */
typedef struct {
    Settler *settler;
    Graph *graph;
    const Graph *callee;
    Arena *scratch;
    Tensor **copies; /* by the callee's tensor index */
    bool *shared;    /* likewise: one copy serves all turns of a loop */
    int turn;        /* of a loop, from 0; else -1 */
} Expansion;

static bool begin_expansion(Expansion *expansion, const Graph *callee) {
    expansion->callee = callee;
    TRY(ALLOCATE(expansion->scratch, expansion->copies, callee->tensor_count));
    return ALLOCATE(expansion->scratch, expansion->shared, callee->tensor_count);
}

bool count_copy(Settler *settler) {
    REQUIRE_SUPPORT(++settler->inlined <= MAX_INLINED,
                    "its calls expand to more than %d operators and tensors", MAX_INLINED);
    return true;
}

static bool copy_tensor(Expansion *expansion, const Tensor *source, Tensor **copy) {
    Tensor **known = &expansion->copies[source->index];
    if (!*known) {
        TRY(count_copy(expansion->settler) && graph_add_tensor(expansion->graph, source, known));
        expansion->shared[source->index] = !source->producer;
        if (source->producer) (*known)->data = NULL;
        if (source->producer && expansion->turn >= 0)
            TRY((*known)->name = arena_format(expansion->graph->model->arena, "%s/turn%d",
                                              source->name, expansion->turn));
    }
    *copy = *known;
    return true;
}

static bool copy_list(Expansion *expansion, TensorList source, TensorList *copy) {
    TRY(ALLOCATE(expansion->scratch, copy->items, source.count));
    copy->count = source.count;
    for (size_t i = 0; i < source.count; i++)
        if (source.items[i]) TRY(copy_tensor(expansion, source.items[i], &copy->items[i]));
    return true;
}

static bool all_shared(const Expansion *expansion, TensorList list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i] && !expansion->shared[list.items[i]->index]) return false;
    return true;
}

bool add_settled(Settler *settler, Graph *graph, const Operator *like) {
    Operator *op;
    return graph_insert_operator(graph, graph->operator_count, like, &op) &&
           settle_last(settler, graph, op, like->position);
}

static bool copy_operator(Expansion *expansion, const Operator *source) {
    if (source->outputs.count && all_shared(expansion, source->outputs)) return true;
    Operator copy = *source;
    TRY(count_copy(expansion->settler) && copy_list(expansion, source->inputs, &copy.inputs));
    TRY(copy_list(expansion, source->outputs, &copy.outputs));
    TRY(copy_list(expansion, source->intermediates, &copy.intermediates));
    TRY(add_settled(expansion->settler, expansion->graph, &copy));
    /* What is computed from the callee's constants alone, such as weights, is computed once. */
    for (size_t i = 0; i < source->outputs.count; i++)
        expansion->shared[source->outputs.items[i]->index] =
            tensor_is_fixed(copy.outputs.items[i]) && all_shared(expansion, source->inputs);
    return true;
}

static bool expand(Expansion *expansion, TensorList arguments, TensorList *results) {
    const Graph *callee = expansion->callee;
    TRY(require_arguments(expansion->settler, callee, arguments));
    for (size_t i = 0; i < callee->tensor_count; i++)
        if (!expansion->shared[i]) expansion->copies[i] = NULL;
    for (size_t i = 0; i < arguments.count; i++)
        expansion->copies[callee->inputs.items[i]->index] = arguments.items[i];
    for (size_t i = 0; i < callee->operator_count; i++)
        TRY(copy_operator(expansion, callee->operators[i]) || FAIL_IN("graph %zu", callee->index));
    return copy_list(expansion, callee->outputs, results);
}

/* Passes a tensor on to an output that needs a producer of its own. */
static bool add_identity(Settler *settler, Graph *graph, Tensor *source, Tensor *output) {
    if (source->producer && source->producer->code == OP_VAR_HANDLE) {
        Operator handle = *source->producer;
        handle.outputs = TENSORS(output);
        return add_settled(settler, graph, &handle);
    }
    Tensor like = {.name = output->name, .type = TARE_INT32}, *sizes;
    TRY(graph_derive_tensor(graph, &like, "shape", &sizes));
    Operator shape = {.code = OP_SHAPE,
                      .version = 1,
                      .inputs = TENSORS(source),
                      .outputs = TENSORS(sizes),
                      .options.output_type = TARE_INT32};
    Operator reshape = {.code = OP_RESHAPE,
                        .version = 1,
                        .inputs = TENSORS(source, sizes),
                        .outputs = TENSORS(output)};
    return add_settled(settler, graph, &shape) && add_settled(settler, graph, &reshape);
}

bool deliver(Settler *settler, Graph *graph, TensorList results, TensorList outputs,
             size_t first_new) {
    for (size_t i = 0; i < outputs.count; i++) {
        Tensor *result = results.items[i], *output = outputs.items[i];
        Operator *producer = result->producer;
        if (result->index < first_new || !producer) {
            TRY(add_identity(settler, graph, result, output));
            continue;
        }
        output->shape = result->shape;
        if (result->data) tensor_set_data(output, result->data);
        for (size_t slot = 0; slot < producer->outputs.count; slot++)
            if (producer->outputs.items[slot] == result)
                operator_set_output(producer, slot, output);
        TRY(graph_redirect_consumers(graph, result, output));
        for (size_t later = i + 1; later < results.count; later++)
            if (results.items[later] == result) results.items[later] = output;
    }
    return true;
}

bool inline_call(Settler *settler, Graph *graph, Operator *call, const Graph *callee,
                 TensorList arguments) {
    SCOPED_ARENA(scratch);
    Expansion expansion = {settler, graph, .scratch = &scratch, .turn = -1};
    size_t first_new = graph->tensor_count;
    TensorList results;
    TRY(require_like(callee, callee->outputs, call->outputs));
    graph_remove_operator(graph, call);
    TRY(begin_expansion(&expansion, callee) && expand(&expansion, arguments, &results));
    return deliver(settler, graph, results, call->outputs, first_new);
}

static void remove_operators_from(Graph *graph, size_t position) {
    while (graph->operator_count > position)
        graph_remove_operator(graph, graph->operators[graph->operator_count - 1]);
}

static size_t constant_bytes_read(const Graph *graph, size_t position) {
    size_t bytes = 0;
    for (; position < graph->operator_count; position++) {
        TensorList inputs = graph->operators[position]->inputs;
        for (size_t i = 0; i < inputs.count; i++)
            if (inputs.items[i] && inputs.items[i]->data) bytes += inputs.items[i]->data_size;
    }
    return bytes;
}

/* Adds turns for as long as the condition is a constant that holds. */
static bool add_turns(Expansion *condition, Expansion *body, TensorList *state, bool *ended) {
    Graph *graph = body->graph;
    size_t turn_size = 1 + condition->callee->operator_count + body->callee->operator_count;
    size_t first = graph->operator_count, computed = body->settler->computed, bytes = 0;
    size_t most = body->settler->options.most_unrolled;
    if (!most || most > MAX_UNROLLED_OPERATORS) most = MAX_UNROLLED_OPERATORS;
    for (size_t work = 0; work <= most; work += turn_size) {
        if (graph->operator_count - first > most) break;
        if (bytes + body->settler->computed - computed > MAX_UNROLLED_BYTES) break;
        size_t position = graph->operator_count;
        TensorList verdict;
        bool holds;
        TRY(expand(condition, *state, &verdict));
        if (!tensor_is_fixed(verdict.items[0])) break;
        TRY(read_condition(verdict.items[0], &holds));
        *ended = !holds;
        if (*ended) break;
        TRY(expand(body, *state, state));
        bytes += constant_bytes_read(graph, position);
        condition->turn = ++body->turn;
    }
    return true;
}

bool unroll_loop(Settler *settler, Graph *graph, Operator *loop, bool *unrolled) {
    SCOPED_ARENA(scratch);
    Expansion condition = {settler, graph, .scratch = &scratch}, body = condition;
    TRY(begin_expansion(&condition, graph->model->graphs[loop->options.subgraphs[0]]));
    TRY(begin_expansion(&body, graph->model->graphs[loop->options.subgraphs[1]]));
    size_t first_new = graph->tensor_count;
    TensorList state = loop->inputs;
    graph_remove_operator(graph, loop);
    TRY(add_turns(&condition, &body, &state, unrolled));
    if (*unrolled) return deliver(settler, graph, state, loop->outputs, first_new);
    remove_operators_from(graph, loop->position);
    graph->tensor_count = first_new;
    return graph_insert_operator(graph, loop->position, loop, NULL);
}
