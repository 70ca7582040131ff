/* The integer arithmetic of recurrent layers, which take one short vector at a time. */
#ifndef KERNELS_WIDE_RECURRENT_H
#define KERNELS_WIDE_RECURRENT_H

#include "kernels/backend.h"
#include "tare/affine.h"

enum { GATE_COLUMN_MULTIPLE = 32 };

/* int8 weights with a row for each input. Every array has `stride` columns, the next multiple of
 * GATE_COLUMN_MULTIPLE, and the exponents are -31 to 30. */
typedef struct {
    size_t inputs, columns, stride;
    const int8_t *weights;
    const int32_t *biases, *mantissas, *exponents;
    int32_t zero_point; /* of the input */
    bool single_rounding;
} GateWeights;

/* clamp(a * b * multiplier + zero_point) in the output's type. */
typedef struct {
    TareMultiplier multiplier;
    int32_t zero_point;
    TareCodes type;
    bool single_rounding;
} Gating;

typedef struct {
    /* Rescales each column's sum to int16, and adds it to `sums`, saturating both times. */
    void (*project)(const GateWeights *weights, const int8_t *input, int16_t *sums);
    void (*gate)(const Gating *gating, const int16_t *a, const int16_t *b, void *output,
                 size_t count);
    /* Adds to `sums`, and clamps them. */
    void (*add)(const int16_t *terms, int16_t low, int16_t high, int16_t *sums, size_t count);
} RecurrentKernels;

DECLARE_WIDE_KERNELS(RecurrentKernels, recurrent_kernels);

#endif
