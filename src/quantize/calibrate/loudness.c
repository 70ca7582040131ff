#include "quantize/calibrate/loudness.h"

#include "quantize/calibrate/screen.h"
#include "quantize/sort.h"

/* Beside the sample that this share of all lie under: how loud the loudest must be for a second
 * calibration to pay, and from where on a sample then counts as loud. */
static const float QUIET_SHARE = 0.85F, WORTHWHILE_FACTOR = 2.5F, LOUD_FACTOR = 1.6F;
enum { LEAST_SAMPLES = 16 };

void loudness_add(Loudness *loudness, const Graph *graph, const Tensor *tensor, float peak) {
    if (!isnormal(peak)) return;
    const Operator *op = tensor->producer;
    size_t section = op ? 1 + op->position * (SECTIONS - 1) / graph->operator_count : 0;
    loudness->log_peaks[section] += logf(peak);
    loudness->tensors[section]++;
}

static float level(const Loudness *loudness, size_t section) {
    float tensors = loudness->tensors[section];
    return tensors > 0 ? loudness->log_peaks[section] / tensors : -INFINITY;
}

bool mark_loud_samples(const Subject *subject, const Loudness *loudness, uint8_t *verdicts,
                       size_t *marked) {
    SCOPED_ARENA(scratch);
    SampleList usable = subject->usable;
    float *levels;
    *marked = 0;
    if (usable.count < LEAST_SAMPLES) return true;
    TRY(ALLOCATE(&scratch, levels, usable.count));
    for (size_t section = 0; section < SECTIONS; section++) {
        for (size_t i = 0; i < usable.count; i++)
            levels[i] = level(&loudness[usable.items[i]], section);
        sort_floats(levels, usable.count);
        float quiet = levels[(size_t)(QUIET_SHARE * (float)(usable.count - 1))];
        if (!isfinite(quiet) || levels[usable.count - 1] < quiet + logf(WORTHWHILE_FACTOR))
            continue;
        for (size_t i = 0; i < usable.count && *marked < usable.count / 4; i++) {
            uint8_t *verdict = &verdicts[usable.items[i]];
            if (*verdict != SAMPLE_USABLE ||
                level(&loudness[usable.items[i]], section) < quiet + logf(LOUD_FACTOR))
                continue;
            *verdict = SAMPLE_LOUD;
            ++*marked;
        }
    }
    return true;
}
