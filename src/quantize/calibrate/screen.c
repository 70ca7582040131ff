#include "quantize/calibrate/screen.h"

#include "base/noise.h"
#include "quantize/masks.h"
#include "quantize/sort.h"

/* Real data thins out gradually, however loud its rare events are. An outlier stands past a gap. */
static const float OUTLIER_GAP = 12;
enum { SAMPLES_PER_OUTLIER = 20, LEAST_SAMPLES_TO_JUDGE = 8, MOST_NAMED = 20 };

/* With fewer samples than this, none can be spared from fitting. */
enum { LEAST_TO_HOLD_OUT = 10 };

enum {
    LEAST_PROOF = 2,
    SAMPLES_PER_PROOF = 6,
    MOST_PROOF = 64,
    SAMPLES_PER_FAST_PROOF = 32,
    MOST_FAST_PROOF = 8
};
static const size_t KEPT_BYTES = (size_t)256 << 20, FAST_KEPT_BYTES = (size_t)32 << 20;

float input_peak(const Subject *subject, const Tensor *input, const float *values) {
    size_t count = tensor_elements(input);
    float peak = subject->kernels->peak(values, count);
    if (isfinite(peak) || !is_softmax_mask(subject->runnable, input)) return peak;
    peak = 0;
    for (size_t i = 0; i < count && isfinite(peak); i++)
        if (values[i] != -INFINITY && !(fabsf(values[i]) <= peak)) peak = fabsf(values[i]);
    return peak;
}

typedef struct {
    const Subject *subject;
    void ***inputs; /* by worker, then input */
    float *peaks;   /* by input, then sample */
} Screening;

static bool measure_sample(void *context, size_t sample, int worker) {
    const Screening *screening = context;
    const Subject *subject = screening->subject;
    TensorList inputs = subject->runnable->inputs;
    TRY(feed_read(subject->feed, sample, screening->inputs[worker]));
    for (size_t i = 0; i < inputs.count; i++)
        if (is_real_activation(inputs.items[i]))
            screening->peaks[i * feed_count(subject->feed) + sample] =
                input_peak(subject, inputs.items[i], screening->inputs[worker][i]);
    return true;
}

static void mark_outliers(const float *peaks, size_t count, float *sorted, uint8_t *verdicts) {
    size_t finite = 0;
    for (size_t sample = 0; sample < count; sample++) {
        if (isfinite(peaks[sample]))
            sorted[finite++] = peaks[sample];
        else
            verdicts[sample] = SAMPLE_BROKEN;
    }
    if (finite < LEAST_SAMPLES_TO_JUDGE) return;
    sort_floats(sorted, finite);
    for (size_t last = finite - 1 - MAX(finite / SAMPLES_PER_OUTLIER, 1); last + 1 < finite;
         last++) {
        /* If the rest are all 0, the few that are not are the only data there is. */
        if (sorted[last] == 0 || sorted[last + 1] < OUTLIER_GAP * sorted[last]) continue;
        for (size_t sample = 0; sample < count; sample++)
            if (verdicts[sample] == SAMPLE_USABLE && peaks[sample] > sorted[last])
                verdicts[sample] = SAMPLE_OUTLYING;
        return;
    }
}

bool screen_samples(const Subject *subject, uint8_t *verdicts) {
    SCOPED_ARENA(scratch);
    TensorList inputs = subject->runnable->inputs;
    size_t count = feed_count(subject->feed);
    Screening screening = {subject};
    int workers = pool_size(subject->job->pool);
    float *sorted;
    TRY(ALLOCATE(&scratch, screening.peaks, inputs.count * count));
    TRY(ALLOCATE(&scratch, sorted, count) && ALLOCATE(&scratch, screening.inputs, workers));
    for (int worker = 0; worker < workers; worker++)
        TRY(allocate_inputs(&scratch, subject->runnable, &screening.inputs[worker]));
    TRY(job_for(subject->job, "reading samples", count, measure_sample, &screening));
    for (size_t i = 0; i < inputs.count; i++)
        mark_outliers(screening.peaks + i * count, count, sorted, verdicts);
    return true;
}

