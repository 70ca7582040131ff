#include "engine/control.h"

#include <string.h>

#include "graph/values.h"
#include "ops/descriptor.h"

/* What called graphs may do for one operator of the main graph. */
#define MAX_CALLED_STEPS 10000000
#define MAX_CALLED_WORK 1e12

struct ControlPlan {
    const Model *model;
    const Plan **plans; /* by graph index; NULL for those that are not called */
};

typedef struct {
    const char *container, *name;
    Arena *arena;
    void *values;
    size_t capacity;
    const Tensor *assigned; /* has the type and shape of the values; NULL before the first */
} Variable;

/* No graph calls itself, so one of these for each is enough. */
typedef struct {
    const Graph *graph;
    Runner *runner;     /* NULL unless it is called */
    Variable **handles; /* by tensor index: what each resource tensor stands for */
    double work;        /* of one call */
    bool has_run;       /* for CALL_ONCE */
} Frame;

struct Control {
    Arena *arena;
    Frame *frames;
    size_t frame_count;
    Variable **variables;
    size_t variable_count;
    size_t steps;
    double work;
};

/* Some tensors of a graph, and where their values are. */
typedef struct {
    Frame *frame;
    const Runner *runner;
    TensorList tensors;
} Values;

bool op_is_control(const Operator *op) {
    return operator_subgraph_count(op) || op->code == OP_VAR_HANDLE ||
           op->code == OP_READ_VARIABLE || op->code == OP_ASSIGN_VARIABLE;
}

static bool plan_callees(Arena *arena, const Graph *graph, const PlanOptions *options,
                         ControlPlan *control, bool *needed) {
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        *needed |= op_is_control(op);
        for (size_t k = 0; k < operator_subgraph_count(op); k++) {
            const Graph *callee = graph->model->graphs[op->options.subgraphs[k]];
            if (control->plans[callee->index]) continue;
            Plan *plan;
            TRY(plan_create(arena, callee, options, &plan) || FAIL_IN("graph %zu", callee->index));
            control->plans[callee->index] = plan;
            TRY(plan_callees(arena, callee, options, control, needed));
        }
    }
    return true;
}

bool control_plan(Arena *arena, const Graph *graph, const PlanOptions *options,
                  const ControlPlan **plan) {
    *plan = NULL;
    if (options->is_called) return true;
    PlanOptions called = {.mode = PLAN_LAYERED,
                          .single_rounding = options->single_rounding,
                          .pool = options->pool,
                          .is_called = true};
    ControlPlan *control;
    bool needed = false;
    TRY(ALLOCATE(arena, control, 1) && ALLOCATE(arena, control->plans, graph->model->graph_count));
    control->model = graph->model;
    TRY(plan_callees(arena, graph, &called, control, &needed));
    if (needed) *plan = control;
    return true;
}

bool control_create(Arena *arena, const ControlPlan *plan, Pool *pool, Control **created) {
    *created = NULL;
    if (!plan) return true;
    Control *control;
    TRY(ALLOCATE(arena, control, 1) && (control->arena = arena_child(arena)));
    control->frame_count = plan->model->graph_count;
    TRY(ALLOCATE(arena, control->frames, control->frame_count));
    for (size_t i = 0; i < control->frame_count; i++) {
        Frame *frame = &control->frames[i];
        frame->graph = plan->model->graphs[i];
        TRY(ALLOCATE(arena, frame->handles, frame->graph->tensor_count));
        if (!plan->plans[i]) continue;
        TRY(runner_create(arena, plan->plans[i], pool, &frame->runner));
        for (size_t k = 0; k < frame->graph->operator_count; k++)
            frame->work += op_work(frame->graph->operators[k]);
    }
    *created = control;
    return true;
}

