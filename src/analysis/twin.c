#include "analysis/twin.h"

#include <math.h>
#include <string.h>

#include "analysis/outputs.h"

/* Whether the operator is the only reader of its input, and changes no more than its storage. */
static bool only_converts(const Graph *graph, const Operator *op) {
    if (!op || (op->code != OP_QUANTIZE && op->code != OP_DEQUANTIZE)) return false;
    const Tensor *input = op->inputs.items[0];
    return !input->data && graph_sole_consumer(graph, input) == op;
}

Twin twin_around(const Graph *quantized, const Tensor *tensor) {
    while (only_converts(quantized, tensor->producer))
        tensor = tensor->producer->inputs.items[0];
    Twin twin = {.first = tensor, .low = -INFINITY, .high = INFINITY};
    for (;; tensor = tensor->consumers[0]->outputs.items[0]) {
        if (type_is_code(tensor->type) && tensor->quantization.count == 1) {
            TareAffine affine = tensor_affine(tensor);
            twin.low = fmaxf(twin.low, tare_affine_dequantize(affine, affine.lowest));
            twin.high = fminf(twin.high, tare_affine_dequantize(affine, affine.highest));
            if (affine.scale > twin.step) twin.grid = tensor;
            twin.step = fmaxf(twin.step, affine.scale);
        }
        if (tensor->consumer_count != 1 || !only_converts(quantized, tensor->consumers[0])) break;
    }
    twin.last = tensor;
    return twin;
}

void twin_rescale(const Twin *twin, const float *original, const float *came, float *rescaled) {
    size_t count = tensor_elements(twin->original),
           channels = shape_channels(&twin->original->shape);
    for (size_t row = 0; row < count; row += channels)
        for (size_t c = 0; c < channels; c++)
            rescaled[row + c] = twin->gains[c] != 0
                                    ? twin->gains[c] * original[row + c] + twin->offsets[c]
                                    : came[row + c];
}

void twin_rescale_gradient(const Twin *twin, float *gradient) {
    size_t count = tensor_elements(twin->original),
           channels = shape_channels(&twin->original->shape);
    for (size_t row = 0; row < count; row += channels)
        for (size_t c = 0; c < channels; c++)
            gradient[row + c] = twin->gains[c] != 0 ? gradient[row + c] / twin->gains[c] : 0;
}

void twin_impose(const Twin *twin, const float *came, float *original) {
    size_t count = tensor_elements(twin->original),
           channels = shape_channels(&twin->original->shape);
    if (!twin->gains) {
        memcpy(original, came, count * sizeof *came);
        return;
    }
    for (size_t row = 0; row < count; row += channels)
        for (size_t c = 0; c < channels; c++)
            if (twin->gains[c] != 0)
                original[row + c] = (came[row + c] - twin->offsets[c]) / twin->gains[c];
}
