/* A shortcut for int8 MUL and PRELU that changes no result. */
#ifndef OPS_MATH_PRODUCT_FORM_H
#define OPS_MATH_PRODUCT_FORM_H

#include "kernels/wide/codes.h"

/* A form that gives the same code as `multiplier` for every value from -most to most, on the back
 * end of `kernels`; or one with factor 0 if none is found. */
ProductForm product_form_of(const CodeKernels *kernels, const CodeOutput *output,
                            TareMultiplier multiplier, int32_t most);

#endif
