#include "ops/operands.h"

#include <math.h>
#include <stdio.h>

#include "base/numbers.h"

bool require_type(const Tensor *tensor, TareType type) {
    return require_type_in(tensor, TYPE_BIT(type));
}

bool require_type_in(const Tensor *tensor, TypeSet types) {
    if ((unsigned)tensor->type < TARE_TYPE_COUNT && types & TYPE_BIT(tensor->type)) return true;
    char names[TARE_TYPE_COUNT * sizeof " or float8_e4m3fn"] = "";
    size_t length = 0;
    for (TareType type = 0; type < TARE_TYPE_COUNT; type++) {
        if (!(types & TYPE_BIT(type))) continue;
        const char *separator = types >> type == 1 ? " or " : ", ";
        length += (size_t)snprintf(names + length, sizeof names - length, "%s%s",
                                   length ? separator : "", tare_type_name(type));
    }
    return FAIL(TARE_UNSUPPORTED, "tensor \"%s\" is %s, but must be %s", tensor->name,
                tare_type_name(tensor->type), names);
}

bool require_rank(const Tensor *tensor, int rank) {
    REQUIRE(tensor->shape.rank == rank, "tensor \"%s\" has shape %s, but must have rank %d",
            tensor->name, shape_text(&tensor->shape).text, rank);
    return true;
}

bool require_rank_between(const Tensor *tensor, int least, int most) {
    REQUIRE(tensor->shape.rank >= least && tensor->shape.rank <= most,
            "tensor \"%s\" has shape %s, but must have a rank from %d to %d", tensor->name,
            shape_text(&tensor->shape).text, least, most);
    return true;
}

bool require_shape(const Tensor *tensor, const Shape *shape) {
    REQUIRE(shape_equal(&tensor->shape, shape), "tensor \"%s\" has shape %s, but must have %s",
            tensor->name, shape_text(&tensor->shape).text, shape_text(shape).text);
    return true;
}

bool require_constant(const Tensor *tensor) {
    REQUIRE_SUPPORT(tensor->data || !tensor_elements(tensor),
                    "tensor \"%s\" is computed at run time, but must be a constant; export the "
                    "model with a fixed value for it",
                    tensor->name);
    REQUIRE_SUPPORT(!tensor->sparsity, "tensor \"%s\" is sparse, but must be dense", tensor->name);
    return true;
}

bool require_quantized(const Tensor *tensor) {
    const Quantization *quantization = &tensor->quantization;
    TRY(require_type_in(tensor, CODE_TYPES));
    REQUIRE(quantization->count == 1, "%s tensor \"%s\" has %zu scales, but must have one",
            tare_type_name(tensor->type), tensor->name, quantization->count);
    float scale = quantization->scales[0];
    REQUIRE(scale > 0 && isfinite(scale),
            "tensor \"%s\" has scale %g, but a scale must be positive and finite", tensor->name,
            scale);
    TareAffine codes = tare_affine_from(1, 0, type_codes(tensor->type));
    int32_t zero_point = quantization->zero_points[0];
    REQUIRE(zero_point >= codes.lowest && zero_point <= codes.highest,
            "tensor \"%s\" has zero point %d, which %s cannot hold", tensor->name, zero_point,
            tare_type_name(tensor->type));
    return true;
}

static bool require_list_of_type(TensorList list, TareType type) {
    for (size_t i = 0; i < list.count; i++) {
        if (!list.items[i]) continue;
        TRY(require_type(list.items[i], type));
        TRY(!type_is_code(type) || require_quantized(list.items[i]));
    }
    return true;
}

bool require_all_of_type(const Operator *op, TareType type) {
    return require_list_of_type(op->inputs, type) && require_list_of_type(op->outputs, type);
}

bool constant_integers(const Tensor *tensor, size_t capacity, int32_t *values, size_t *count) {
    TRY(require_type_in(tensor, INDEX_TYPES) && require_constant(tensor));
    *count = tensor_elements(tensor);
    REQUIRE(*count <= capacity, "tensor \"%s\" has %zu values, but may have only %zu", tensor->name,
            *count, capacity);
    for (size_t i = 0; i < *count; i++) {
        int64_t value = tensor->type == TARE_INT32 ? ((const int32_t *)tensor->data)[i]
                                                   : ((const int64_t *)tensor->data)[i];
        REQUIRE(value >= INT32_MIN && value <= INT32_MAX,
                "tensor \"%s\" holds %lld, which does not fit 32 bits", tensor->name,
                (long long)value);
        values[i] = (int32_t)value;
    }
    return true;
}

bool normalize_axis(int64_t axis, int rank, int *normalized) {
    REQUIRE(axis >= -rank && axis < rank, "axis %lld is out of range for rank %d", (long long)axis,
            rank);
    *normalized = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool broadcast_shapes(const Shape *a, const Shape *b, Shape *result) {
    Shape joined = {.rank = MAX(a->rank, b->rank)};
    for (int back = 1; back <= joined.rank; back++) {
        int32_t left = back <= a->rank ? a->dims[a->rank - back] : 1;
        int32_t right = back <= b->rank ? b->dims[b->rank - back] : 1;
        REQUIRE(left == right || left == 1 || right == 1, "shapes %s and %s do not broadcast",
                shape_text(a).text, shape_text(b).text);
        joined.dims[joined.rank - back] = left == 1 ? right : left;
    }
    *result = joined;
    return true;
}

bool infer_same_shape(Operator *op) {
    op->outputs.items[0]->shape = op->inputs.items[0]->shape;
    return true;
}

bool infer_broadcast_shape(Operator *op) {
    Shape shape = {0};
    for (size_t slot = 0; slot < op->inputs.count; slot++)
        TRY(broadcast_shapes(&shape, &op->inputs.items[slot]->shape, &shape));
    op->outputs.items[0]->shape = shape;
    return true;
}
