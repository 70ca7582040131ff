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

bool twin_set_gains(Arena *arena, Twin *twin, const float *gains, const float *offsets) {
    size_t channels = shape_channels(&twin->original->shape);
    float *inverses;
    TRY(DUPLICATE(arena, twin->gains, gains, channels) &&
        DUPLICATE(arena, twin->offsets, offsets, channels));
    TRY(ALLOCATE(arena, inverses, 3 * channels));
    for (size_t c = 0; c < channels; c++) {
        inverses[c] = gains[c] != 0 ? 1 / gains[c] : 0;
        inverses[channels + c] = -offsets[c] * inverses[c];
    }
    twin->inverses = inverses;
    return true;
}

static void map(const Twin *twin, const ErrorKernels *kernels, ChannelMap lines, const float *from,
                float *to) {
    lines.channels = shape_channels(&twin->original->shape);
    kernels->map_channels(&lines, from, to, tensor_elements(twin->original));
}

void twin_rescale(const Twin *twin, const ErrorKernels *kernels, const float *original,
                  const float *came, float *rescaled) {
    map(twin, kernels, (ChannelMap){twin->gains, twin->offsets, came}, original, rescaled);
}

void twin_rescale_gradient(const Twin *twin, const ErrorKernels *kernels, const float *gradient,
                           float *rescaled) {
    const float *zeros = twin->inverses + 2 * shape_channels(&twin->original->shape);
    map(twin, kernels, (ChannelMap){twin->inverses, zeros}, gradient, rescaled);
}

void twin_impose(const Twin *twin, const ErrorKernels *kernels, const float *came,
                 float *original) {
    if (!twin->gains) {
        memcpy(original, came, tensor_elements(twin->original) * sizeof *came);
        return;
    }
    const float *offsets = twin->inverses + shape_channels(&twin->original->shape);
    map(twin, kernels, (ChannelMap){twin->inverses, offsets, original}, came, original);
}
