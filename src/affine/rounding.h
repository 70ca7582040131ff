/* Rounding without the C library. */
#ifndef AFFINE_ROUNDING_H
#define AFFINE_ROUNDING_H

#include "tare/affine.h"

/* The nearest integer within [lowest, highest], which must hold 0. NaN gives 0. */
static inline int64_t round_within(double value, TareRounding rounding, int64_t lowest,
                                   int64_t highest) {
    if (__builtin_isnan(value)) return 0;
    if (value <= (double)lowest) return lowest;
    if (value >= (double)highest) return highest;
    int64_t whole = (int64_t)value;
    if (rounding == TARE_ROUND_ZERO) return whole;
    double rest = __builtin_fabs(value - (double)whole);
    bool outward = rest > 0.5 || (rest == 0.5 && (rounding != TARE_ROUND_EVEN || whole % 2 != 0));
    if (!outward) return whole;
    return value < 0 ? whole - 1 : whole + 1;
}

#endif
