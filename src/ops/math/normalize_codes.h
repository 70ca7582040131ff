/* The integer forms of the operators that work on whole rows. */
#ifndef OPS_MATH_NORMALIZE_CODES_H
#define OPS_MATH_NORMALIZE_CODES_H

#include "ops/step.h"

/* SOFTMAX, LOG_SOFTMAX or L2_NORMALIZATION. Its `parts` share out the rows. */
bool prepare_normalize_codes(const Operator *op, const Preparation *preparation, size_t parts,
                             Step *step) MUST_CHECK;

#endif
