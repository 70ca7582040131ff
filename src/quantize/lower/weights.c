#include "quantize/lower/weights.h"

#include <float.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/wide/convert.h"
#include "kernels/wide/statistics.h"

/* Half of an int32 accumulator, and half of the 40 bits that NPUs give a 64-bit bias. */
static const float NARROW_BIAS_LIMIT = 0x1p30F, WIDE_BIAS_LIMIT = 0x1p38F;

/* XNNPACK refuses multipliers from 256 up, and 64-bit accumulators from 128. */
static const float LARGEST_MULTIPLIER = 127, LEAST_MULTIPLIER = 0x1p-31F;

void quantize_values(const Backend *backend, const float *values, size_t count, TareAffine affine,
                     TareType type, void *codes) {
    /* The kernel reads past the end, which a constant at the end of a file does not allow. */
    enum { REST = KERNEL_OVERREAD / sizeof(float) };
    MapKernel *quantize = WIDE_KERNELS(convert_kernels, backend)->quantize;
    Conversion conversion = {type, affine.scale, affine.zero_point};
    size_t most = count > REST ? count - REST : 0;
    float rest[2 * REST] = {0};
    memcpy(rest, values + most, (count - most) * sizeof *rest);
    if (most) quantize(&conversion, (const void *[]){values}, codes, most);
    if (count)
        quantize(&conversion, (const void *[]){rest}, (char *)codes + type_bytes(type, most),
                 count - most);
}

Range constant_range(const Tensor *constant) {
    Range range = EMPTY_RANGE;
    for (const float *value = constant->data, *end = value + tensor_elements(constant); value < end;
         value++)
        range = (Range){MIN(*value, range.low), MAX(*value, range.high)};
    return range;
}

bool takes_channel_scales(const TareRecipe *recipe, const Operator *op) {
    return !recipe->per_tensor_weights &&
           (op->code != OP_FULLY_CONNECTED || recipe->target->per_channel_dense);
}

/* Products that all pull one way must fit the half of the accumulator that the bias leaves. */
static float least_scale_for_products(const float *weights, size_t count) {
    if ((double)count * INT8_MAX * UINT8_MAX < NARROW_BIAS_LIMIT) return 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fabsf(weights[i]);
    return (float)(1.02 * sum * UINT8_MAX / NARROW_BIAS_LIMIT);
}

/* Weights that were trained or stored with one scale are exact at that scale. */
static bool lie_on_steps(const float *weights, size_t count, float scale) {
    for (size_t i = 0; i < count; i++)
        if (fabsf(remainderf(weights[i], scale)) > 1e-4F * scale) return false;
    return true;
}

bool natural_weight_scales(const Backend *backend, const Linear *layer, float *scales) {
    const StatisticsKernels *kernels = WIDE_KERNELS(statistics_kernels, backend);
    const float *weights = layer->weights->data;
    float largest = 0;
    size_t row = layer->outputs_last ? 1 : layer->taps * layer->depth;
    for (size_t output = 0; output < layer->outputs; output++) {
        const float *own = weights + linear_offset(layer, output, 0);
        float peak = layer->outputs_last ? fabsf(*own) : kernels->peak(own, row);
        for (size_t tap = 1; layer->outputs_last && tap < layer->taps; tap++) {
            float magnitude = fabsf(own[tap * layer->outputs]);
            if (magnitude > peak || isnan(magnitude)) peak = magnitude;
        }
        REQUIRE(isfinite(peak), "the weights \"%s\" hold NaN or infinity", layer->weights->name);
        scales[output] = fmaxf(tare_affine_symmetric(-peak, peak, TARE_CODES_INT8).scale,
                               least_scale_for_products(own, row));
        largest = fmaxf(largest, scales[output]);
    }
    if (lie_on_steps(weights, tensor_elements(layer->weights), largest))
        level_scales(scales, layer->outputs);
    return true;
}

