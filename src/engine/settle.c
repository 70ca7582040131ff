#include "engine/settle.h"

#include <string.h>

#include "engine/settler.h"
#include "engine/stage.h"
#include "graph/edit.h"
#include "graph/rebuild.h"
#include "graph/values.h"
#include "ops/descriptor.h"
#include "ops/operands.h"

enum { MAX_CALL_DEPTH = 32 };

/* What computing constants may take: a base, and so much for each byte that the model stores. */
static const double BASE_BYTES = 4e9, BYTES_PER_BYTE = 32, BASE_WORK = 3e10, WORK_PER_BYTE = 1000;

typedef struct {
    Arena *arena;
    GraphState *states;
    const char *unknown; /* " NAME," for each operator without a descriptor */
} Survey;

static bool note_unknown(Survey *survey, const Operator *op) {
    if (strlen(survey->unknown) >= MESSAGE_SIZE) return true;
    const char *entry = arena_format(survey->arena, " %s,", operator_name(op));
    TRY(entry);
    if (strstr(survey->unknown, entry)) return true;
    return (survey->unknown = arena_format(survey->arena, "%s%s", survey->unknown, entry));
}

static bool survey_graph(Survey *survey, const Graph *graph, int depth) {
    if (survey->states[graph->index] == GRAPH_SETTLED) return true;
    REQUIRE(survey->states[graph->index] == GRAPH_UNSEEN, "graph %zu calls itself", graph->index);
    REQUIRE_SUPPORT(depth <= MAX_CALL_DEPTH, "calls are nested more than %d deep", MAX_CALL_DEPTH);
    survey->states[graph->index] = GRAPH_ENTERED;
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        if (!op_descriptor(op)) TRY(note_unknown(survey, op));
        for (size_t k = 0; k < operator_subgraph_count(op); k++) {
            size_t callee = (size_t)op->options.subgraphs[k];
            REQUIRE(callee < graph->model->graph_count, "%s calls the missing graph %d",
                    operator_name(op), op->options.subgraphs[k]);
            TRY(survey_graph(survey, graph->model->graphs[callee], depth + 1));
        }
    }
    survey->states[graph->index] = GRAPH_SETTLED;
    return true;
}

/* Refuses recursion and unknown operators, here and in all that the graph calls. */
static bool require_runnable(const Graph *graph) {
    SCOPED_ARENA(scratch);
    Survey survey = {.arena = &scratch, .unknown = ""};
    TRY(ALLOCATE(&scratch, survey.states, graph->model->graph_count));
    TRY(survey_graph(&survey, graph, 0));
    REQUIRE_SUPPORT(!*survey.unknown, "tare cannot run these operators:%.*s",
                    (int)strlen(survey.unknown) - 1, survey.unknown);
    return true;
}

/* LiteRT too refuses these, but for the shape of a RESHAPE, which its options may give instead. */
static bool require_sources(const Graph *graph, const Operator *op) {
    for (size_t i = 0; i < op->inputs.count && (i == 0 || op->code != OP_RESHAPE); i++) {
        const Tensor *input = op->inputs.items[i];
        REQUIRE(!input || input->producer || input->data || input->is_variable ||
                    !tensor_bytes(input) || tensor_list_has(graph->inputs, input),
                "it reads \"%.120s\", which nothing writes and is no input, constant or variable",
                input->name);
    }
    return true;
}

static bool has_known_result(const Operator *op) {
    unsigned traits = op_descriptor(op)->traits;
    if (traits & TRAIT_READS_SHAPES) return true;
    if (traits & TRAIT_STATEFUL) return false;
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i] && !op->inputs.items[i]->data) return false;
    return true;
}

static bool follows_dynamic_size(const Operator *op) {
    if (op_descriptor(op)->traits & TRAIT_READS_SHAPES)
        return op->code != OP_RANK && op->inputs.items[0]->dynamic_axes;
    for (size_t i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i] && op->inputs.items[i]->producer) return true;
    return false;
}

