/* Quantizes and dequantizes whole arrays, on vector kernels and threads. Each value is what
 * tare_affine_quantize or tare_affine_dequantize gives. */
#ifndef TARE_ARRAYS_H
#define TARE_ARRAYS_H

#include "tare/affine.h"
#include "tare/base.h"

/* Value i belongs to channel i / run % channels. So for one axis of an array in C order, `channels`
 * is its size and `run` is the product of the sizes after it. */
typedef struct {
    TareCodes codes;
    const float *scales;        /* one for each channel: positive, finite and normal */
    const int32_t *zero_points; /* one for each channel, or NULL for zeros */
    size_t channels, run;       /* 0 means 1 */
    TareRounding rounding;
    int threads; /* 0 for one on each CPU that the process may use */
} TareArrayOptions;

/* Both arrays have `count` values, are aligned for their types, and do not overlap. */
TARE_API TareStatus tare_array_quantize(const float *reals, size_t count,
                                        const TareArrayOptions *options, void *codes);

TARE_API TareStatus tare_array_dequantize(const void *codes, size_t count,
                                          const TareArrayOptions *options, float *reals);

#endif
