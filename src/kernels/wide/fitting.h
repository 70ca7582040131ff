/* The loops of fitting integer weights to a layer's inputs. Matrices are worked on in strips of
 * STRIP columns, and their rows are padded to whole strips. */
#ifndef KERNELS_WIDE_FITTING_H
#define KERNELS_WIDE_FITTING_H

#include "kernels/backend.h"
#include "tare/affine.h"

enum { STRIP = 16 };

#define PADDING_TAP SIZE_MAX

/* A run of channels from each tap of each row, in the integer model and in the float one. */
typedef struct {
    const size_t *offsets; /* by row, then tap: where its channels begin; or PADDING_TAP */
    size_t rows, taps, channels;
    const void *codes;
    TareCodes type;
    TareAffine affine;
    const float *reals, *gains, *centres; /* codes should stand for gain * (real - centre) */
    size_t row_step;
    float *values, *errors; /* what the codes stand for, and what that lacks */
} Gathering;

typedef struct {
    void (*gather)(const Gathering *gathering);

    /* Takes each column's mean out of it. */
    void (*centre_columns)(float *matrix, size_t rows, size_t row_step, float *means);

    /* sums[c] = the sum over i of a[i * a_step + c] * b[i * b_step + c], for one strip. */
    void (*multiply_strips)(const float *a, size_t a_step, const float *b, size_t b_step,
                            size_t count, float *sums);

    /* Turns the upper triangle of a positive definite matrix into U, where it equals U^T U. */
    void (*factor)(float *matrix, size_t size, size_t row_step);

    /* Replaces B, of `size` rows and `width` columns, by the X for which U^T U X = B. */
    void (*solve)(const float *factor, size_t size, size_t row_step, float *columns, size_t width);

    /* Rounds each column to multiples of its scale, from the last row to the first, and lets each
     * row make up for the errors of those before it, so that U times the error stays small. Leaves
     * the errors in `columns`, and gives the codes and each column's squared norm of that product.
     */
    void (*round_with_feedback)(const float *factor, size_t size, size_t row_step, float *columns,
                                size_t width, const float *scales, float *codes, float *losses);
} FittingKernels;

DECLARE_WIDE_KERNELS(FittingKernels, fitting_kernels);

#endif
