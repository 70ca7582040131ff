#include "ops/layout/view.h"

#include <string.h>

View view_of(const Shape *shape) {
    View view = {.rank = shape->rank};
    int64_t stride = 1;
    for (int axis = shape->rank; axis-- > 0; stride *= shape->dims[axis])
        view.axes[axis] = (ViewAxis){shape->dims[axis], stride};
    return view;
}

View view_slice(View view, int axis, int64_t first, int64_t count, int64_t step) {
    int64_t stride = view.axes[axis].stride;
    view.offset += first * stride;
    view.axes[axis] = (ViewAxis){count, count > 1 ? stride * step : 0};
    return view;
}

View view_permute(View view, const int32_t *order) {
    View permuted = view;
    for (int axis = 0; axis < view.rank; axis++)
        permuted.axes[axis] = view.axes[order[axis]];
    return permuted;
}

View view_repeat(View view, int axis, int64_t count) {
    ViewAxis *place = view.axes + axis;
    memmove(place + 1, place, (size_t)(view.rank++ - axis) * sizeof *place);
    *place = (ViewAxis){count, 0};
    return view;
}

View view_split(View view, int axis, int64_t inner) {
    ViewAxis whole = view.axes[axis];
    view = view_repeat(view, axis, inner ? whole.count / inner : 0);
    view.axes[axis].stride = whole.stride * inner;
    view.axes[axis + 1].count = inner;
    return view;
}

View view_of_scalar(View like) {
    like.offset = 0;
    for (int axis = 0; axis < like.rank; axis++)
        like.axes[axis].stride = 0;
    return like;
}

size_t view_elements(const View *view) {
    size_t elements = 1;
    for (int axis = 0; axis < view->rank; axis++)
        elements *= (size_t)view->axes[axis].count;
    return elements;
}

StridedCopy view_copy(const View *from, const View *to, size_t element_size) {
    StridedCopy copy = {.element_size = element_size, .rank = to->rank};
    ptrdiff_t size = (ptrdiff_t)element_size;
    for (int axis = 0; axis < to->rank; axis++)
        copy.axes[axis] = (CopyAxis){(size_t)to->axes[axis].count, from->axes[axis].stride * size,
                                     to->axes[axis].stride * size};
    strided_copy_arrange(&copy);
    return copy;
}
