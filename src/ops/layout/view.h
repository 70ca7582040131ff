/* A view picks elements out of a dense array, as NumPy's views do. */
#ifndef OPS_LAYOUT_VIEW_H
#define OPS_LAYOUT_VIEW_H

#include "graph/tensor.h"
#include "kernels/strided_copy.h"

typedef struct {
    int64_t count, stride;
} ViewAxis;

/* Offsets and strides count elements. */
typedef struct {
    int64_t offset;
    int rank;
    ViewAxis axes[MAX_COPY_AXES];
} View;

View view_of(const Shape *shape);

/* Keeps `count` places of an axis: first, first + step and so on. */
View view_slice(View view, int axis, int64_t first, int64_t count, int64_t step);

/* Axis i of the result is axis order[i]. */
View view_permute(View view, const int32_t *order);

/* A new axis before `axis`, along which the elements repeat. */
View view_repeat(View view, int axis, int64_t count);

/* Cuts an axis in two, of which the second has `inner` places. */
View view_split(View view, int axis, int64_t inner);

/* The first element of an array, in the shape of `like`. */
View view_of_scalar(View like);

size_t view_elements(const View *view);

/* The copy between two views of one shape, which is not empty. It leaves out their offsets. */
StridedCopy view_copy(const View *from, const View *to, size_t element_size);

#endif
