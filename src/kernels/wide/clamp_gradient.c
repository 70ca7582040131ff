#include "kernels/clamp_gradient.h"

#include "base/numbers.h"
#include "kernels/vector/vector.h"

static void pass(const float *gradient, const float *output, size_t count, float low, float high,
                 float *to) {
    for (size_t at = 0; at < count; at += LANES) {
        Floats value = floats_load(output + at);
        Ints inside = (value > floats_splat(low)) & (value < floats_splat(high));
        floats_store_part(to + at, (Floats)(inside & (Ints)floats_load(gradient + at)),
                          MIN(count - at, LANES));
    }
}

const ClampGradientKernels KERNEL_TABLE(clamp_gradient_kernels) = {pass};
