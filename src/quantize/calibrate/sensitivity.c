#include "quantize/calibrate/sensitivity.h"

#include <string.h>

#include "analysis/fold.h"
#include "engine/backward.h"

static const double SAMPLE_SHARE = 0.12;
enum { LEAST_SAMPLES = 8 };

/* As a share of the channel's width: deep enough for the few samples here to be clipped often. */
static const float TRIAL_DEPTH = 0.15F;

typedef struct Probe Probe;

typedef struct {
    const Probe *probe;
    Sweep *sweep;
    float *sums; /* of one sample */
    size_t turn;
} Prober;

struct Probe {
    const Subject *subject;
    const Outputs *outputs;
    const Score *scores;
    size_t *offsets; /* by tensor, and one past the last: where its sums begin */
    Runner **runners;
    Prober *probers;
    float *totals;
    float **bounds; /* by tensor */
};

static void seed(void *context, size_t index, const float *values, float *gradient) {
    const Prober *prober = context;
    score_seed(prober->probe->outputs, prober->probe->scores, index, prober->turn, values,
               gradient);
}

static bool add_sums(void *context, const Tensor *tensor, const float *values,
                     const float *gradient) {
    const Prober *prober = context;
    size_t channels = shape_channels(&tensor->shape);
    const Probe *probe = prober->probe;
    if (!is_real_activation(tensor) || !channels) return true;
    float *sums = prober->sums + probe->offsets[tensor->index];
    probe->subject->kernels->add_gradient_sums(values, gradient, tensor_elements(tensor) / channels,
                                               channels, probe->bounds[tensor->index], sums);
    for (size_t i = SUM_HIGH_EFFECT * channel_stride(channels);
         i < SUM_KINDS * channel_stride(channels); i++)
        sums[i] *= sums[i];
    return true;
}

static size_t sum_count(const Probe *probe) {
    return probe->offsets[probe->subject->runnable->tensor_count];
}

static bool probe_sample(void *context, size_t turn, int worker) {
    const Probe *probe = context;
    Prober *prober = &probe->probers[worker];
    Runner *runner = probe->runners[worker];
    prober->turn = turn;
    memset(prober->sums, 0, sum_count(probe) * sizeof *prober->sums);
    TRY(subject_load(probe->subject, probe->subject->fitting.items[turn], runner));
    return runner_run(runner) &&
           sweep_run(prober->sweep, runner, &(GradientObserver){seed, add_sums, prober});
}

static bool gather_sample(void *context, size_t turn, int worker) {
    (void)turn;
    const Probe *probe = context;
    const float *sums = probe->probers[worker].sums;
    for (size_t i = 0, count = sum_count(probe); i < count; i++)
        probe->totals[i] += isfinite(sums[i]) ? sums[i] : 0;
    return true;
}

static bool choose_trial_bounds(Arena *arena, const Subject *subject, size_t channels,
                                const Extremes *extremes, float **bounds) {
    size_t stride = channel_stride(channels),
           last = (tail_depth(subject->usable.count) - 1) * stride;
    TRY(ALLOCATE(arena, *bounds, 2 * stride));
    for (size_t c = 0; extremes->highs && c < channels; c++) {
        float high = extremes->highs[last + c], low = -extremes->lows[last + c];
        (*bounds)[c] = high - TRIAL_DEPTH * (high - low);
        (*bounds)[stride + c] = low + TRIAL_DEPTH * (high - low);
    }
    return true;
}

static Sensitivity summarize(const Tensor *tensor, const float *bounds, float *sums,
                             size_t samples) {
    size_t channels = shape_channels(&tensor->shape), stride = channel_stride(channels);
    float *gradient2 = sums + SUM_GRADIENT2 * stride, *live = sums + SUM_LIVE_GRADIENT2 * stride;
    float *mean = sums + SUM_VALUE * stride, *variance = sums + SUM_VALUE2 * stride;
    float *high_losses = sums + SUM_HIGH_EFFECT * stride,
          *low_losses = sums + SUM_LOW_EFFECT * stride;
    for (size_t c = 0; c < channels; c++) {
        float values = (float)MAX(samples * tensor_elements(tensor) / channels, 1);
        gradient2[c] /= (float)samples;
        live[c] /= (float)samples;
        high_losses[c] /= (float)samples;
        low_losses[c] /= (float)samples;
        mean[c] /= values;
        variance[c] = fmaxf(variance[c] / values - mean[c] * mean[c], 0);
    }
    return (Sensitivity){gradient2,       live,        mean,      variance, bounds,
                         bounds + stride, high_losses, low_losses};
}

static bool start_probers(Arena *arena, Probe *probe) {
    const Subject *subject = probe->subject;
    Pool *pool = subject->job->pool;
    Plan *plan;
    Backward *backward;
    PlanOptions options = {.mode = PLAN_KEEP_ALL, .pool = pool};
    TRY(plan_create(arena, subject->runnable, &options, &plan));
    TRY(subject_runners(arena, subject, plan, &probe->runners));
    TRY(backward_create(arena, subject->runnable, probe->outputs->tensors, pool, &backward));
    TRY(ALLOCATE(arena, probe->probers, pool_size(pool)));
    for (int worker = 0; worker < pool_size(pool); worker++) {
        Prober *prober = &probe->probers[worker];
        prober->probe = probe;
        TRY(sweep_create(arena, backward, &prober->sweep));
        TRY(ALLOCATE(arena, prober->sums, sum_count(probe)));
    }
    return true;
}

bool measure_sensitivity(Arena *arena, const Subject *subject, const Outputs *outputs,
                         const Score *scores, const Extremes *extremes,
                         Sensitivity **sensitivities) {
    SCOPED_ARENA(scratch);
    const Graph *graph = subject->runnable;
    Probe probe = {subject, outputs, scores};
    TRY(ALLOCATE(&scratch, probe.bounds, graph->tensor_count));
    TRY(ALLOCATE(&scratch, probe.offsets, graph->tensor_count + 1));
    for (size_t t = 0; t < graph->tensor_count; t++) {
        const Tensor *tensor = graph->tensors[t];
        size_t channels = is_real_activation(tensor) ? shape_channels(&tensor->shape) : 0;
        probe.offsets[t + 1] = probe.offsets[t] + SUM_KINDS * channel_stride(channels);
        if (channels)
            TRY(choose_trial_bounds(arena, subject, channels, &extremes[t], &probe.bounds[t]));
    }
    TRY(ALLOCATE(arena, probe.totals, sum_count(&probe)) && start_probers(&scratch, &probe));
    size_t samples = subject_affordable_samples(subject, LEAST_SAMPLES, SAMPLE_SHARE);
    TRY(job_fold(subject->job, "measuring sensitivity", samples, probe_sample, gather_sample,
                 &probe));
    TRY(ALLOCATE(arena, *sensitivities, graph->tensor_count));
    for (size_t t = 0; t < graph->tensor_count; t++)
        if (probe.bounds[t])
            (*sensitivities)[t] = summarize(graph->tensors[t], probe.bounds[t],
                                            probe.totals + probe.offsets[t], samples);
    return true;
}