static bool afford(Settler *settler, const Operator *op) {
    for (size_t i = 0; i < op->outputs.count; i++)
        settler->computed += tensor_bytes(op->outputs.items[i]);
    settler->work += op_work(op);
    REQUIRE_SUPPORT((double)settler->computed <= BASE_BYTES + BYTES_PER_BYTE * settler->stored &&
                        settler->work <= BASE_WORK + WORK_PER_BYTE * settler->stored,
                    "the constants that the model computes take %.2g bytes and %.2g operations, "
                    "which is past the limit for a model of its size",
                    (double)settler->computed, settler->work);
    return true;
}

bool operator_evaluate(Arena *arena, const Operator *op) {
    SCOPED_ARENA(scratch);
    const Backend *backend;
    TRY(backend_choose(&backend));
    Stage stage = {.op = op, .arena = &scratch};
    TRY(stage_prepare(&stage, backend, false));
    void **outputs;
    TRY(ALLOCATE(&scratch, outputs, op->outputs.count));
    for (size_t i = 0; i < op->outputs.count; i++)
        TRY(outputs[i] =
                arena_allocate(arena, tensor_bytes(op->outputs.items[i]) + KERNEL_OVERREAD, 1));
    Call call = {.inputs = stage.constants, .outputs = outputs, .end_part = stage.step.parts};
    TRY(call.scratch = arena_allocate(&scratch, stage.step.scratch_size + KERNEL_OVERREAD, 1));
    TRY(!stage.step.parts || stage.step.run(stage.step.parameters, &call) || fail_in_operator(op));
    for (size_t i = 0; i < op->outputs.count; i++)
        tensor_set_data(op->outputs.items[i], outputs[i]);
    return true;
}

bool require_like(const Graph *callee, TensorList results, TensorList counterparts) {
    REQUIRE(results.count == counterparts.count, "graph %zu has %zu tensors where %zu are needed",
            callee->index, results.count, counterparts.count);
    for (size_t i = 0; i < results.count; i++)
        TRY(require_type(results.items[i], counterparts.items[i]->type));
    return true;
}

static bool require_same_shapes(TensorList a, TensorList b) {
    for (size_t i = 0; i < a.count; i++)
        REQUIRE_SUPPORT(shape_equal(&a.items[i]->shape, &b.items[i]->shape),
                        "the shape of \"%.120s\" changes from %s to %s while the model runs; "
                        "export it with fixed sizes and loop counts",
                        a.items[i]->name, shape_text(&a.items[i]->shape).text,
                        shape_text(&b.items[i]->shape).text);
    return true;
}

bool require_arguments(const Settler *settler, const Graph *callee, TensorList arguments) {
    TRY(require_like(callee, callee->inputs, arguments));
    for (size_t i = 0; i < arguments.count; i++)
        REQUIRE(!callee->inputs.items[i]->data, "input %zu of graph %zu is a constant", i,
                callee->index);
    return settler->states[callee->index] != GRAPH_SETTLED ||
           require_same_shapes(callee->inputs, arguments);
}

static bool require_condition(const Tensor *condition) {
    REQUIRE(condition->type == TARE_BOOL && tensor_elements(condition) == 1 && !condition->sparsity,
            "the condition \"%.120s\" must be one bool", condition->name);
    return true;
}

bool read_condition(const Tensor *condition, bool *holds) {
    TRY(require_condition(condition));
    *holds = integer_at(TARE_BOOL, condition->data, 0);
    return true;
}

static bool settle_graph(Settler *settler, Graph *graph) {
    TRY(graph_rebuild(graph, settle_last, settler));
    settler->states[graph->index] = GRAPH_SETTLED;
    return true;
}

static bool settle_callee(Settler *settler, Graph *callee, TensorList arguments) {
    TRY(require_arguments(settler, callee, arguments));
    if (settler->states[callee->index] == GRAPH_SETTLED) return true;
    for (size_t i = 0; i < arguments.count; i++)
        callee->inputs.items[i]->shape = arguments.items[i]->shape;
    TRY(require_same_shapes(callee->inputs, arguments));
    return settle_graph(settler, callee) || FAIL_IN("graph %zu", callee->index);
}

static Graph *callee_of(const Graph *graph, const Operator *op, int which) {
    return graph->model->graphs[op->options.subgraphs[which]];
}

