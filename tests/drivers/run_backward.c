/* Gives the gradients of a float model's inputs.
 *
 *     run_backward MODEL < inputs and seeds > gradients
 *
 * Both streams hold raw tensors: in come the inputs, then a gradient for each float32 output; out
 * goes a gradient for each float32 input. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "engine/backward.h"
#include "engine/settle.h"
#include "tflite/tflite.h"

typedef struct {
    const Graph *graph;
    float **seeds;     /* by output */
    float **gradients; /* by tensor index */
} Streams;

static void seed(void *context, size_t index, const float *values, float *gradient) {
    (void)values;
    const Streams *streams = context;
    memcpy(gradient, streams->seeds[index], tensor_bytes(streams->graph->outputs.items[index]));
}

static bool keep(void *context, const Tensor *tensor, const float *values, const float *gradient) {
    (void)values;
    float *kept = ((const Streams *)context)->gradients[tensor->index];
    if (kept) memcpy(kept, gradient, tensor_bytes(tensor));
    return true;
}

static bool read_tensor(const Tensor *tensor, void *values) {
    size_t size = tensor_bytes(tensor);
    return fread(values, 1, size, stdin) == size || FAIL(TARE_INVALID, "the input is too short");
}

static bool read_streams(Arena *arena, const Runner *runner, Streams *streams) {
    const Graph *graph = streams->graph;
    TRY(ALLOCATE(arena, streams->seeds, graph->outputs.count));
    TRY(ALLOCATE(arena, streams->gradients, graph->tensor_count));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Tensor *input = graph->inputs.items[i];
        TRY(read_tensor(input, runner_inputs(runner)[i]));
        if (input->type == TARE_FLOAT32)
            TRY(ALLOCATE(arena, streams->gradients[input->index], tensor_elements(input)));
    }
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Tensor *output = graph->outputs.items[i];
        if (output->type != TARE_FLOAT32) continue;
        TRY(ALLOCATE(arena, streams->seeds[i], tensor_elements(output)));
        TRY(read_tensor(output, streams->seeds[i]));
    }
    return true;
}

static bool run(const char *path) {
    SCOPED_ARENA(arena);
    Bytes file;
    Model *model;
    Plan *plan;
    Runner *runner;
    Backward *backward;
    Sweep *sweep;
    TRY(file_read(&arena, path, &file) && tflite_read(&arena, file, &model));
    Graph *graph = model->graphs[0];
    TRY(graph_settle(graph) && plan_create(&arena, graph, &(PlanOptions){PLAN_KEEP_ALL}, &plan));
    TRY(runner_create(&arena, plan, NULL, &runner));
    TRY(backward_create(&arena, graph, graph->outputs, NULL, &backward));
    TRY(sweep_create(&arena, backward, &sweep));

    Streams streams = {graph};
    TRY(read_streams(&arena, runner, &streams) && runner_run(runner));
    /* The second sweep finds used buffers, and so shows a step that adds where it must write. */
    for (int sweeps = 0; sweeps < 2; sweeps++)
        TRY(sweep_run(sweep, runner, &(GradientObserver){seed, keep, &streams}));
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Tensor *input = graph->inputs.items[i];
        const float *gradient = streams.gradients[input->index];
        size_t size = tensor_bytes(input);
        REQUIRE(!gradient || fwrite(gradient, 1, size, stdout) == size, "cannot write");
    }
    return true;
}

int main(int count, char **arguments) {
    if (count == 2 ? run(arguments[1]) : FAIL(TARE_INVALID, "expected a model")) return 0;
    (void)fprintf(stderr, "%s\n", tare_error_message());
    return 2;
}
