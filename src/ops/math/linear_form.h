/* A shortcut for int8 ADD and SUB that changes no result. */
#ifndef OPS_MATH_LINEAR_FORM_H
#define OPS_MATH_LINEAR_FORM_H

#include "kernels/wide/codes.h"

/* A form that equals the runtimes' three roundings for all 65,536 pairs of codes, or one with shift
 * 0 if none is found. */
LinearForm linear_form_of(const CodeArithmetic *arithmetic);

#endif
