#include "quantize/calibrate/state.h"

#include <string.h>

typedef const char *PortName(const Graph *graph, size_t port);

static bool has_port(const Graph *graph, TensorList ports, PortName *name_of, const char *name,
                     size_t *port) {
    for (*port = 0; *port < ports.count; ++*port)
        if (!strcmp(name_of(graph, *port), name) || !strcmp(ports.items[*port]->name, name))
            return true;
    return false;
}

static bool has_pair(const Graph *graph, const StatePair *pair) {
    size_t port;
    return has_port(graph, graph->inputs, graph_input_name, pair->input, &port) &&
           has_port(graph, graph->outputs, graph_output_name, pair->output, &port);
}

static bool find_pair(const Graph *graph, const StatePair *pair, size_t *input, size_t *output) {
    bool has_input = has_port(graph, graph->inputs, graph_input_name, pair->input, input);
    REQUIRE(has_input && has_port(graph, graph->outputs, graph_output_name, pair->output, output),
            "--state: the model has no %s \"%s\"; `tare inspect` lists them",
            has_input ? "output" : "input", has_input ? pair->output : pair->input);
    return true;
}

static bool belongs_elsewhere(const Graph *graph, const StatePair *pair) {
    for (size_t i = 0; i < graph->model->signature_count; i++)
        if (has_pair(graph->model->signatures[i].graph, pair)) return !has_pair(graph, pair);
    return false;
}

bool drop_others_states(Arena *arena, const Graph *graph, TareRecipe *recipe) {
    StatePair *own = NULL;
    size_t count = 0;
    for (size_t i = 0; i < recipe->state_count; i++)
        if (!belongs_elsewhere(graph, &recipe->states[i]))
            TRY(APPEND(arena, own, count, recipe->states[i]));
    recipe->states = own;
    recipe->state_count = count;
    return true;
}

bool find_state_inputs(Arena *arena, const TareRecipe *recipe, const Graph *graph,
                       bool **is_state) {
    TRY(ALLOCATE(arena, *is_state, graph->inputs.count));
    for (size_t i = 0, input, output; i < recipe->state_count; i++) {
        TRY(find_pair(graph, &recipe->states[i], &input, &output));
        (*is_state)[input] = true;
    }
    return true;
}

static bool check_pairs(const Subject *subject) {
    const Graph *graph = subject->runnable;
    for (size_t i = 0, input, output; i < subject->recipe->state_count; i++) {
        const StatePair *pair = &subject->recipe->states[i];
        TRY(find_pair(graph, pair, &input, &output));
        const Tensor *to = graph->inputs.items[input], *from = graph->outputs.items[output];
        REQUIRE(to->type == from->type && tensor_elements(to) == tensor_elements(from),
                "--state %s=%s: the input is %s %s, but the output is %s %s", pair->input,
                pair->output, tare_type_name(to->type), shape_text(&to->shape).text,
                tare_type_name(from->type), shape_text(&from->shape).text);
    }
    return true;
}

/* Copies each state from the runner's outputs to `states`, unless a broken sample has spoilt it. */
static bool carry_state(const Subject *subject, const Runner *runner, void *const *states) {
    const Graph *graph = subject->runnable;
    for (size_t i = 0, input, output; i < subject->recipe->state_count; i++) {
        TRY(find_pair(graph, &subject->recipe->states[i], &input, &output));
        const Tensor *tensor = graph->outputs.items[output];
        const void *values = runner_tensor(runner, tensor);
        if (tensor->type != TARE_FLOAT32 ||
            isfinite(subject->kernels->peak(values, tensor_elements(tensor))))
            memcpy(states[input], values, tensor_bytes(tensor));
    }
    return true;
}

bool roll_state(Arena *arena, Subject *subject) {
    SCOPED_ARENA(scratch);
    const Graph *graph = subject->runnable;
    Plan *plan;
    Runner *runner;
    bool *is_state;
    void **states;
    FeedRecording *recording;
    TRY(check_pairs(subject) && find_state_inputs(&scratch, subject->recipe, graph, &is_state));
    TRY(plan_create(&scratch, graph, &(PlanOptions){.pool = subject->job->pool}, &plan));
    TRY(runner_create(&scratch, plan, subject->job->pool, &runner));
    TRY(allocate_inputs(&scratch, graph, &states));
    TRY(recording_create(arena, subject->feed, is_state, &recording));
    size_t count = feed_count(subject->feed);
    for (size_t sample = 0; sample < count; sample++) {
        TRY(job_progress(subject->job, "rolling the state", sample, count));
        TRY(subject_load(subject, sample, runner));
        for (size_t i = 0; i < graph->inputs.count; i++)
            if (is_state[i])
                memcpy(sample ? runner_inputs(runner)[i] : states[i],
                       sample ? states[i] : runner_inputs(runner)[i],
                       tensor_bytes(graph->inputs.items[i]));
        TRY(recording_add(recording, runner_inputs(runner)));
        TRY(runner_run(runner) && carry_state(subject, runner, states));
    }
    subject->feed = recording_feed(recording);
    return true;
}
