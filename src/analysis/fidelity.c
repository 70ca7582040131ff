#include "analysis/fidelity.h"

#include <string.h>

#include "analysis/pair.h"
#include "kernels/backend.h"

/* A runner for each thread, made when that thread first gets a sample. */
typedef struct {
    const Plan *plan;
    Arena *arenas[MAX_THREADS];
    Runner *runners[MAX_THREADS];
} Crew;

static bool crew_create(Arena *arena, const Job *job, Crew *crew) {
    for (int worker = 0; worker < pool_size(job->pool); worker++)
        TRY(crew->arenas[worker] = arena_child(arena));
    return true;
}

static Runner *crew_runner(Crew *crew, int worker) {
    Runner **runner = &crew->runners[worker];
    return *runner || runner_create(crew->arenas[worker], crew->plan, NULL, runner) ? *runner
                                                                                    : NULL;
}

bool baseline_create(Arena *arena, const Graph *graph, const Outputs *outputs, size_t count,
                     Baseline *baseline) {
    *baseline = (Baseline){graph, outputs, count};
    TRY(ALLOCATE(arena, baseline->inputs, count) && ALLOCATE(arena, baseline->wanted, count));
    for (size_t slot = 0; slot < count; slot++) {
        TRY(judged_allocate(arena, outputs, &baseline->wanted[slot]));
        TRY(ALLOCATE(arena, baseline->inputs[slot], graph->inputs.count));
        for (size_t i = 0; i < graph->inputs.count; i++) {
            size_t size = tensor_bytes(graph->inputs.items[i]) + KERNEL_OVERREAD;
            TRY(baseline->inputs[slot][i] = arena_allocate(arena, size, 1));
        }
    }
    return true;
}

bool baseline_keep(const Baseline *baseline, size_t slot, const Runner *runner) {
    TensorList inputs = baseline->graph->inputs;
    for (size_t i = 0; i < inputs.count; i++)
        memcpy(baseline->inputs[slot][i], runner_inputs(runner)[i], tensor_bytes(inputs.items[i]));
    return judged_read(baseline->outputs, runner, baseline->wanted[slot]);
}

typedef struct {
    const Baseline *baseline;
    const Feed *feed;
    const size_t *samples;
    Crew crew;
} Recording;

static bool record_sample(void *context, size_t slot, int worker) {
    Recording *recording = context;
    size_t sample = recording->samples[slot];
    Runner *runner = crew_runner(&recording->crew, worker);
    TRY(runner);
    runner_reset(runner);
    TRY(feed_read(recording->feed, sample, runner_inputs(runner)));
    TRY(runner_run(runner) || FAIL_IN("%s", feed_name(recording->feed, sample).text));
    return baseline_keep(recording->baseline, slot, runner);
}

bool baseline_record(Arena *arena, const Graph *graph, const Outputs *outputs, const Plan *plan,
                     const Feed *feed, const size_t *samples, size_t count, const Job *job,
                     Baseline *baseline) {
    SCOPED_ARENA(scratch);
    if (!plan) {
        Plan *own;
        TRY(plan_create(&scratch, graph, &(PlanOptions){.kept = outputs->kept, .pool = job->pool},
                        &own));
        plan = own;
    }
    Recording recording = {baseline, feed, samples, {plan}};
    TRY(baseline_create(arena, graph, outputs, count, baseline));
    TRY(crew_create(&scratch, job, &recording.crew));
    return job_for(job, "running the float model", count, record_sample, &recording);
}

bool baseline_describe(const Baseline *baseline, Score *scores) {
    SCOPED_ARENA(scratch);
    Tally *tallies;
    TRY(ALLOCATE(&scratch, tallies, baseline->outputs->count));
    for (size_t slot = 0; slot < baseline->count; slot++)
        tally_sample(baseline->outputs, baseline->wanted[slot], baseline->wanted[slot], tallies);
    score_tallies(baseline->outputs, tallies, scores);
    return true;
}

typedef struct {
    const Baseline *baseline;
    Pair pair;
    Crew crew;
    float **came[MAX_THREADS];
    Tally *tallies; /* a row for each sample */
} Trial;

static bool try_sample(void *context, size_t slot, int worker) {
    Trial *trial = context;
    const Baseline *baseline = trial->baseline;
    const Outputs *outputs = baseline->outputs;
    Runner *runner = crew_runner(&trial->crew, worker);
    float ***came = &trial->came[worker];
    TRY(runner && (*came || judged_allocate(trial->crew.arenas[worker], outputs, came)));
    pair_feed(&trial->pair, baseline->inputs[slot], runner);
    TRY(runner_run(runner) && pair_read(&trial->pair, runner, baseline->wanted[slot], *came));
    tally_sample(outputs, baseline->wanted[slot], *came, trial->tallies + slot * outputs->count);
    return true;
}

bool fidelity_measure(const Baseline *baseline, const Model *quantized, const Job *job,
                      Score *scores) {
    SCOPED_ARENA(scratch);
    const Outputs *outputs = baseline->outputs;
    Trial trial = {baseline};
    Plan *plan;
    const Graph *graph = quantized->graphs[baseline->graph->index];
    TRY(pair_create(&scratch, baseline->graph, outputs, graph, &trial.pair));
    PlanOptions options = {.kept = trial.pair.kept, .pool = job->pool};
    TRY(plan_create(&scratch, trial.pair.quantized, &options, &plan));
    trial.crew.plan = plan;
    TRY(crew_create(&scratch, job, &trial.crew));
    TRY(ALLOCATE(&scratch, trial.tallies, (baseline->count + 1) * outputs->count));
    TRY(job_for(job, "running the quantized model", baseline->count, try_sample, &trial));

    Tally *total = trial.tallies + baseline->count * outputs->count;
    for (size_t i = 0; i < baseline->count * outputs->count; i++)
        tally_merge(&total[i % outputs->count], &trial.tallies[i]);
    score_tallies(outputs, total, scores);
    return true;
}
