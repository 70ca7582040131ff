/* Scales and zero points. Each step is done in the precision that TensorFlow's converter uses,
 * because the last bit of a scale decides the zero point of a symmetric range. */
#include "rounding.h"

#include <float.h>

/* The converter's floors for flat ranges. It has none for int16, where it writes scales of 0. */
#define FLAT_RANGE 1e-6
#define LEAST_BOUND_8 5e-7F
#define LEAST_BOUND_16 1e-9F

/* Keeps the width of a range, and every dequantized code, finite. */
#define LARGEST_BOUND (FLT_MAX / 4)

static float least(float a, float b) {
    return b < a ? b : a; /* a NaN in `b` is passed over */
}

static float greatest(float a, float b) {
    return b > a ? b : a;
}

static float lower_bound(float low, float high) {
    return greatest(-LARGEST_BOUND, least(least(0, low), high));
}

static float upper_bound(float low, float high) {
    return least(LARGEST_BOUND, greatest(greatest(0, low), high));
}

TareAffine tare_affine_from(float scale, int32_t zero_point, TareCodes codes) {
    switch (codes) {
    case TARE_CODES_UINT8: return (TareAffine){scale, zero_point, 0, UINT8_MAX};
    case TARE_CODES_INT16: return (TareAffine){scale, zero_point, INT16_MIN, INT16_MAX};
    default: return (TareAffine){scale, zero_point, INT8_MIN, INT8_MAX};
    }
}

TareAffine tare_affine_asymmetric(float low, float high, TareCodes codes) {
    double bottom = lower_bound(low, high), top = upper_bound(low, high);
    if (top - bottom < FLAT_RANGE) {
        bottom -= FLAT_RANGE;
        top += FLAT_RANGE;
    }
    /* uint8 is int8 moved up by 128, so that the two cover the same range. */
    bool is_unsigned = codes == TARE_CODES_UINT8;
    TareAffine grid = tare_affine_from(0, 0, is_unsigned ? TARE_CODES_INT8 : codes);
    float scale = ((float)top - (float)bottom) / (float)(grid.highest - grid.lowest);
    float ideal = (float)(grid.lowest - bottom / scale);
    int32_t zero_point = (int32_t)round_within(ideal, TARE_ROUND_AWAY, grid.lowest, grid.highest);
    return tare_affine_from(scale, is_unsigned ? zero_point + 128 : zero_point, codes);
}

TareAffine tare_affine_symmetric(float low, float high, TareCodes codes) {
    float bound = greatest(-lower_bound(low, high), upper_bound(low, high));
    bound = greatest(bound, codes == TARE_CODES_INT16 ? LEAST_BOUND_16 : LEAST_BOUND_8);
    TareAffine affine = tare_affine_from(0, codes == TARE_CODES_UINT8 ? 128 : 0, codes);
    affine.scale = bound / (float)(affine.highest - affine.zero_point);
    affine.lowest++;
    return affine;
}

int32_t tare_affine_quantize(TareAffine affine, float real, TareRounding rounding) {
    int64_t code = affine.zero_point +
                   round_within(real / affine.scale, rounding, -(int64_t)UINT32_MAX, UINT32_MAX);
    if (code < affine.lowest) return affine.lowest;
    return code > affine.highest ? affine.highest : (int32_t)code;
}

float tare_affine_dequantize(TareAffine affine, int32_t code) {
    return (float)((double)affine.scale * ((double)code - affine.zero_point));
}

float tare_affine_error_bound(TareAffine affine, TareRounding rounding) {
    return rounding == TARE_ROUND_ZERO ? affine.scale : affine.scale / 2;
}

int64_t tare_bias_quantize(float real, double scale, int bits) {
    int64_t highest = bits > 32 ? INT64_MAX : INT32_MAX;
    return round_within(real / scale, TARE_ROUND_AWAY, -highest - 1, highest);
}
