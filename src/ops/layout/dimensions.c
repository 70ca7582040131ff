#include "ops/layout/dimensions.h"

#include <inttypes.h>
#include <string.h>

#include "ops/operands.h"

bool require_indices(const Tensor *tensor, size_t count) {
    TRY(require_type_in(tensor, INDEX_TYPES));
    REQUIRE(tensor_elements(tensor) == count, "\"%.120s\" has %zu elements, but needs %zu",
            tensor->name, tensor_elements(tensor), count);
    return true;
}

bool read_integers(const Tensor *tensor, size_t count, int32_t *values) {
    return require_indices(tensor, count) && constant_integers(tensor, count, values, &count);
}

bool read_axis(const Tensor *tensor, int rank, int *axis) {
    int32_t value;
    return read_integers(tensor, 1, &value) && normalize_axis(value, rank, axis);
}

bool read_shape(const Tensor *tensor, Shape *shape) {
    size_t rank;
    *shape = (Shape){0};
    TRY(constant_integers(tensor, MAX_RANK, shape->dims, &rank));
    shape->rank = (int)rank;
    return true;
}

bool shape_set(Shape *shape, int axis, int64_t size) {
    REQUIRE(size >= 0 && size <= INT32_MAX, "axis %d would have the size %" PRId64, axis, size);
    shape->dims[axis] = (int32_t)size;
    return true;
}

bool shape_insert(Shape *shape, int axis, int64_t size) {
    REQUIRE_SUPPORT(shape->rank < MAX_RANK, "the output would have more than %d axes", MAX_RANK);
    int32_t *place = shape->dims + axis;
    memmove(place + 1, place, (size_t)(shape->rank++ - axis) * sizeof *place);
    return shape_set(shape, axis, size);
}

bool shape_append(Shape *shape, int64_t size) {
    return shape_insert(shape, shape->rank, size);
}

bool shape_extend(Shape *shape, const Shape *other, int first, int end) {
    for (int axis = first; axis < end; axis++)
        TRY(shape_append(shape, other->dims[axis]));
    return true;
}

Shape shape_without(const Shape *shape, int axis) {
    Shape result = {0};
    for (int i = 0; i < shape->rank; i++)
        if (i != axis) result.dims[result.rank++] = shape->dims[i];
    return result;
}

void set_integer_at(TareType type, void *values, size_t index, int64_t value) {
    switch (type_bits(type)) {
    case 8: ((uint8_t *)values)[index] = (uint8_t)value; break;
    case 16: ((uint16_t *)values)[index] = (uint16_t)value; break;
    case 32: ((uint32_t *)values)[index] = (uint32_t)value; break;
    default: ((int64_t *)values)[index] = value; break;
    }
}
