#include "tare/bench.h"

#include "api/program.h"
#include "base/clock.h"
#include "base/job.h"
#include "base/noise.h"
#include "base/numbers.h"
#include "kernels/backend.h"
#include "ops/descriptor.h"
#include "report/bench.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_RUNS = 5,
    KEPT_TIMES = 1 << 20, /* past this, the latest runs replace the first */
    NOISE_SHIFTS = 61,    /* each run reads its input from a little further into the noise */
    LONGEST_SECONDS = 86400,
};

typedef struct {
    Arena *arena;
    Job job;
    double seconds;
    Program program;
    Runner *runner;
    uint8_t **noise; /* by input */
} Bench;

static bool make_noise(Arena *arena, const Tensor *input, uint8_t **noise) {
    size_t count = tensor_elements(input) + NOISE_SHIFTS, size = type_bytes(input->type, 1);
    TRY((*noise = arena_allocate(arena, count, size)));
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = noise_bits(i);
        float real = (float)(int32_t)bits * 0x1p-31F;
        if (!type_is_code(input->type) || !input->quantization.count) bits &= 1; /* an index? */
        if (input->type == TARE_FLOAT32)
            memcpy(*noise + i * size, &real, sizeof real);
        else
            memcpy(*noise + i * size, &bits, MIN(size, sizeof bits));
    }
    return true;
}

static void vary_inputs(const Bench *bench, size_t run) {
    for (size_t i = 0; i < bench->program.input_count; i++) {
        const Tensor *input = bench->program.inputs[i].tensor;
        size_t shift = run % NOISE_SHIFTS * type_bytes(input->type, 1);
        memcpy(runner_inputs(bench->runner)[i], bench->noise[i] + shift, tensor_bytes(input));
    }
}

static bool time_whole(Runner *runner, double *seconds) {
    double start = clock_seconds();
    TRY(runner_run(runner));
    *seconds = clock_seconds() - start;
    return true;
}

/* A row of `width` times for each run. */
typedef struct {
    size_t width, runs, rows;
    double *times;
} Series;

static bool measure(const Bench *bench, bool (*time_run)(Runner *, double *), Series *series) {
    size_t capacity = MAX(KEPT_TIMES / series->width, LEAST_RUNS);
    TRY(ALLOCATE(bench->arena, series->times, capacity * series->width));
    double start = clock_seconds(), spent = 0;
    for (; spent < bench->seconds || series->runs < LEAST_RUNS; series->runs++) {
        TRY(job_progress(&bench->job, "timing", (size_t)MIN(100 * spent / bench->seconds, 100),
                         100));
        double *row = series->times + series->runs % capacity * series->width;
        memset(row, 0, series->width * sizeof *row);
        vary_inputs(bench, series->runs);
        TRY(time_run(bench->runner, row));
        spent = clock_seconds() - start;
    }
    series->rows = MIN(series->runs, capacity);
    return true;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bool time_inferences(const Bench *bench, Timing *timing) {
    Series series = {.width = 1};
    TRY(measure(bench, time_whole, &series));
    qsort(series.times, series.rows, sizeof *series.times, ascending);
    timing->runs = series.runs;
    timing->fastest = series.times[0];
    timing->median = series.times[series.rows / 2];
    timing->ninetieth = series.times[series.rows * 9 / 10];
    return true;
}

static bool describe_step(Arena *arena, const Plan *plan, size_t stage, StepTiming *step) {
    size_t count = 0;
    const Operator *const *ops = plan_stage_operators(plan, stage, &count);
    step->operators = step->output = "";
    for (size_t i = 0; i < count; i++) {
        step->macs += op_macs(ops[i]);
        TRY((step->operators = arena_format(arena, "%s%s%s", step->operators, i ? "+" : "",
                                            operator_name(ops[i]))));
    }
    for (size_t slot = ops[0]->inputs.count; slot-- > 0;) {
        const Tensor *input = operator_input(ops[0], slot);
        if (input && !input->data) step->input_shape = input->shape;
    }
    TensorList outputs = ops[count - 1]->outputs;
    if (outputs.count == 0) return true;
    step->output_shape = outputs.items[0]->shape;
    return (step->output = arena_format(arena, "%s", outputs.items[0]->name));
}

static bool time_steps(const Bench *bench, Arena *arena, Timing *timing) {
    Series series = {.width = plan_stage_count(bench->program.plan)};
    if (series.width == 0) return true;
    double *column = NULL;
    TRY(measure(bench, runner_profile, &series) && ALLOCATE(bench->arena, column, series.rows));
    TRY(ALLOCATE(arena, timing->steps, series.width));
    timing->step_count = series.width;
    for (size_t stage = 0; stage < series.width; stage++) {
        TRY(describe_step(arena, bench->program.plan, stage, &timing->steps[stage]));
        for (size_t row = 0; row < series.rows; row++)
            column[row] = series.times[row * series.width + stage];
        qsort(column, series.rows, sizeof *column, ascending);
        timing->steps[stage].median = column[series.rows / 2];
    }
    return true;
}

static bool set_up(Bench *bench, const TareModel *model, const TareEngineOptions *options,
                   Timing *timing) {
    double start = clock_seconds();
    Program *program = &bench->program;
    const Backend *backend = NULL;
    TRY(backend_choose(&backend) && pool_create(bench->arena, options->threads, &bench->job.pool));
    TRY(program_open(bench->arena, model, options, program));
    TRY(program_plan(program, options, bench->job.pool));
    TRY(runner_create(bench->arena, program->plan, bench->job.pool, &bench->runner));
    *timing = (Timing){.setup = clock_seconds() - start,
                       .backend = backend->name,
                       .threads = pool_size(bench->job.pool),
                       .memory = plan_runner_size(program->plan)};
    for (size_t i = 0; i < program->graph->operator_count; i++)
        timing->macs += op_macs(program->graph->operators[i]);
    TRY(ALLOCATE(bench->arena, bench->noise, program->input_count));
    for (size_t i = 0; i < program->input_count; i++)
        TRY(make_noise(bench->arena, program->inputs[i].tensor, &bench->noise[i]));
    return true;
}

static bool benchmark(const TareModel *model, const TareBenchOptions *options, TareReport *report) {
    REQUIRE(options->seconds >= 0 && options->seconds <= LONGEST_SECONDS,
            "cannot measure for %g seconds; choose up to %d", options->seconds, LONGEST_SECONDS);
    SCOPED_ARENA(arena);
    Bench bench = {.arena = &arena,
                   .job.monitor = options->monitor,
                   .seconds = options->seconds > 0 ? options->seconds : 1};
    Timing *timing = NULL;
    TRY(ALLOCATE(&report->arena, timing, 1));
    report->result = timing;
    TRY(set_up(&bench, model, &options->engine, timing) && time_inferences(&bench, timing));
    return !options->profile || time_steps(&bench, &report->arena, timing);
}

TareStatus tare_bench(const TareModel *model, const TareBenchOptions *options,
                      TareReport **report) {
    TareBenchOptions chosen = options ? *options : (TareBenchOptions){0};
    TareReport *made = report_new(&bench_renderers);
    return report_finish(made, made && benchmark(model, &chosen, made), report);
}
