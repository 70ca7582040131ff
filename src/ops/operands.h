/* Checks on an operator's operands. Each error names the tensor. */
#ifndef OPS_OPERANDS_H
#define OPS_OPERANDS_H

#include "graph/graph.h"

/* A set of types: TYPE_BIT(TARE_FLOAT32) | CODE_TYPES. */
typedef uint32_t TypeSet;
#define TYPE_BIT(type) ((TypeSet)1 << (type))
#define CODE_TYPES (TYPE_BIT(TARE_INT8) | TYPE_BIT(TARE_UINT8) | TYPE_BIT(TARE_INT16))
#define INDEX_TYPES (TYPE_BIT(TARE_INT32) | TYPE_BIT(TARE_INT64))

bool require_type(const Tensor *tensor, TareType type) MUST_CHECK;
bool require_type_in(const Tensor *tensor, TypeSet types) MUST_CHECK;

bool require_rank(const Tensor *tensor, int rank) MUST_CHECK;
bool require_rank_between(const Tensor *tensor, int least, int most) MUST_CHECK;
bool require_shape(const Tensor *tensor, const Shape *shape) MUST_CHECK;

/* A dense constant, whose data may be read. */
bool require_constant(const Tensor *tensor) MUST_CHECK;

/* Codes with one positive, finite scale and a zero point in range, so that tensor_affine holds. */
bool require_quantized(const Tensor *tensor) MUST_CHECK;

/* Every input and output that is present has this type, and is quantized if the type is a code. */
bool require_all_of_type(const Operator *op, TareType type) MUST_CHECK;

/* Reads a constant int32 or int64 tensor of at most `capacity` elements. */
bool constant_integers(const Tensor *tensor, size_t capacity, int32_t *values,
                       size_t *count) MUST_CHECK;

/* Counts a negative axis from the end. */
bool normalize_axis(int64_t axis, int rank, int *normalized) MUST_CHECK;

/* NumPy's rule. The result may be one of the arguments. */
bool broadcast_shapes(const Shape *a, const Shape *b, Shape *result) MUST_CHECK;

/* An infer_shapes for operators whose output has the shape of input 0. */
bool infer_same_shape(Operator *op) MUST_CHECK;

/* An infer_shapes for operators whose inputs all broadcast to the output's shape. */
bool infer_broadcast_shape(Operator *op) MUST_CHECK;

#endif
