/* Intervals of real numbers. */
#ifndef QUANTIZE_RANGE_H
#define QUANTIZE_RANGE_H

#include <math.h>
#include <stdbool.h>

typedef struct {
    float low, high;
} Range;

#define EMPTY_RANGE ((Range){INFINITY, -INFINITY})
#define WHOLE_RANGE ((Range){-INFINITY, INFINITY})

static inline bool range_is_empty(Range range) {
    return !(range.low <= range.high);
}

static inline Range range_union(Range a, Range b) {
    return (Range){fminf(a.low, b.low), fmaxf(a.high, b.high)};
}

static inline Range range_with_zero(Range range) {
    return range_union(range, (Range){0, 0});
}

/* What becomes of a range whose values saturate at `bounds`. */
static inline Range range_clamped(Range range, Range bounds) {
    if (range_is_empty(range) || range_is_empty(bounds)) return range;
    return (Range){fminf(fmaxf(range.low, bounds.low), bounds.high),
                   fmaxf(fminf(range.high, bounds.high), bounds.low)};
}

/* The width that codes must span, which always takes in 0. */
static inline float range_span(Range range) {
    range = range_with_zero(range);
    return range.high - range.low;
}

#endif
