#include "graph/values.h"

#include <string.h>

#include "base/half.h"
#include "graph/sparsity.h"

static int64_t packed_at(const uint8_t *values, size_t index, size_t bits, bool is_signed) {
    int code = (values[index * bits / 8] >> (index * bits % 8)) & ((1 << bits) - 1);
    int sign = is_signed ? 1 << (bits - 1) : 0;
    return (code ^ sign) - sign;
}

int64_t integer_at(TareType type, const void *values, size_t index) {
    switch (type) {
    case TARE_INT8: return ((const int8_t *)values)[index];
    case TARE_UINT8: return ((const uint8_t *)values)[index];
    case TARE_BOOL: return ((const uint8_t *)values)[index] != 0;
    case TARE_INT16: return ((const int16_t *)values)[index];
    case TARE_UINT16: return ((const uint16_t *)values)[index];
    case TARE_INT32: return ((const int32_t *)values)[index];
    case TARE_UINT32: return ((const uint32_t *)values)[index];
    case TARE_INT64:
    case TARE_UINT64: return ((const int64_t *)values)[index];
    case TARE_INT4:
    case TARE_INT2: return packed_at(values, index, type_bits(type), true);
    case TARE_UINT4: return packed_at(values, index, type_bits(type), false);
    default: return 0;
    }
}

bool type_is_integer(TareType type) {
    switch (type) {
    case TARE_INT2:
    case TARE_INT4:
    case TARE_UINT4:
    case TARE_INT8:
    case TARE_UINT8:
    case TARE_INT16:
    case TARE_UINT16:
    case TARE_INT32:
    case TARE_UINT32:
    case TARE_INT64:
    case TARE_UINT64: return true;
    default: return false;
    }
}

static void dequantize_run(TareType type, const void *values, size_t first, size_t end, float scale,
                           int32_t zero_point, float *reals) {
    if (type == TARE_INT8) {
        for (size_t i = first; i < end; i++)
            reals[i] = scale * ((float)((const int8_t *)values)[i] - (float)zero_point);
        return;
    }
    for (size_t i = first; i < end; i++)
        reals[i] = (float)(scale * ((double)integer_at(type, values, i) - zero_point));
}

static void dequantize(const Tensor *tensor, const void *values, float *reals) {
    const Quantization *quantization = &tensor->quantization;
    size_t count = tensor_elements(tensor);
    if (!quantization->count) {
        dequantize_run(tensor->type, values, 0, count, 1, 0, reals);
        return;
    }
    size_t run = quantization->count == 1
                     ? count
                     : shape_product(&tensor->shape, quantization->axis + 1, tensor->shape.rank);
    for (size_t first = 0, channel = 0; first < count; first += run) {
        dequantize_run(tensor->type, values, first, first + run, quantization->scales[channel],
                       quantization->zero_points[channel], reals);
        if (++channel == quantization->count) channel = 0;
    }
}

bool tensor_to_reals(const Tensor *tensor, const void *values, float *reals) {
    size_t count = tensor_elements(tensor);
    switch (tensor->type) {
    case TARE_FLOAT32:
        if (count) memmove(reals, values, count * sizeof *reals);
        return true;
    case TARE_FLOAT16:
        for (size_t i = 0; i < count; i++)
            reals[i] = widen_half(((const uint16_t *)values)[i]);
        return true;
    case TARE_BFLOAT16:
        for (size_t i = 0; i < count; i++)
            reals[i] = float_from_bits((uint32_t)((const uint16_t *)values)[i] << 16);
        return true;
    case TARE_FLOAT64:
        for (size_t i = 0; i < count; i++)
            reals[i] = (float)((const double *)values)[i];
        return true;
    default:
        REQUIRE_SUPPORT(type_is_integer(tensor->type) || tensor->type == TARE_BOOL,
                        "tensor \"%.120s\" is %s, which tare cannot read as real numbers",
                        tensor->name, tare_type_name(tensor->type));
        dequantize(tensor, values, reals);
        return true;
    }
}

bool constant_dense(Arena *arena, const Tensor *constant, const void **values) {
    REQUIRE(constant->data, "tensor \"%.120s\" is not a constant", constant->name);
    *values = constant->data;
    if (!constant->sparsity) return true;
    void *dense = arena_allocate(arena, tensor_bytes(constant), 1);
    TRY(dense);
    sparsity_expand(constant, dense);
    *values = dense;
    return true;
}

bool constant_reals(Arena *arena, const Tensor *constant, const float **reals) {
    SCOPED_ARENA(scratch);
    const void *values;
    bool is_real = constant->type == TARE_FLOAT32;
    TRY(constant_dense(is_real ? arena : &scratch, constant, &values));
    if (is_real) {
        *reals = values;
        return true;
    }
    float *converted;
    TRY(ALLOCATE(arena, converted, tensor_elements(constant)));
    *reals = converted;
    return tensor_to_reals(constant, values, converted);
}
