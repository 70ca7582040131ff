/* The parameters of integer element-wise operators, worked out as the runtimes do. */
#ifndef OPS_MATH_RESCALE_H
#define OPS_MATH_RESCALE_H

#include "kernels/wide/codes.h"
#include "ops/step.h"

/* Fails on a ratio of scales that no runtime can hold. */
bool multiplier_of(double ratio, TareMultiplier *multiplier) MUST_CHECK;

/* tare_multiply or tare_multiply_single. */
int32_t multiply_as(const CodeOutput *output, int32_t value, TareMultiplier multiplier);

/* clamp(zero_point + scaled). */
int32_t place_code(const CodeOutput *output, int32_t scaled);

/* For a tensor that has passed require_quantized, or a quantized int32. The multiplier is 1, and
 * the bounds are the type's. */
CodeInput code_input(const Tensor *tensor);
CodeOutput code_output(const Tensor *tensor, const Preparation *preparation);

/* From input 0 to the output. */
bool rescaling_of(const Operator *op, const Preparation *preparation,
                  CodeArithmetic *arithmetic) MUST_CHECK;

/* Checks and describes a quantized ADD, SUB, MUL, DIV, SQUARED_DIFFERENCE, PRELU, MAXIMUM or
 * MINIMUM. */
bool binary_arithmetic_of(const Operator *op, const Preparation *preparation,
                          CodeArithmetic *arithmetic) MUST_CHECK;

/* Fails unless the output has the parameters that the runtimes assume. */
bool require_fixed_output(const Operator *op, float scale, int32_t zero_point) MUST_CHECK;

/* The int16 kernels take it for granted. */
bool require_centred(const Tensor *tensor) MUST_CHECK;

#endif
