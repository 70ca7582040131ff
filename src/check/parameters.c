/* Rules for one tensor's scales and zero points. */
#include <math.h>

#include "check/checker.h"
#include "graph/values.h"

/* A constant's channel that is all zeros means the same at any scale. */
static bool channel_is_zero(const Tensor *tensor, size_t channel) {
    const Quantization *quantization = &tensor->quantization;
    if (!tensor->data || tensor->sparsity) return false;
    size_t count = tensor_elements(tensor), run = count;
    if (quantization->count > 1)
        run = shape_product(&tensor->shape, quantization->axis + 1, tensor->shape.rank);
    for (size_t first = channel * run; first < count; first += quantization->count * run)
        for (size_t i = first; i < first + run; i++)
            if (integer_at(tensor->type, tensor->data, i) != quantization->zero_points[channel])
                return false;
    return true;
}

/* The CPU kernels carry the sign of a weight channel's scale in its multiplier. */
static bool is_harmless(const Tensor *tensor, size_t channel) {
    float scale = tensor->quantization.scales[channel];
    if (isnormal(scale)) return tensor->data && tensor->quantization.count > 1;
    return isfinite(scale) && channel_is_zero(tensor, channel);
}

static void check_scale(Checker *checker, const Tensor *tensor) {
    const Quantization *quantization = &tensor->quantization;
    size_t worst = 0, count = 0;
    bool harmless = true;
    for (size_t channel = 0; channel < quantization->count; channel++) {
        float scale = quantization->scales[channel];
        if (scale > 0 && isnormal(scale)) continue;
        if (!count++) worst = channel;
        if (!harmless || is_harmless(tensor, channel)) continue;
        harmless = false;
        worst = channel;
    }
    if (!count) return;
    Effect effect = harmless ? EFFECT_WARNING : EFFECT_WRONG;
    const char *excuse =
        harmless ? ", which plain CPU kernels compute rightly but XNNPACK does not take" : "";
    if (quantization->count == 1)
        flag(checker, RULE_SCALE, effect, NULL, tensor,
             "its scale is not positive, finite and normal: it is %g%s", quantization->scales[0],
             excuse);
    else
        flag(checker, RULE_SCALE, effect, NULL, tensor,
             "%zu of its %zu scales are not positive, finite and normal: channel %zu has %g%s",
             count, quantization->count, worst, quantization->scales[worst], excuse);
}

static void check_zero_points(Checker *checker, const Tensor *tensor) {
    TareAffine codes = tare_affine_from(1, 0, type_codes(tensor->type));
    for (size_t channel = 0; channel < tensor->quantization.count; channel++) {
        int32_t zero_point = tensor->quantization.zero_points[channel];
        if (zero_point >= codes.lowest && zero_point <= codes.highest) continue;
        flag(checker, RULE_ZERO_POINT, EFFECT_WRONG, NULL, tensor,
             "its zero point, %d, is outside %s's %d to %d, so no code stands for 0", zero_point,
             tare_type_name(tensor->type), codes.lowest, codes.highest);
        return;
    }
}

void check_parameters(Checker *checker, const Tensor *tensor) {
    if (!type_is_code(tensor->type)) return;
    check_scale(checker, tensor);
    check_zero_points(checker, tensor);
}
