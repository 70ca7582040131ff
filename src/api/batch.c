#include "api/batch.h"

#include "base/numbers.h"
#include "graph/values.h"

#include <string.h>

/* Past this, the threads share one sample at a time instead of holding one each. */
#define RUNNERS_BUDGET ((size_t)1 << 31)

static bool describe_array(Arena *arena, const Port *port, size_t samples, bool raw,
                           TareArray *array) {
    const Tensor *tensor = port->tensor;
    size_t *shape = NULL;
    char *name = NULL;
    size_t room = 4 * strlen(port->name) + 1;
    TRY(ALLOCATE(arena, shape, MAX_RANK + 1) && ALLOCATE(arena, name, room));
    *array = (TareArray){.name = tare_printable(port->name, name, room),
                         .type = tensor->quantization.count && !raw ? TARE_FLOAT32 : tensor->type,
                         .shape = shape};
    shape[array->rank++] = samples;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (axis > 0 || tensor->shape.dims[0] != 1)
            shape[array->rank++] = (size_t)tensor->shape.dims[axis];
    REQUIRE_SUPPORT(type_bits(array->type) >= 8, "\"%s\" is of type %s, which no array holds",
                    port->name, tare_type_name(array->type));
    return true;
}

bool batch_open(Arena *arena, Arena *results, const TareModel *model, const TareSamples *samples,
                const TareRunOptions *options, Batch *batch) {
    *batch = (Batch){.arena = arena, .job.monitor = options->monitor};
    Program *program = &batch->program;
    TRY(pool_create(arena, options->engine.threads, &batch->job.pool));
    TRY(program_open(arena, model, &options->engine, program));
    TRY(feed_open(arena, samples, program->graph, &batch->job, &batch->feed));
    for (size_t i = 0; i < program->input_count; i++)
        program->inputs[i].tensor->shape = *feed_shape(batch->feed, i);
    TRY(program_plan(program, &options->engine, batch->job.pool));

    TRY(ALLOCATE(results, batch->arrays, program->output_count));
    TRY(ALLOCATE(arena, batch->row_sizes, program->output_count));
    for (size_t i = 0; i < program->output_count; i++) {
        const Port *port = &program->outputs[i];
        TRY(describe_array(results, port, feed_count(batch->feed), options->raw,
                           &batch->arrays[i]));
        batch->row_sizes[i] = type_bytes(batch->arrays[i].type, tensor_elements(port->tensor));
    }
    return true;
}

typedef struct {
    Runner *runner;
    float *reals; /* room for the largest dequantized output */
} Lane;

typedef struct {
    const Batch *batch;
    RowSink sink;
    Lane *lanes; /* by worker */
} Pass;

static bool run_sample(void *context, size_t sample, int worker) {
    const Pass *pass = context;
    const Batch *batch = pass->batch;
    const Lane *lane = &pass->lanes[worker];
    runner_reset(lane->runner);
    TRY(feed_read(batch->feed, sample, runner_inputs(lane->runner)));
    TRY(runner_run(lane->runner) || FAIL_IN("%s", feed_name(batch->feed, sample).text));
    for (size_t i = 0; i < batch->program.output_count; i++) {
        const Tensor *tensor = batch->program.outputs[i].tensor;
        const void *row = runner_tensor(lane->runner, tensor);
        if (batch->arrays[i].type != tensor->type) {
            TRY(tensor_to_reals(tensor, row, lane->reals));
            row = lane->reals;
        }
        TRY(pass->sink.put(pass->sink.context, i, sample, row));
    }
    return true;
}

static bool open_lane(const Batch *batch, Pool *pool, Lane *lane) {
    size_t reals = 0;
    for (size_t i = 0; i < batch->program.output_count; i++)
        if (batch->arrays[i].type != batch->program.outputs[i].tensor->type)
            reals = MAX(reals, batch->row_sizes[i] / sizeof(float));
    return ALLOCATE(batch->arena, lane->reals, reals) &&
           runner_create(batch->arena, batch->program.plan, pool, &lane->runner);
}

bool batch_run(Batch *batch, RowSink sink) {
    size_t samples = feed_count(batch->feed), threads = (size_t)pool_size(batch->job.pool);
    bool by_sample =
        samples >= threads && plan_runner_size(batch->program.plan) <= RUNNERS_BUDGET / threads;
    size_t lane_count = by_sample ? threads : 1;
    Pass pass = {batch, sink};
    TRY(ALLOCATE(batch->arena, pass.lanes, lane_count));
    for (size_t i = 0; i < lane_count; i++)
        TRY(open_lane(batch, by_sample ? NULL : batch->job.pool, &pass.lanes[i]));
    Job job = {by_sample ? batch->job.pool : NULL, batch->job.monitor};
    TRY(job_for(&job, "running", samples, run_sample, &pass));

    char notice[MESSAGE_SIZE];
    for (size_t i = 0; i < lane_count; i++) {
        if (!describe_notice(pass.lanes[i].runner, notice)) continue;
        job_warn(&job, "%s", notice);
        break;
    }
    return true;
}
