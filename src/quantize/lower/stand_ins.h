/* Integer work-arounds for operators that a runtime has only in float. They are slower than float,
 * and serve where none is allowed. */
#ifndef QUANTIZE_LOWER_STAND_INS_H
#define QUANTIZE_LOWER_STAND_INS_H

#include "quantize/lower/convert.h"

typedef enum {
    STAND_IN_NONE,
    STAND_IN_TABLE,      /* a function of one activation: its code picks from 256 results */
    STAND_IN_COMPARISON, /* of the codes, as plain integers */
    STAND_IN_CAST,       /* from integers, which are codes with a scale of 1 */
} StandIn;

/* For a float operator. */
StandIn stand_in_for(const Operator *op);

/* These take an operator whose activations are int8, and whose constants are still float. A
 * comparison's activations have one scale. */
bool write_as_table(Draft *draft, Operator *op) MUST_CHECK;
bool write_as_comparison(Draft *draft, Operator *op) MUST_CHECK;
bool write_as_cast(Draft *draft, Operator *op) MUST_CHECK;

#endif