static bool output_lies_on_steps(const Linear *layer, size_t output, float scale) {
    const float *weights = layer->weights->data;
    for (size_t tap = 0; tap < layer->taps; tap++)
        if (!lie_on_steps(weights + linear_offset(layer, output, tap), layer->depth, scale))
            return false;
    return true;
}

void find_learned_scales(const Linear *layer, float *scales) {
    for (size_t output = 0; output < layer->outputs; output++) {
        for (int largest_code = INT8_MAX; largest_code > 0; largest_code--) {
            float scale = scales[output] * (INT8_MAX / (float)largest_code);
            if (!output_lies_on_steps(layer, output, scale)) continue;
            scales[output] = scale;
            break;
        }
    }
}

float least_scale_for_bias(const Linear *layer, float bias) {
    float limit = layer->data->type == TARE_INT16 ? WIDE_BIAS_LIMIT : NARROW_BIAS_LIMIT;
    return fmaxf(fabsf(bias) / limit, 2 * FLT_MIN) / tensor_scale(layer->data, 0);
}

Range legal_weight_scales(const Linear *layer) {
    float ratio = tensor_scale(layer->output, 0) / tensor_scale(layer->data, 0);
    return (Range){ratio * LEAST_MULTIPLIER, ratio * LARGEST_MULTIPLIER};
}

void level_scales(float *scales, size_t count) {
    float largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmaxf(largest, scales[i]);
    for (size_t i = 0; i < count; i++)
        scales[i] = largest;
}

void round_weights(const Backend *backend, const Linear *layer, const float *scales,
                   int8_t *codes) {
    const float *weights = layer->weights->data;
    for (size_t output = 0; output < layer->outputs; output++) {
        TareAffine affine = {scales[output], 0, -INT8_MAX, INT8_MAX};
        size_t first = linear_offset(layer, output, 0);
        if (!layer->outputs_last)
            quantize_values(backend, weights + first, layer->taps * layer->depth, affine, TARE_INT8,
                            codes + first);
        for (size_t tap = 0; layer->outputs_last && tap < layer->taps; tap++) {
            size_t at = linear_offset(layer, output, tap);
            codes[at] = (int8_t)tare_affine_quantize(affine, weights[at], TARE_ROUND_AWAY);
        }
    }
}

bool store_weights(Arena *arena, const Linear *layer, Tensor *weights, const int8_t *codes,
                   const float *scales, bool per_channel) {
    weights->type = TARE_INT8;
    weights->quantization = (Quantization){.count = per_channel ? layer->outputs : 1,
                                           .axis = per_channel ? layer->rule->channel_axis : 0,
                                           .scales = scales};
    tensor_set_data(weights, codes);
    return ALLOCATE(arena, weights->quantization.zero_points, weights->quantization.count);
}

bool store_bias(Arena *arena, const Linear *layer, const float *biases) {
    Tensor *bias = layer->bias;
    bool is_wide = layer->data->type == TARE_INT16;
    bias->type = is_wide ? TARE_INT64 : TARE_INT32;
    float *scales;
    void *codes = arena_allocate(arena, tensor_bytes(bias), 1);
    TRY(codes && ALLOCATE(arena, scales, layer->outputs));
    for (size_t o = 0; o < layer->outputs; o++) {
        REQUIRE(isfinite(biases[o]), "the bias \"%s\" holds NaN or infinity", bias->name);
        double scale = (double)tensor_scale(layer->data, 0) * tensor_scale(layer->weights, o);
        int64_t code = tare_bias_quantize(biases[o], scale, is_wide ? 64 : 32);
        scales[o] = (float)scale;
        if (is_wide)
            ((int64_t *)codes)[o] = code;
        else
            ((int32_t *)codes)[o] = (int32_t)code;
    }
    const Quantization *weights = &layer->weights->quantization;
    bias->quantization = (Quantization){weights->count, 0, scales, weights->zero_points};
    tensor_set_data(bias, codes);
    return true;
}
