#include "data/view.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

bool type_is_sample(TareType type) {
    static const TareType types[] = {TARE_BOOL,   TARE_INT8,    TARE_UINT8,   TARE_INT16,
                                     TARE_UINT16, TARE_INT32,   TARE_UINT32,  TARE_INT64,
                                     TARE_UINT64, TARE_FLOAT16, TARE_FLOAT32, TARE_FLOAT64};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i] == type) return true;
    return false;
}

bool view_pack(View *view, bool is_fortran) {
    ptrdiff_t stride = (ptrdiff_t)type_bytes(view->type, 1);
    for (int i = 0; i < view->rank; i++) {
        int axis = is_fortran ? i : view->rank - 1 - i;
        view->strides[axis] = stride;
        REQUIRE(!__builtin_mul_overflow(stride, MAX(view->dims[axis], 1), &stride),
                "the shape %s is impossibly large", view_text(view).text);
    }
    return true;
}

size_t view_count(const View *view) {
    size_t elements = 1;
    for (int axis = 0; axis < view->rank; axis++)
        elements *= view->dims[axis];
    return elements;
}

size_t view_bytes(const View *view) {
    return view_count(view) * type_bytes(view->type, 1);
}

bool view_is_plain(const View *view) {
    size_t stride = type_bytes(view->type, 1);
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        if (view->dims[axis] > 1 && view->strides[axis] != (ptrdiff_t)stride) return false;
        stride *= view->dims[axis];
    }
    return !view->is_swapped;
}

static inline void gather_line(const uint8_t *from, ptrdiff_t stride, size_t count, size_t width,
                               uint8_t *to) {
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * width, from + (ptrdiff_t)i * stride, width);
}

static uint8_t *gather_axis(const View *view, int axis, size_t width, const uint8_t *from,
                            uint8_t *to) {
    size_t count = axis < view->rank ? view->dims[axis] : 1;
    ptrdiff_t stride = axis < view->rank ? view->strides[axis] : 0;
    if (axis + 1 < view->rank) {
        for (size_t i = 0; i < count; i++)
            to = gather_axis(view, axis + 1, width, from + (ptrdiff_t)i * stride, to);
        return to;
    }
    switch (width) { /* a constant width makes each copy one move */
    case 1: gather_line(from, stride, count, 1, to); break;
    case 2: gather_line(from, stride, count, 2, to); break;
    case 4: gather_line(from, stride, count, 4, to); break;
    default: gather_line(from, stride, count, 8, to); break;
    }
    return to + count * width;
}

void view_gather(const View *view, const void *from, void *to) {
    size_t width = type_bytes(view->type, 1);
    uint8_t *end = gather_axis(view, 0, width, from, to);
    for (uint8_t *value = to; view->is_swapped && value < end; value += width) {
        for (size_t i = 0; i < width / 2; i++) {
            uint8_t byte = value[i];
            value[i] = value[width - 1 - i];
            value[width - 1 - i] = byte;
        }
    }
}

ViewText view_text(const View *view) {
    ViewText result = {"["};
    size_t used = 1;
    for (int axis = 0; axis < view->rank; axis++)
        used += (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%zu",
                                 axis ? "," : "", view->dims[axis]);
    result.text[used] = ']';
    return result;
}
