#include "quantize/calibrate/methods.h"

#include "quantize/calibrate/histogram.h"

/* The moving average depends on the samples' order, so threads measure a batch and one folds it. */
enum { AVERAGE_BATCH = 64 };
static const float AVERAGE_MEMORY = 0.95F;

typedef struct {
    const StatisticsKernels *kernels;
    size_t tensor_count;
    Range *ranges; /* by turn, then tensor */
} Batch;

static void widen_sample(void *context, const Tensor *tensor, const float *values, size_t turn,
                         int worker) {
    (void)worker;
    const Batch *batch = context;
    Range *range = &batch->ranges[turn * batch->tensor_count + tensor->index];
    batch->kernels->widen_range(values, tensor_elements(tensor), &range->low, &range->high);
}

static Range blend(Range average, Range latest) {
    if (range_is_empty(average) || range_is_empty(latest)) return range_union(average, latest);
    return (Range){AVERAGE_MEMORY * average.low + (1 - AVERAGE_MEMORY) * latest.low,
                   AVERAGE_MEMORY * average.high + (1 - AVERAGE_MEMORY) * latest.high};
}

static bool average_ranges(const Subject *subject, const Survey *survey, Range *ranges) {
    SCOPED_ARENA(scratch);
    size_t tensors = subject->runnable->tensor_count;
    Batch batch = {.kernels = subject->kernels, .tensor_count = tensors};
    Range *averages;
    TRY(ALLOCATE(&scratch, batch.ranges, AVERAGE_BATCH * tensors));
    TRY(ALLOCATE(&scratch, averages, tensors));
    for (size_t t = 0; t < tensors; t++)
        averages[t] = EMPTY_RANGE;
    for (size_t first = 0; first < subject->usable.count; first += AVERAGE_BATCH) {
        SampleList samples = {subject->usable.items + first,
                              MIN(subject->usable.count - first, (size_t)AVERAGE_BATCH)};
        for (size_t i = 0; i < samples.count * tensors; i++)
            batch.ranges[i] = EMPTY_RANGE;
        TRY(survey_run(survey, samples, widen_sample, &batch, NULL));
        for (size_t i = 0; i < samples.count * tensors; i++)
            averages[i % tensors] =
                blend(averages[i % tensors], range_clamped(batch.ranges[i], ranges[i % tensors]));
    }
    for (size_t t = 0; t < tensors; t++)
        ranges[t] = averages[t];
    return true;
}

typedef struct {
    const TareRecipe *recipe;
    int workers;
    ValueHistogram **histograms; /* by tensor, then worker; NULL where there is nothing to cut */
    Range *ranges;
} Counting;

static void count_values(void *context, const Tensor *tensor, const float *values, size_t turn,
                         int worker) {
    (void)turn;
    ValueHistogram *histograms = ((Counting *)context)->histograms[tensor->index];
    if (histograms) histogram_add(&histograms[worker], values, tensor_elements(tensor));
}

static bool cut_histogram(void *context, size_t tensor, int worker) {
    (void)worker;
    const Counting *counting = context;
    const TareRecipe *recipe = counting->recipe;
    ValueHistogram *total = counting->histograms[tensor];
    if (!total) return true;
    for (const ValueHistogram *part = total + 1; part < total + counting->workers; part++) {
        total->zeros += part->zeros;
        for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
            total->bins[bin] += part->bins[bin];
    }
    int steps = recipe_activation_type(recipe) == TARE_INT16 ? UINT16_MAX : UINT8_MAX;
    if (recipe->calibration == CALIBRATION_PERCENTILE)
        counting->ranges[tensor] = range_by_percentile(total, recipe->percentile);
    else if (recipe->calibration == CALIBRATION_MSE)
        counting->ranges[tensor] = range_by_squared_error(total, steps);
    else
        counting->ranges[tensor] = range_by_entropy(total, steps);
    return true;
}

static bool cut_tails(const Subject *subject, const Survey *survey, Range *ranges) {
    SCOPED_ARENA(scratch);
    size_t tensors = subject->runnable->tensor_count;
    Counting counting = {subject->recipe, pool_size(subject->job->pool), NULL, ranges};
    TRY(ALLOCATE(&scratch, counting.histograms, tensors));
    for (size_t t = 0; t < tensors; t++) {
        float width = ranges[t].high - ranges[t].low;
        if (!is_real_activation(subject->runnable->tensors[t]) || !isnormal(width)) continue;
        TRY(ALLOCATE(&scratch, counting.histograms[t], counting.workers));
        for (int worker = 0; worker < counting.workers; worker++)
            counting.histograms[t][worker].range = ranges[t];
    }
    return survey_run(survey, subject->usable, count_values, &counting, NULL) &&
           pool_for(subject->job->pool, tensors, cut_histogram, &counting);
}

bool apply_calibration_method(const Subject *subject, const Survey *survey, Range *ranges) {
    Calibration method = subject->recipe->calibration;
    if (method == CALIBRATION_AUTO || method == CALIBRATION_MINMAX) return true;
    return method == CALIBRATION_EMA ? average_ranges(subject, survey, ranges)
                                     : cut_tails(subject, survey, ranges);
}