bool list_samples(Arena *arena, const Subject *subject, const uint8_t *verdicts, Verdict verdict,
                  SampleList *list) {
    size_t *items, count = 0;
    for (size_t sample = 0; sample < feed_count(subject->feed); sample++)
        count += verdicts[sample] == verdict;
    TRY(ALLOCATE(arena, items, count));
    *list = (SampleList){items, count};
    for (size_t sample = 0; sample < feed_count(subject->feed); sample++)
        if (verdicts[sample] == verdict) *items++ = sample;
    return true;
}

size_t most_samples_in_memory(const Subject *subject) {
    const Graph *graph = subject->runnable;
    size_t bytes = 1;
    for (size_t i = 0; i < graph->inputs.count; i++)
        bytes += tensor_bytes(graph->inputs.items[i]);
    for (size_t i = 0; i < graph->outputs.count; i++)
        bytes += tensor_bytes(graph->outputs.items[i]);
    return MAX((subject->recipe->is_fast ? FAST_KEPT_BYTES : KEPT_BYTES) / bytes, LEAST_PROOF);
}

static size_t proof_count(const Subject *subject, size_t usable) {
    bool is_fast = subject->recipe->is_fast;
    if (!is_fast && usable < LEAST_TO_HOLD_OUT) return usable;
    size_t count = is_fast ? CLAMP(usable / SAMPLES_PER_FAST_PROOF, LEAST_PROOF, MOST_FAST_PROOF)
                           : CLAMP(usable / SAMPLES_PER_PROOF, LEAST_PROOF, MOST_PROOF);
    return MIN(count, MIN(most_samples_in_memory(subject), usable));
}

bool deal_samples(Arena *arena, Subject *subject, const uint8_t *verdicts) {
    TRY(list_samples(arena, subject, verdicts, SAMPLE_USABLE, &subject->usable));
    size_t count = subject->usable.count, *order;
    REQUIRE(count, "every sample holds NaN or infinity, starting with %s",
            feed_name(subject->feed, 0).text);
    /* Samples often come sorted by class or by time. */
    TRY(DUPLICATE(arena, order, subject->usable.items, count));
    for (size_t i = 1; i < count; i++) {
        size_t other = noise_bits(i) % (i + 1), moved = order[other];
        order[other] = order[i];
        order[i] = moved;
    }
    size_t held = proof_count(subject, count);
    subject->held_out = (SampleList){order + count - held, held};
    subject->fitting = (SampleList){order, held < count ? count - held : count};
    return true;
}

bool drop_skipped_samples(Arena *arena, Subject *subject, const uint8_t *verdicts) {
    size_t *kept, count = 0;
    TRY(ALLOCATE(arena, kept, subject->fitting.count));
    for (size_t i = 0; i < subject->fitting.count; i++)
        if (verdicts[subject->fitting.items[i]] == SAMPLE_USABLE)
            kept[count++] = subject->fitting.items[i];
    subject->fitting = count ? (SampleList){kept, count} : subject->held_out;
    return list_samples(arena, subject, verdicts, SAMPLE_USABLE, &subject->usable);
}

void warn_of_skipped_samples(const Subject *subject, const uint8_t *verdicts) {
    size_t skipped = 0;
    for (size_t sample = 0; sample < feed_count(subject->feed); sample++) {
        if (!is_skipped(verdicts[sample]) || ++skipped > MOST_NAMED) continue;
        job_warn(subject->job, "skipped %s: %s", feed_name(subject->feed, sample).text,
                 verdicts[sample] == SAMPLE_BROKEN
                     ? "it holds NaN or infinity"
                     : "its values dwarf those of the other samples; --keep-outliers keeps it");
    }
    if (skipped > MOST_NAMED)
        job_warn(subject->job, "skipped %zu more samples, which the JSON report lists",
                 skipped - MOST_NAMED);
}
