#include "graph/tensor.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

static const struct {
    const char *name;
    size_t bits;
} types[TARE_TYPE_COUNT] = {
    [TARE_FLOAT32] = {"float32", 32},
    [TARE_FLOAT16] = {"float16", 16},
    [TARE_INT32] = {"int32", 32},
    [TARE_UINT8] = {"uint8", 8},
    [TARE_INT64] = {"int64", 64},
    [TARE_STRING] = {"string", 0},
    [TARE_BOOL] = {"bool", 8},
    [TARE_INT16] = {"int16", 16},
    [TARE_COMPLEX64] = {"complex64", 64},
    [TARE_INT8] = {"int8", 8},
    [TARE_FLOAT64] = {"float64", 64},
    [TARE_COMPLEX128] = {"complex128", 128},
    [TARE_UINT64] = {"uint64", 64},
    [TARE_RESOURCE] = {"resource", 0},
    [TARE_VARIANT] = {"variant", 0},
    [TARE_UINT32] = {"uint32", 32},
    [TARE_UINT16] = {"uint16", 16},
    [TARE_INT4] = {"int4", 4},
    [TARE_BFLOAT16] = {"bfloat16", 16},
    [TARE_INT2] = {"int2", 2},
    [TARE_UINT4] = {"uint4", 4},
    [TARE_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8},
    [TARE_FLOAT8_E5M2] = {"float8_e5m2", 8},
};

const char *tare_type_name(TareType type) {
    return (unsigned)type < TARE_TYPE_COUNT ? types[type].name : "unknown";
}

size_t type_bits(TareType type) {
    return (unsigned)type < TARE_TYPE_COUNT ? types[type].bits : 0;
}

size_t type_bytes(TareType type, size_t count) {
    return divide_up(count * type_bits(type), 8);
}

bool type_is_code(TareType type) {
    return type == TARE_INT8 || type == TARE_UINT8 || type == TARE_INT16;
}

TareCodes type_codes(TareType type) {
    if (type == TARE_INT16) return TARE_CODES_INT16;
    return type == TARE_UINT8 ? TARE_CODES_UINT8 : TARE_CODES_INT8;
}

bool shape_validate(const Shape *shape) {
    size_t elements = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        REQUIRE(shape->dims[axis] >= 0, "shape %s has a negative size", shape_text(shape).text);
        elements *= (size_t)MAX(shape->dims[axis], 1);
        REQUIRE_SUPPORT(elements <= MAX_ELEMENTS, "shape %s has more than %zu elements",
                        shape_text(shape).text, MAX_ELEMENTS);
    }
    return true;
}

size_t shape_product(const Shape *shape, int first, int end) {
    size_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= (size_t)shape->dims[axis];
    return product;
}

size_t shape_elements(const Shape *shape) {
    return shape_product(shape, 0, shape->rank);
}

size_t shape_channels(const Shape *shape) {
    return shape->rank ? (size_t)shape->dims[shape->rank - 1] : 1;
}

bool shape_equal(const Shape *a, const Shape *b) {
    return a->rank == b->rank && !memcmp(a->dims, b->dims, (size_t)a->rank * sizeof a->dims[0]);
}

ShapeText shape_text(const Shape *shape) {
    ShapeText result = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%d",
                                   axis ? "," : "", shape->dims[axis]);
    result.text[length] = ']';
    return result;
}

size_t tensor_elements(const Tensor *tensor) {
    return shape_elements(&tensor->shape);
}

size_t tensor_bytes(const Tensor *tensor) {
    return type_bytes(tensor->type, tensor_elements(tensor));
}

TareAffine tensor_affine(const Tensor *tensor) {
    const Quantization *quantization = &tensor->quantization;
    return tare_affine_from(quantization->scales[0], quantization->zero_points[0],
                            type_codes(tensor->type));
}

float tensor_scale(const Tensor *tensor, size_t channel) {
    return tensor->quantization.scales[tensor->quantization.count > 1 ? channel : 0];
}

bool tensor_set_affine(Arena *arena, Tensor *tensor, TareType type, TareAffine affine) {
    tensor->type = type;
    tensor->quantization = (Quantization){.count = 1};
    return DUPLICATE(arena, tensor->quantization.scales, &affine.scale, 1) &&
           DUPLICATE(arena, tensor->quantization.zero_points, &affine.zero_point, 1);
}

void tensor_set_data(Tensor *tensor, const void *data) {
    tensor->data = data;
    tensor->data_size = tensor_bytes(tensor);
    tensor->sparsity = NULL;
}