static bool settle_loop(Settler *settler, Graph *graph, Operator *loop) {
    Graph *condition = callee_of(graph, loop, 0), *body = callee_of(graph, loop, 1);
    REQUIRE(condition->outputs.count == 1, "its condition must have one output");
    TRY(require_like(body, body->outputs, loop->inputs));
    bool unrolled = false;
    if (!settler->options.keeps_calls) TRY(unroll_loop(settler, graph, loop, &unrolled));
    if (unrolled) return true;
    TRY(settle_callee(settler, condition, loop->inputs));
    if (settler->states[body->index] != GRAPH_SETTLED) TRY(write_lists_in_place(body));
    TRY(settle_callee(settler, body, loop->inputs));
    return require_condition(condition->outputs.items[0]) &&
           require_same_shapes(loop->inputs, body->outputs);
}

static bool settle_branch(Settler *settler, Graph *graph, Operator *branch) {
    const Tensor *condition = branch->inputs.items[0];
    TensorList arguments = {branch->inputs.items + 1, branch->inputs.count - 1};
    if (tensor_is_fixed(condition) && !settler->options.keeps_calls) {
        bool holds;
        return read_condition(condition, &holds) &&
               inline_call(settler, graph, branch, callee_of(graph, branch, !holds), arguments);
    }
    TRY(require_condition(condition));
    for (int which = 0; which < 2; which++) {
        Graph *callee = callee_of(graph, branch, which);
        TRY(require_like(callee, callee->outputs, branch->outputs));
        TRY(settle_callee(settler, callee, arguments));
    }
    TensorList results = callee_of(graph, branch, 0)->outputs;
    for (size_t i = 0; i < results.count; i++)
        branch->outputs.items[i]->shape = results.items[i]->shape;
    return require_same_shapes(results, callee_of(graph, branch, 1)->outputs);
}

static bool settle_call(Settler *settler, Graph *graph, Operator *op) {
    REQUIRE_SUPPORT(settler->depth <= MAX_CALL_DEPTH, "calls are nested more than %d deep",
                    MAX_CALL_DEPTH);
    switch (op->code) {
    case OP_WHILE: return settle_loop(settler, graph, op);
    case OP_IF: return settle_branch(settler, graph, op);
    case OP_CALL_ONCE: return settle_callee(settler, callee_of(graph, op, 0), op->inputs);
    default: return inline_call(settler, graph, op, callee_of(graph, op, 0), op->inputs);
    }
}

bool settle_last(void *context, Graph *graph, Operator *op, size_t old_position) {
    Settler *settler = context;
    /* Errors give the position that the operator had in the file. */
    Operator as_written = *op;
    as_written.position = old_position;
    TRY(require_sources(graph, op) || fail_in_operator(&as_written));
    TRY(op_infer_shapes(&as_written));
    if (op->code == OP_STABLEHLO_PAD || op->code == OP_STABLEHLO_REDUCE_WINDOW) {
        TRY(expand_stablehlo(settler, graph, op) || fail_in_operator(&as_written));
    } else if (operator_subgraph_count(op)) {
        settler->depth++;
        TRY(settle_call(settler, graph, op) || fail_in_operator(&as_written));
        settler->depth--;
    } else if (has_known_result(op)) {
        TRY(afford(settler, op) || fail_in_operator(&as_written));
        TRY(operator_evaluate(graph->model->arena, &as_written));
        if (!settler->options.keeps_dynamic || !follows_dynamic_size(op))
            graph_remove_operator(graph, op);
    }
    return true;
}

bool graph_settle_with(Graph *graph, const SettleOptions *options) {
    SCOPED_ARENA(scratch);
    Settler settler = {.options = *options};
    for (size_t g = 0; g < graph->model->graph_count; g++)
        for (size_t i = 0; i < graph->model->graphs[g]->tensor_count; i++)
            settler.stored += (double)graph->model->graphs[g]->tensors[i]->data_size;
    TRY(require_runnable(graph));
    TRY(ALLOCATE(&scratch, settler.states, graph->model->graph_count));
    return settle_graph(&settler, graph);
}

bool graph_settle(Graph *graph) {
    return graph_settle_with(graph, &(SettleOptions){0});
}
