/* The values that a FAKE_QUANT rounds to. */
#ifndef OPS_MATH_LEVELS_H
#define OPS_MATH_LEVELS_H

#include "graph/options.h"

typedef struct {
    float low, high, step;
} Levels;

/* Training shifts a range, at constant width, until 0 is one of its levels. */
bool fake_quant_levels(const Options *options, Levels *levels) MUST_CHECK;

#endif
