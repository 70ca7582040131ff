/* What the kernels of an integer convolution take: a panel of output channels, and some pixels. */
#ifndef KERNELS_DOT_PANEL_H
#define KERNELS_DOT_PANEL_H

#include "kernels/backend.h"
#include "tare/affine.h"

/* A panel is 1, 2 or 4 vectors of output channels; tables of kernels go by the logarithm. */
enum { PANEL_SIZES = 3, DEPTHWISE_PANEL_SIZES = 2, GROUP_BYTES = 4 };

typedef struct {
    TareCodes type;
    int32_t zero_point, low, high;
    bool single_rounding;
} OutputCodes;

/* A multiplier for which, with x the sum as a float,
 *   code = clamp(low + floor(x * coarse + (x * fine + rest)))
 * in arithmetic that rounds toward zero. `rest` is `below` for sums under `turn`, else `above`.
 * ops/matrix/integer/scale.c proves it exact. Each field is an array by lane of the panel. */
typedef enum {
    SCALE_COARSE,
    SCALE_FINE,
    SCALE_ABOVE,
    SCALE_BELOW,
    SCALE_TURN,
    SCALE_FIELDS
} ScaleField;

typedef union {
    float real;
    int32_t whole; /* for SCALE_TURN */
} ScaleValue;

/* How a panel's sums become codes. Arrays by lane are aligned and whole vectors long. */
typedef struct {
    size_t vectors, channels;
    const int32_t *mantissas, *exponents;
    const ScaleValue *scales;
    OutputCodes codes;
    uint32_t lows, spans; /* of byte codes: low, and high - low, in each of four bytes */
} Scaling;

/* Where a kernel stops. The last two go on to bytes: from `scales` if the back end takes them, and
 * otherwise with double rounding and negative exponents. One-sided, they may treat negative results
 * like positive ones. */
typedef enum { END_AT_SUMS, END_ONE_SIDED, END_TWO_SIDED, ENDING_COUNT } Ending;

/* sums[pixel][lane] = bias[lane] + the sum over steps of dot(data, weights[step][lane]), where the
 * data is at staged + sources[pixel] + taps[step]: one group for all lanes, or if depthwise one
 * for each. The pixel's codes go to output + targets[pixel]. */
typedef struct {
    const uint8_t *staged;
    const uint32_t *sources, *taps;
    size_t pixels, steps; /* at least 1 */
    const void *weights;  /* whatever follows them is prefetched */
    const int32_t *bias;
    void *sums; /* with room for four more vectors */
    const Scaling *scaling;
    uint8_t *output;
    const uint32_t *targets;
} Product;

typedef void ProductFunction(const Product *product);

#endif
