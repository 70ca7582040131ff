/* Runs a model in the engine alone, so that the tests reach builds that have no command.
 *
 *     run_model MODEL THREADS fused|layered double|single COUNT < inputs > outputs
 *
 * Both streams hold raw tensors, for COUNT samples in turn. The output starts with a line for each
 * of the model's outputs, giving its type and shape, and then an empty line. State carries over
 * from one sample to the next. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "engine/engine.h"
#include "engine/settle.h"
#include "tflite/tflite.h"

static bool run_sample(const Graph *graph, Runner *runner) {
    for (size_t i = 0; i < graph->inputs.count; i++) {
        size_t size = tensor_bytes(graph->inputs.items[i]);
        REQUIRE(fread(runner_inputs(runner)[i], 1, size, stdin) == size, "the input is too short");
    }
    TRY(runner_run(runner));
    for (size_t i = 0; i < graph->outputs.count; i++) {
        const Tensor *output = graph->outputs.items[i];
        size_t size = tensor_bytes(output);
        REQUIRE(fwrite(runner_tensor(runner, output), 1, size, stdout) == size, "cannot write");
    }
    return true;
}

static bool run(char **arguments) {
    SCOPED_ARENA(arena);
    PlanOptions options = {.mode = strcmp(arguments[2], "fused") != 0 ? PLAN_LAYERED : PLAN_FUSED,
                           .single_rounding = !strcmp(arguments[3], "single")};
    Bytes file;
    Model *model;
    Plan *plan;
    Runner *runner;
    TRY(pool_create(&arena, (int)strtol(arguments[1], NULL, 10), &options.pool));
    TRY(file_read(&arena, arguments[0], &file) && tflite_read(&arena, file, &model));
    Graph *graph = model->graphs[0];
    TRY(graph_settle(graph) && plan_create(&arena, graph, &options, &plan));
    TRY(runner_create(&arena, plan, options.pool, &runner));
    for (size_t i = 0; i < graph->outputs.count; i++)
        printf("%s %s\n", tare_type_name(graph->outputs.items[i]->type),
               shape_text(&graph->outputs.items[i]->shape).text);
    printf("\n");
    for (long left = strtol(arguments[4], NULL, 10); left > 0; left--)
        TRY(run_sample(graph, runner));
    REQUIRE(getchar() == EOF, "the input is too long");
    return true;
}

int main(int count, char **arguments) {
    if (count == 6 ? run(arguments + 1) : FAIL(TARE_INVALID, "expected five arguments")) return 0;
    (void)fprintf(stderr, "%s\n", tare_error_message());
    return 2;
}