void control_reset(Control *control) {
    if (!control) return;
    for (size_t i = 0; i < control->frame_count; i++) {
        control->frames[i].has_run = false;
        if (control->frames[i].runner) runner_reset(control->frames[i].runner);
    }
    for (size_t i = 0; i < control->variable_count; i++)
        control->variables[i]->assigned = NULL;
}

const Operator *control_notice(const Control *control, Notice notice) {
    const Operator *op = NULL;
    for (size_t i = 0; control && i < control->frame_count && !op; i++)
        if (control->frames[i].runner) op = runner_notice(control->frames[i].runner, notice);
    return op;
}

static Values inputs_of(Frame *frame) {
    return (Values){frame, frame->runner, frame->graph->inputs};
}

static Values outputs_of(Frame *frame) {
    return (Values){frame, frame->runner, frame->graph->outputs};
}

static void *value_at(Values values, size_t index) {
    return runner_tensor(values.runner, values.tensors.items[index]);
}

static Variable **handle_at(Values values, size_t index) {
    return &values.frame->handles[values.tensors.items[index]->index];
}

static void copy_value(Values from, Values to, size_t index) {
    memcpy(value_at(to, index), value_at(from, index), tensor_bytes(to.tensors.items[index]));
    *handle_at(to, index) = *handle_at(from, index);
}

static void copy_values(Values from, Values to) {
    for (size_t i = 0; i < to.tensors.count; i++)
        copy_value(from, to, i);
}

/* A loop hands its whole state to both graphs at every turn, and much of it is not looked at. */
static void pass_arguments(Values arguments, Frame *callee) {
    const Graph *graph = callee->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Tensor *input = graph->inputs.items[i];
        if (input->consumer_count || tensor_list_has(graph->outputs, input))
            copy_value(arguments, inputs_of(callee), i);
    }
}

static bool is_true(Values values) {
    return integer_at(TARE_BOOL, value_at(values, 0), 0);
}

static bool run_operator(Control *control, Frame *frame, const Operator *op, const Runner *runner,
                         const Observer *observer);

static bool call(Control *control, Frame *callee, Values arguments, const Observer *observer) {
    const Graph *graph = callee->graph;
    control->steps += 1 + graph->operator_count;
    control->work += callee->work;
    REQUIRE_SUPPORT(control->steps <= MAX_CALLED_STEPS && control->work <= MAX_CALLED_WORK,
                    "it runs over %d operators or %g operations, and is taken for an endless loop",
                    MAX_CALLED_STEPS, MAX_CALLED_WORK);
    pass_arguments(arguments, callee);
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        bool ran = op_is_control(op)
                       ? run_operator(control, callee, op, callee->runner, observer) &&
                             (!observer || observer->after(observer->context, op, callee->runner))
                       : runner_run_span(callee->runner, i, i + 1, observer);
        TRY(ran || FAIL_IN("graph %zu", graph->index));
    }
    return true;
}

static bool same_values(Values a, Values b) {
    for (size_t i = 0; i < a.tensors.count; i++)
        if (memcmp(value_at(a, i), value_at(b, i), tensor_bytes(a.tensors.items[i])) != 0)
            return false;
    return true;
}

/* The loop's outputs hold its state between turns. */
static bool run_loop(Control *control, const Operator *op, Values inputs, Values state,
                     const Observer *observer) {
    Frame *condition = &control->frames[op->options.subgraphs[0]];
    Frame *body = &control->frames[op->options.subgraphs[1]];
    copy_values(inputs, state);
    for (;;) {
        TRY(call(control, condition, state, observer));
        if (!is_true(outputs_of(condition))) return true;
        TRY(call(control, body, state, observer));
        REQUIRE(control->variable_count || !same_values(state, outputs_of(body)),
                "it is an endless loop: a turn changes nothing");
        for (size_t i = 0; i < state.tensors.count; i++)
            if (body->graph->outputs.items[i] != body->graph->inputs.items[i])
                copy_value(outputs_of(body), state, i);
    }
}

