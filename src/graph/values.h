/* A tensor's values as real numbers or plain integers, whatever their storage. */
#ifndef GRAPH_VALUES_H
#define GRAPH_VALUES_H

#include "graph/tensor.h"

/* Widens or dequantizes `values`, which are laid out as the dense tensor is. */
bool tensor_to_reals(const Tensor *tensor, const void *values, float *reals) MUST_CHECK;

/* A constant as dense float32: its own data if it is that already, else expanded, widened or
 * dequantized into the arena. */
bool constant_reals(Arena *arena, const Tensor *constant, const float **reals) MUST_CHECK;

/* A constant's values in its own type: its own data, or its sparse data expanded. */
bool constant_dense(Arena *arena, const Tensor *constant, const void **values) MUST_CHECK;

bool type_is_integer(TareType type);

/* One element of an array of integers or booleans. */
int64_t integer_at(TareType type, const void *values, size_t index);

#endif
