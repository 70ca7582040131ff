#include "quantize/calibrate/suspicions.h"

#include <string.h>

#include "data/normalize.h"

enum { ENOUGH_SAMPLES = 20, LEAST_PICTURE_SIDE = 20, MOST_PAIRS = 4096 };

/* Neighbours in a photograph or a spectrogram correlate far more than this. */
static const double NOISE_CORRELATION = 0.08;

/* A pinned range that the samples pass by less than this is taken to be meant. */
static const float NARROW_FACTOR = 1.1F;

/* Between values of one channel that are `stride` apart, in the first samples. */
static double correlation(const Baseline *baseline, size_t input, size_t stride) {
    const Tensor *tensor = baseline->graph->inputs.items[input];
    size_t count = tensor_elements(tensor), channels = shape_channels(&tensor->shape);
    size_t step = channels * (count / channels / MOST_PAIRS | 1);
    double pairs = 0, sum = 0, squares = 0, products = 0;
    for (size_t sample = 0; sample < MIN(baseline->count, 2); sample++) {
        const float *values = baseline->inputs[sample][input];
        for (size_t i = 0; i + stride < count; i += step) {
            pairs++;
            sum += values[i];
            squares += (double)values[i] * values[i];
            products += (double)values[i] * values[i + stride];
        }
    }
    double centre = sum * sum / pairs;
    return (products - centre) / (squares - centre);
}

static bool looks_like_noise(const Baseline *baseline, size_t input) {
    const Shape *shape = &baseline->graph->inputs.items[input]->shape;
    if (shape->rank != 4 || shape->dims[2] < LEAST_PICTURE_SIDE) return false;
    if (MAX(shape->dims[1], shape->dims[3]) < LEAST_PICTURE_SIDE) return false;
    return fabs(correlation(baseline, input, shape_channels(shape))) < NOISE_CORRELATION &&
           fabs(correlation(baseline, input, shape_product(shape, 2, 4))) < NOISE_CORRELATION;
}

static bool all_alike(const Baseline *baseline) {
    TensorList inputs = baseline->graph->inputs;
    for (size_t sample = 1; sample < baseline->count; sample++)
        for (size_t i = 0; i < inputs.count; i++)
            if (memcmp(baseline->inputs[sample][i], baseline->inputs[0][i],
                       tensor_bytes(inputs.items[i])) != 0)
                return false;
    return baseline->count > 1;
}

/* Metadata that cannot be read is no reason to stop here. */
static bool find_stated_range(const Graph *graph, size_t input, Range *range) {
    Normalization stated;
    if (graph->index || !tflite_input_normalization(graph->model, input, &stated) || !stated.count)
        return false;
    normalization_range(&stated, &range->low, &range->high);
    return true;
}

static void warn_of_input(const Subject *subject, const Baseline *baseline, size_t input,
                          Range seen) {
    const char *name = graph_input_name(subject->runnable, input);
    Range stated;
    if (seen.low == seen.high) {
        job_warn(subject->job,
                 "input \"%s\" is the constant %g in every sample, so its range is a guess; give "
                 "real samples or --range, or --state if it is recurrent state",
                 name, seen.low);
    } else if (looks_like_noise(baseline, input)) {
        job_warn(subject->job,
                 "the samples of \"%s\" look like random noise, which gives ranges that real data "
                 "does not fit; calibrate on real inputs",
                 name);
    } else if (find_stated_range(subject->runnable, input, &stated)) {
        float slack = (stated.high - stated.low) / 10;
        if (seen.low < stated.low - slack || seen.high > stated.high + slack ||
            seen.high - seen.low < 6 * slack)
            job_warn(subject->job,
                     "the samples of \"%s\" span %g to %g, but the model's stated normalization "
                     "gives %g to %g; check their preprocessing",
                     name, seen.low, seen.high, stated.low, stated.high);
    }
}

void warn_of_doubtful_samples(const Subject *subject, const Extremes *extremes,
                              const Baseline *baseline) {
    if (subject->usable.count < ENOUGH_SAMPLES)
        job_warn(subject->job,
                 "too few samples (%zu) to show the ranges of real data; give %d or more",
                 subject->usable.count, ENOUGH_SAMPLES);
    if (all_alike(baseline))
        job_warn(subject->job, "the samples seem to be copies of one; give varied, real inputs");
    TensorList inputs = subject->runnable->inputs;
    for (size_t i = 0; i < inputs.count; i++)
        if (is_real_activation(inputs.items[i]) && tensor_elements(inputs.items[i]))
            warn_of_input(subject, baseline, i, extremes[inputs.items[i]->index].range);
}

void warn_of_narrow_pins(const Subject *subject, const Range *ranges) {
    for (size_t i = 0; i < subject->recipe->range_count; i++) {
        const PinnedRange *pin = &subject->recipe->ranges[i];
        const Tensor *tensor = find_named_tensor(subject->graph, pin->name);
        if (!tensor) continue;
        Range seen = ranges[tensor->index];
        if (range_span(range_union(seen, pin->range)) > NARROW_FACTOR * range_span(pin->range))
            job_warn(subject->job,
                     "--range pins \"%s\" to %g:%g, which clips the samples: they span %g to %g",
                     pin->name, pin->range.low, pin->range.high, seen.low, seen.high);
    }
}
