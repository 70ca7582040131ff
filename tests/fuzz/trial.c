#include "trial.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "api/program.h"
#include "engine/settle.h"
#include "ops/descriptor.h"

enum { MOST_ELEMENTS = 1 << 14, MOST_MACS = 1 << 21, MOST_STEPS = 500, STEPS_PER_UNIT = 500 };

static bool is_small(const Model *model) {
    for (size_t g = 0; g < model->graph_count; g++)
        for (size_t i = 0; i < model->graphs[g]->tensor_count; i++)
            TRY(tensor_elements(model->graphs[g]->tensors[i]) <= MOST_ELEMENTS);
    return true;
}

static bool is_quick(const Graph *graph) {
    for (size_t i = 0; i < graph->operator_count; i++)
        TRY(op_macs(graph->operators[i]) <= MOST_MACS);
    return is_small(graph->model);
}

static void fill(Dice *dice, TareType type, void *values, size_t count) {
    static const float gains[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 255, 0, 1e-20F, 1e20F, FLT_MAX};
    static const float oddities[] = {NAN, INFINITY, -FLT_MAX, 1e6F, 1e-42F};
    float gain = ONE_OF(dice, gains), shift = (float)roll(dice, 2);
    size_t width = type_bytes(type, 1);
    bool is_index = type == TARE_BOOL || (width > 2 && roll(dice, 4));
    for (size_t i = 0; i < type_bytes(type, count); i++)
        ((uint8_t *)values)[i] =
            (uint8_t)(is_index ? i % width == 0 && roll(dice, 2) : roll(dice, UINT8_MAX + 1));
    if (type != TARE_FLOAT32 || !count) return;
    float *reals = values;
    for (size_t i = 0; i < count; i++)
        reals[i] = gain * ((float)roll(dice, (size_t)2 * STEPS_PER_UNIT) / STEPS_PER_UNIT - shift);
    if (!roll(dice, 8)) reals[roll(dice, count)] = ONE_OF(dice, oddities);
}

static bool make_array(Arena *arena, Dice *dice, const Tensor *input, size_t samples,
                       TareArray *array) {
    size_t *shape, count = samples * tensor_elements(input);
    void *values = arena_allocate(arena, samples, tensor_bytes(input));
    TRY(values && ALLOCATE(arena, shape, 1 + MAX_RANK));
    shape[0] = samples;
    for (int axis = 0; axis < input->shape.rank; axis++)
        shape[1 + axis] = (size_t)input->shape.dims[axis];
    fill(dice, input->type, values, count);
    *array = (TareArray){NULL, input->type, 1 + input->shape.rank, shape, .data = values};
    return true;
}

static bool count_step(void *steps, const Operator *op, const Runner *runner) {
    (void)op, (void)runner;
    return ++*(int *)steps <= MOST_STEPS;
}

bool try_model(Arena *arena, Dice *dice, const TareModel *model, size_t samples, Trial *trial) {
    SCOPED_ARENA(scratch);
    Program program;
    Runner *runner;
    TRY(program_open(&scratch, model, &(TareEngineOptions){0}, &program));
    Graph *graph = program.graph;
    /* Planning comes before the test of size, since it must be quick for any model. */
    TRY(graph_settle(graph));
    TRY(plan_create(&scratch, graph, &(PlanOptions){PLAN_LAYERED}, &program.plan));
    TRY(is_quick(graph) && runner_create(&scratch, program.plan, NULL, &runner));
    trial->count = graph->inputs.count;
    TRY(ALLOCATE(arena, trial->arrays, trial->count));
    for (size_t i = 0; i < trial->count; i++)
        TRY(make_array(arena, dice, graph->inputs.items[i], samples, &trial->arrays[i]));
    for (size_t sample = 0; sample < samples; sample++) {
        for (size_t i = 0; i < trial->count; i++) {
            size_t size = tensor_bytes(graph->inputs.items[i]);
            memcpy(runner_inputs(runner)[i], (const char *)trial->arrays[i].data + sample * size,
                   size);
        }
        int steps = 0;
        runner_reset(runner);
        TRY(runner_run_span(runner, 0, graph->operator_count, &(Observer){count_step, &steps}));
    }
    return true;
}
