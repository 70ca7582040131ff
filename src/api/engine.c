#include "api/program.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Arena arena;
    atomic_size_t engines;
    Program program;
} SharedProgram;

struct TareEngine {
    Arena arena;
    SharedProgram *shared;
    Pool *pool;
    Runner *runner;
    TareTensor *inputs, *outputs;
    char notice[MESSAGE_SIZE];
};

static void release_program(void *resource) {
    SharedProgram *shared = resource;
    if (--shared->engines > 0) return;
    arena_free(&shared->arena);
    free(shared);
}

static bool out_of_memory(void) {
    return FAIL(TARE_NO_MEMORY, "out of memory for an engine");
}

static bool share_program(TareEngine *engine, SharedProgram *shared) {
    TRY(shared || out_of_memory());
    shared->engines++;
    engine->shared = shared;
    return arena_defer(&engine->arena, release_program, shared);
}

static bool describe_ports(TareEngine *engine, const Port *ports, size_t count,
                           TareTensor **described) {
    TRY(ALLOCATE(&engine->arena, *described, count));
    for (size_t i = 0; i < count; i++) {
        const Tensor *tensor = ports[i].tensor;
        bool has_scale = tensor->quantization.count == 1 && tensor->type != TARE_FLOAT32;
        (*described)[i] = (TareTensor){
            .name = ports[i].name,
            .type = tensor->type,
            .rank = tensor->shape.rank,
            .dynamic_axes = tensor->dynamic_axes,
            .scale = has_scale ? tensor->quantization.scales[0] : 0,
            .zero_point = has_scale ? tensor->quantization.zero_points[0] : 0,
            .data = runner_tensor(engine->runner, tensor),
            .size = tensor_bytes(tensor),
        };
        memcpy((*described)[i].shape, tensor->shape.dims, sizeof tensor->shape.dims);
    }
    return true;
}

static bool start_runner(TareEngine *engine) {
    const Program *program = &engine->shared->program;
    return runner_create(&engine->arena, program->plan, engine->pool, &engine->runner) &&
           describe_ports(engine, program->inputs, program->input_count, &engine->inputs) &&
           describe_ports(engine, program->outputs, program->output_count, &engine->outputs);
}

static bool create(TareEngine *engine, const TareModel *model, const TareEngineOptions *options) {
    TRY(share_program(engine, calloc(1, sizeof(SharedProgram))));
    SharedProgram *shared = engine->shared;
    return pool_create(&engine->arena, options->threads, &engine->pool) &&
           program_open(&shared->arena, model, options, &shared->program) &&
           program_plan(&shared->program, options, engine->pool) && start_runner(engine);
}

static bool clone_from(TareEngine *engine, const TareEngine *source, int threads) {
    return share_program(engine, source->shared) &&
           pool_create(&engine->arena, threads, &engine->pool) && start_runner(engine);
}

static TareStatus hand_over(TareEngine *made, bool succeeded, TareEngine **engine) {
    *engine = succeeded ? made : NULL;
    if (!succeeded) tare_engine_free(made);
    return status_of(succeeded);
}

TareStatus tare_engine_create(const TareModel *model, const TareEngineOptions *options,
                              TareEngine **engine) {
    TareEngineOptions chosen = options ? *options : (TareEngineOptions){0};
    TareEngine *made = calloc(1, sizeof *made);
    return hand_over(made, made ? create(made, model, &chosen) : out_of_memory(), engine);
}

TareStatus tare_engine_clone(const TareEngine *source, int threads, TareEngine **engine) {
    TareEngine *made = calloc(1, sizeof *made);
    return hand_over(made, made ? clone_from(made, source, threads) : out_of_memory(), engine);
}

size_t tare_engine_input_count(const TareEngine *engine) {
    return engine->shared->program.input_count;
}

size_t tare_engine_output_count(const TareEngine *engine) {
    return engine->shared->program.output_count;
}

const TareTensor *tare_engine_input(const TareEngine *engine, size_t index) {
    return index < tare_engine_input_count(engine) ? &engine->inputs[index] : NULL;
}

const TareTensor *tare_engine_output(const TareEngine *engine, size_t index) {
    return index < tare_engine_output_count(engine) ? &engine->outputs[index] : NULL;
}

TareStatus tare_engine_find_input(const TareEngine *engine, const char *name,
                                  const TareTensor **input) {
    const Program *program = &engine->shared->program;
    size_t index = 0;
    bool found = find_port(program->inputs, program->input_count, "input", name, &index);
    *input = tare_engine_input(engine, index);
    return status_of(found);
}

TareStatus tare_engine_find_output(const TareEngine *engine, const char *name,
                                   const TareTensor **output) {
    const Program *program = &engine->shared->program;
    size_t index = 0;
    bool found = find_port(program->outputs, program->output_count, "output", name, &index);
    *output = tare_engine_output(engine, index);
    return status_of(found);
}

TareStatus tare_engine_run(TareEngine *engine) {
    return status_of(runner_run(engine->runner));
}

void tare_engine_reset(TareEngine *engine) {
    runner_reset(engine->runner);
}

const char *tare_engine_notice(TareEngine *engine) {
    return describe_notice(engine->runner, engine->notice) ? engine->notice : NULL;
}

void tare_engine_free(TareEngine *engine) {
    if (!engine) return;
    arena_free(&engine->arena);
    free(engine);
}
