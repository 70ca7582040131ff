/* Reading the small integer operands that describe shapes, and building shapes from them. */
#ifndef OPS_LAYOUT_DIMENSIONS_H
#define OPS_LAYOUT_DIMENSIONS_H

#include "graph/graph.h"

/* A constant of exactly `count` integers. */
bool read_integers(const Tensor *tensor, size_t count, int32_t *values) MUST_CHECK;

/* A constant that names one of `rank` axes. */
bool read_axis(const Tensor *tensor, int rank, int *axis) MUST_CHECK;

/* A constant list of sizes. */
bool read_shape(const Tensor *tensor, Shape *shape) MUST_CHECK;

/* An int32 or int64 operand of `count` elements, constant or not. */
bool require_indices(const Tensor *tensor, size_t count) MUST_CHECK;

/* Fails on a size that no tensor can have. */
bool shape_set(Shape *shape, int axis, int64_t size) MUST_CHECK;
bool shape_append(Shape *shape, int64_t size) MUST_CHECK;
bool shape_insert(Shape *shape, int axis, int64_t size) MUST_CHECK;

/* Appends the axes of `other` from `first` up to `end`. */
bool shape_extend(Shape *shape, const Shape *other, int first, int end) MUST_CHECK;

Shape shape_without(const Shape *shape, int axis);

/* Stores one element of an array of integers. */
void set_integer_at(TareType type, void *values, size_t index, int64_t value);

#endif
