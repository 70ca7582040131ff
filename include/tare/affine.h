/* Quantization arithmetic: real = scale * (code - zero_point).
 *
 * Freestanding: this header and src/affine/ need no C library, so firmware can build them as they
 * are. Every function is pure, and has a defined result for every argument. */
#ifndef TARE_AFFINE_H
#define TARE_AFFINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum { TARE_ROUND_AWAY, TARE_ROUND_EVEN, TARE_ROUND_ZERO } TareRounding;

typedef enum { TARE_CODES_INT8, TARE_CODES_UINT8, TARE_CODES_INT16 } TareCodes;

typedef struct {
    float scale;
    int32_t zero_point;
    int32_t lowest, highest; /* the codes that quantizing may give */
} TareAffine;

/* Widens [low, high] to hold 0, and spreads it over all codes. The scale is always positive,
 * finite and normal: the ends may come in either order, NaN counts as 0, an end past FLT_MAX / 4 is
 * cut to that, and a range narrower than 1e-6 grows by 1e-6 at each end. */
TareAffine tare_affine_asymmetric(float low, float high, TareCodes codes);

/* Centres the codes on 0 (128 for uint8), and leaves the lowest one unused. The ends are read as
 * above, and reach at least 5e-7 (1e-9 for int16). */
TareAffine tare_affine_symmetric(float low, float high, TareCodes codes);

/* Parameters that were chosen elsewhere, over all codes. */
TareAffine tare_affine_from(float scale, int32_t zero_point, TareCodes codes);

/* clamp(round(real / scale) + zero_point). NaN gives the zero point. */
int32_t tare_affine_quantize(TareAffine affine, float real, TareRounding rounding);

float tare_affine_dequantize(TareAffine affine, int32_t code);

/* The largest error of a value inside the covered range. */
float tare_affine_error_bound(TareAffine affine, TareRounding rounding);

/* round(real / scale), ties away from zero, saturated to a signed integer of 32 or 64 bits. */
int64_t tare_bias_quantize(float real, double scale, int bits);

/* real = mantissa * 2^(exponent - 31), as the runtimes store a ratio of scales. */
typedef struct {
    int32_t mantissa;
    int32_t exponent;
} TareMultiplier;

/* NaN, and a ratio below 2^-32, give 0. */
TareMultiplier tare_multiplier(double real);

/* value * multiplier with double rounding: the runtimes' default. */
int32_t tare_multiply(int32_t value, TareMultiplier multiplier);

/* The same in builds with TFLITE_SINGLE_ROUNDING. */
int32_t tare_multiply_single(int32_t value, TareMultiplier multiplier);

/* The form for the 64-bit accumulators of 16x8 models. */
int32_t tare_multiply_wide(int64_t value, TareMultiplier multiplier);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
