/* One pass over a layer's values that takes all the sums which explain its error. */
#ifndef KERNELS_WIDE_ERRORS_H
#define KERNELS_WIDE_ERRORS_H

#include "kernels/backend.h"

/* The widest vector's lanes. */
enum { ERRORS_LANES = 16 };

typedef struct {
    const float *exact;    /* in the float model */
    const float *ideal;    /* from the float operator, given the quantized model's operands */
    const float *came;     /* in the quantized model */
    const float *gradient; /* finite */
    size_t count;
    float low, high, step; /* of the codes; infinite and 0 for floats */
    float least_gradient;  /* values under a smaller one are not live */

    /* Element i updates place i % period, which is a multiple of ERRORS_LANES. */
    size_t period;
    float *lows, *highs; /* of `exact` */
    float *noises;       /* (gradient * rounding error) squared */
} ErrorOperands;

typedef struct {
    float exact_squares, ideal_squares, came_squares;
    float total_squares, own_squares; /* of came - exact, and came - ideal */
    float total_max, own_max;
    float clipping_squares, rounding_squares; /* of what the codes do to `ideal` */
    float saturated;                          /* how many are clipped by more than a step */
    float total_effect, own_effect, clipping_effect,
        rounding_effect;       /* each error's product with the gradient */
    float live_low, live_high; /* of `exact`, widened to hold 0 */
} ErrorSums;

/* gain * value + offset in each channel. */
typedef struct {
    const float *gains, *offsets;
    const float *unknown; /* the results wherever a gain is 0; or NULL */
    size_t channels;
} ChannelMap;

/* Every array may be read KERNEL_OVERREAD bytes past its end. */
typedef struct {
    void (*sum)(const ErrorOperands *operands, ErrorSums *sums);

    /* Copies with 0 for whatever is not finite, and returns the sum of squares. `to` has room for a
     * whole last vector. */
    float (*keep_gradient)(const float *from, float *to, size_t count);

    /* `to` may be `from` or map->unknown. */
    void (*map_channels)(const ChannelMap *map, const float *from, float *to, size_t count);
} ErrorKernels;

DECLARE_WIDE_KERNELS(ErrorKernels, error_kernels);

#endif