static bool run_branch(Control *control, const Operator *op, Values inputs, Values outputs,
                       const Observer *observer) {
    Frame *callee = &control->frames[op->options.subgraphs[!is_true(inputs)]];
    inputs.tensors = (TensorList){inputs.tensors.items + 1, inputs.tensors.count - 1};
    TRY(call(control, callee, inputs, observer));
    copy_values(outputs_of(callee), outputs);
    return true;
}

static bool run_once(Control *control, const Operator *op, Values none, const Observer *observer) {
    Frame *callee = &control->frames[op->options.subgraphs[0]];
    if (!callee->has_run) TRY(call(control, callee, none, observer));
    callee->has_run = true;
    return true;
}

/* Variables are made when they are first named, and grow when they are first assigned. */
static bool find_variable(Control *control, const Options *options, Variable **found) {
    const char *container = options->container ? options->container : "";
    const char *name = options->name ? options->name : "";
    for (size_t i = 0; i < control->variable_count && !*found; i++) {
        Variable *variable = control->variables[i];
        if (!strcmp(variable->name, name) && !strcmp(variable->container, container))
            *found = variable;
    }
    if (*found) return true;
    Variable *variable;
    TRY(ALLOCATE(control->arena, variable, 1));
    *variable = (Variable){container, name, arena_child(control->arena)};
    TRY(variable->arena);
    TRY(APPEND(control->arena, control->variables, control->variable_count, variable));
    *found = variable;
    return true;
}

static bool assign_variable(Variable *variable, Values inputs) {
    const Tensor *value = inputs.tensors.items[1];
    size_t size = tensor_bytes(value);
    if (!variable->values || variable->capacity < size) {
        arena_free(variable->arena);
        variable->assigned = NULL;
        TRY(variable->values = arena_allocate(variable->arena, size, 1));
        variable->capacity = size;
    }
    memcpy(variable->values, value_at(inputs, 1), size);
    variable->assigned = value;
    return true;
}

static bool read_variable(const Variable *variable, Values outputs) {
    const Tensor *held = variable->assigned, *output = outputs.tensors.items[0];
    REQUIRE(held, "the variable \"%.120s\" is read before it is assigned", variable->name);
    REQUIRE_SUPPORT(held->type == output->type && shape_equal(&held->shape, &output->shape),
                    "the variable \"%.120s\" holds %s %s, but is read as %s %s", variable->name,
                    tare_type_name(held->type), shape_text(&held->shape).text,
                    tare_type_name(output->type), shape_text(&output->shape).text);
    memcpy(value_at(outputs, 0), variable->values, tensor_bytes(output));
    return true;
}

static bool dispatch(Control *control, const Operator *op, Values inputs, Values outputs,
                     const Observer *observer) {
    switch (op->code) {
    case OP_WHILE: return run_loop(control, op, inputs, outputs, observer);
    case OP_IF: return run_branch(control, op, inputs, outputs, observer);
    case OP_CALL_ONCE: return run_once(control, op, inputs, observer);
    case OP_VAR_HANDLE: return find_variable(control, &op->options, handle_at(outputs, 0));
    default: break;
    }
    Variable *variable = *handle_at(inputs, 0);
    REQUIRE(variable, "\"%.120s\" names no variable", op->inputs.items[0]->name);
    return op->code == OP_READ_VARIABLE ? read_variable(variable, outputs)
                                        : assign_variable(variable, inputs);
}

static bool run_operator(Control *control, Frame *frame, const Operator *op, const Runner *runner,
                         const Observer *observer) {
    Values inputs = {frame, runner, op->inputs}, outputs = {frame, runner, op->outputs};
    return dispatch(control, op, inputs, outputs, observer) || fail_in_operator(op);
}

bool control_run(Control *control, const Graph *graph, const Operator *op, const Runner *runner,
                 const Observer *observer) {
    control->steps = 0;
    control->work = 0;
    return run_operator(control, &control->frames[graph->index], op, runner, observer);
}
