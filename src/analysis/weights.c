#include "analysis/weights.h"

#include <math.h>

#include "graph/values.h"
#include "ops/activation.h"
#include "ops/descriptor.h"

typedef struct {
    const Matching *matching;
    LayerError *layers;
} Weighing;

/* Over one output channel, with x the float weight and y the stored one. */
typedef struct {
    double xx, xy, yy;
} Products;

/* Looks behind an activation that the other model has fused. */
static const Operator *filter_behind(const Tensor *tensor) {
    RealBounds bounds;
    const Operator *op = tensor->producer;
    if (op && operator_clamps(op, &bounds)) op = op->inputs.items[0]->producer;
    const OpDescriptor *descriptor = op ? op_descriptor(op) : NULL;
    return descriptor && descriptor->quantization.filter ? op : NULL;
}

/* The weights' last axis goes by the input's channels, so they were divided by its gains. */
static const float *input_gains(const Matching *matching, const Operator *op,
                                const FilterRule *rule) {
    const Tensor *input = op->inputs.items[rule->data_slot];
    const Shape *shape = &op->inputs.items[rule->weights_slot]->shape;
    const Twin *twin = matching_twin(matching, input);
    bool fits = rule->channel_axis == 0 && shape_channels(shape) == shape_channels(&input->shape);
    return twin && fits ? twin->gains : NULL;
}

static void sum_products(const Shape *shape, int axis, const float *original, const float *stored,
                         const float *gains, Products *channels) {
    size_t width = shape_channels(shape), rows = shape_elements(shape) / width;
    size_t rows_in_channel = rows / (size_t)shape->dims[0];
    for (size_t row = 0; row < rows; row++, original += width, stored += width) {
        Products sums = {0};
        for (size_t i = 0; i < width; i++) {
            double x = original[i], y = stored[i];
            if (gains && gains[i] == 0) continue;
            if (gains) x /= gains[i];
            Products *into = axis ? &channels[i] : &sums;
            *into = (Products){into->xx + x * x, into->xy + x * y, into->yy + y * y};
        }
        if (axis) continue;
        Products *into = &channels[row / rows_in_channel];
        *into = (Products){into->xx + sums.xx, into->xy + sums.xy, into->yy + sums.yy};
    }
}

static WeightError sum_up(const Products *channels, size_t count, bool is_rescaled) {
    WeightError error = {.are_known = true, .worst_channel_sqnr = MAX_DECIBELS};
    double signal = 0, noise = 0;
    for (const Products *p = channels; p < channels + count; p++) {
        double gain = is_rescaled && p->xy != 0 ? p->xy / p->xx : 1;
        double own = gain * gain * p->xx, lost = fmax(p->yy - 2 * gain * p->xy + own, 0);
        signal += own;
        noise += lost;
        if (own > 0) error.worst_channel_sqnr = fmin(error.worst_channel_sqnr, decibels(own, lost));
    }
    error.sqnr = decibels(signal, noise);
    return error;
}

static bool weigh_layer(void *context, size_t index, int worker) {
    (void)worker;
    const Weighing *weighing = context;
    const Twin *twin = &weighing->matching->twins[index];
    const Operator *ours = filter_behind(twin->original), *theirs = filter_behind(twin->first);
    if (!ours || !theirs || ours->code != theirs->code) return true;
    if (ours != twin->original->producer && theirs != twin->first->producer) return true;
    const FilterRule *rule = op_descriptor(ours)->quantization.filter;
    const Tensor *original = ours->inputs.items[rule->weights_slot];
    const Tensor *stored = theirs->inputs.items[rule->weights_slot];
    if (!original->data || !stored->data || !shape_equal(&original->shape, &stored->shape))
        return true;

    SCOPED_ARENA(scratch);
    size_t count = (size_t)original->shape.dims[rule->channel_axis];
    const float *wanted, *came;
    Products *channels;
    TRY(constant_reals(&scratch, original, &wanted) && constant_reals(&scratch, stored, &came));
    TRY(ALLOCATE(&scratch, channels, count));
    sum_products(&original->shape, rule->channel_axis, wanted, came,
                 input_gains(weighing->matching, ours, rule), channels);
    WeightError *error = &weighing->layers[index].weights;
    *error = sum_up(channels, count, weighing->matching->is_rescaled);
    error->share_scale = stored->quantization.count == 1 && count > 1;
    return true;
}

bool measure_weights(const Matching *matching, Pool *pool, LayerError *layers) {
    return pool_for(pool, matching->count, weigh_layer, &(Weighing){matching, layers});
}
