#include "quantize/calibrate/extremes.h"

#include "ops/descriptor.h"

/* A softmax row whose maximum is below this is wholly masked, and says nothing of the others. */
static const float MASKED = -5e3F;

typedef enum { WATCH_VALUES = 1, WATCH_ROWS = 2 } Watch;

typedef struct {
    Extremes *extremes;
    float *scratch;
} Record;

typedef struct {
    const Subject *subject;
    Loudness *loudness;
    uint8_t *watches; /* by tensor */
    Record *records;  /* by worker; minima and maxima merge alike in any order */
} Measurement;

/* Its output takes its input's scale, so its own range is of no use. */
static bool only_reshapes(const Operator *op) {
    return op && (op->code == OP_RESHAPE || op->code == OP_PAD) && !op->inputs.items[0]->data;
}

static uint8_t choose_watch(const Tensor *tensor, bool by_channel) {
    uint8_t watch = by_channel || !only_reshapes(tensor->producer) ? WATCH_VALUES : 0;
    for (size_t i = 0; i < tensor->consumer_count; i++)
        if (tensor->consumers[i]->code == OP_SOFTMAX) watch |= WATCH_ROWS;
    return watch;
}

static void visit(void *context, const Tensor *tensor, const float *values, size_t turn,
                  int worker) {
    const Measurement *measurement = context;
    const StatisticsKernels *kernels = measurement->subject->kernels;
    const Record *record = &measurement->records[worker];
    Extremes *extremes = &record->extremes[tensor->index];
    size_t count = tensor_elements(tensor), channels = shape_channels(&tensor->shape);
    if (!count) return;
    if (turn == 0 && measurement->subject->recipe->is_fast)
        extremes->power = kernels->sum_squares(values, count) / (float)count;
    if (extremes->highs)
        kernels->rank_extremes(values, count / channels, channels, extremes->highs, extremes->lows,
                               record->scratch);
    else if (measurement->watches[tensor->index] & WATCH_VALUES)
        kernels->widen_range(values, count, &extremes->range.low, &extremes->range.high);
    if (measurement->loudness) {
        const Subject *subject = measurement->subject;
        float peak = fmaxf(kernels->peak(record->scratch, channels),
                           kernels->peak(record->scratch + channel_stride(channels), channels));
        loudness_add(&measurement->loudness[subject->usable.items[turn]], subject->runnable, tensor,
                     peak);
    }
    if (!(measurement->watches[tensor->index] & WATCH_ROWS)) return;
    for (size_t first = 0; first < count; first += channels) {
        Range row = EMPTY_RANGE;
        kernels->widen_range(values + first, channels, &row.low, &row.high);
        if (row.high > MASKED) extremes->lowest_peak = fminf(extremes->lowest_peak, row.high);
    }
}

static bool start_record(Arena *arena, const Graph *graph, bool by_channel, Record *record) {
    TRY(ALLOCATE(arena, record->extremes, graph->tensor_count));
    size_t widest = 0;
    for (size_t t = 0; t < graph->tensor_count; t++) {
        Extremes *extremes = &record->extremes[t];
        *extremes = (Extremes){.range = EMPTY_RANGE, .lowest_peak = INFINITY};
        if (!by_channel || !is_real_activation(graph->tensors[t])) continue;
        size_t stride = channel_stride(shape_channels(&graph->tensors[t]->shape));
        TRY(ALLOCATE(arena, extremes->highs, 2 * stride * TAIL_DEPTH));
        for (size_t i = 0; i < 2 * stride * TAIL_DEPTH; i++)
            extremes->highs[i] = -INFINITY;
        extremes->lows = extremes->highs + stride * TAIL_DEPTH;
        widest = MAX(widest, stride);
    }
    return ALLOCATE(arena, record->scratch, 2 * widest);
}

static void merge_ranks(float *into, const float *from, size_t stride) {
    for (size_t rank = 0; rank < TAIL_DEPTH; rank++) {
        float candidate = from[rank * stride];
        for (size_t place = rank; place < TAIL_DEPTH; place++) {
            float holder = into[place * stride];
            into[place * stride] = MAX(candidate, holder);
            candidate = MIN(candidate, holder);
        }
    }
}

static void merge(const Measurement *measurement, int workers, const Tensor *tensor) {
    Extremes *total = &measurement->records[0].extremes[tensor->index];
    size_t channels = total->highs ? shape_channels(&tensor->shape) : 0;
    for (int worker = 1; worker < workers; worker++) {
        const Extremes *part = &measurement->records[worker].extremes[tensor->index];
        total->range = range_union(total->range, part->range);
        total->power += part->power;
        total->lowest_peak = fminf(total->lowest_peak, part->lowest_peak);
        for (size_t c = 0; c < channels; c++) {
            merge_ranks(total->highs + c, part->highs + c, channel_stride(channels));
            merge_ranks(total->lows + c, part->lows + c, channel_stride(channels));
        }
    }
    for (size_t c = 0; c < channels; c++)
        total->range = range_union(total->range, (Range){-total->lows[c], total->highs[c]});
}

bool measure_extremes(Arena *arena, const Subject *subject, const Survey *survey,
                      const SurveyNotes *notes, Loudness *loudness, Extremes **extremes) {
    SCOPED_ARENA(scratch);
    const Graph *graph = subject->runnable;
    int workers = pool_size(subject->job->pool);
    bool by_channel = recipe_runs(subject->recipe, PASS_RANGES);
    Measurement measurement = {subject, loudness};
    TRY(ALLOCATE(&scratch, measurement.watches, graph->tensor_count));
    TRY(ALLOCATE(&scratch, measurement.records, workers));
    for (size_t t = 0; t < graph->tensor_count; t++)
        measurement.watches[t] = choose_watch(graph->tensors[t], by_channel);
    for (int worker = 0; worker < workers; worker++)
        TRY(start_record(worker ? &scratch : arena, graph, by_channel,
                         &measurement.records[worker]));
    TRY(survey_run(survey, subject->usable, visit, &measurement, notes));
    for (size_t t = 0; t < graph->tensor_count; t++)
        merge(&measurement, workers, graph->tensors[t]);
    *extremes = measurement.records[0].extremes;
    for (size_t i = 0; i < graph->operator_count; i++) {
        const Operator *op = graph->operators[i];
        if (!only_reshapes(op) || by_channel) continue;
        Range range = (*extremes)[op->inputs.items[0]->index].range;
        (*extremes)[op->outputs.items[0]->index].range =
            op->code == OP_PAD ? range_with_zero(range) : range;
    }
    return true;
}
