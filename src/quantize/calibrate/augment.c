#include "quantize/calibrate/augment.h"

/* Brightness is a share of the sample's range; contrast is a factor about its mean. */
static const struct {
    float brightness, contrast;
} variants[] = {{0, 1.6F}, {0.2F, 1.3F}, {-0.2F, 1.3F}, {0.3F, 0.8F}, {0, 2.2F}, {-0.3F, 0.8F}};

static bool is_image(const Graph *graph, const Feed *feed, size_t input) {
    return is_real_activation(graph->inputs.items[input]) && feed_is_image(feed, input);
}

bool has_image_input(const Graph *graph, const Feed *feed) {
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (is_image(graph, feed, i)) return true;
    return false;
}

void relight_images(const Subject *subject, size_t turn, void *const *inputs) {
    TensorList tensors = subject->runnable->inputs;
    float brightness = variants[turn % COUNT_OF(variants)].brightness;
    float contrast = variants[turn % COUNT_OF(variants)].contrast;
    for (size_t input = 0; input < tensors.count; input++) {
        if (!is_image(subject->runnable, subject->feed, input)) continue;
        float *values = inputs[input];
        size_t count = tensor_elements(tensors.items[input]);
        Range range = EMPTY_RANGE;
        subject->kernels->widen_range(values, count, &range.low, &range.high);
        double sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += values[i];
        float mean = (float)(sum / (double)MAX(count, 1));
        float shift = mean * (1 - contrast) + brightness * (range.high - range.low);
        for (size_t i = 0; i < count; i++)
            values[i] = CLAMP(values[i] * contrast + shift, range.low, range.high);
    }
}
