#include "kernels/wide/fitting.h"

#include <math.h>

#include "base/numbers.h"
#include "kernels/vector/integer.h"

enum { PER_STRIP = STRIP / LANES, MOST_VECTORS = 8 };

ALWAYS_INLINE void gather_tap(const Gathering *from, size_t offset, size_t at) {
    Floats scale = floats_splat(from->affine.scale);
    for (size_t c = 0; c < from->channels; c += LANES) {
        Floats value = {0}, error = {0};
        if (offset != PADDING_TAP) {
            Ints codes = ints_load_codes(from->codes, offset + c, from->type);
            value = __builtin_convertvector(codes - from->affine.zero_point, Floats) * scale;
            Floats real = floats_load(from->reals + offset + c) - floats_load(from->centres + c);
            error = real * floats_load(from->gains + c) - value;
        }
        size_t count = MIN(from->channels - c, (size_t)LANES);
        floats_store_part(from->values + at + c, value, count);
        floats_store_part(from->errors + at + c, error, count);
    }
}

static void gather(const Gathering *gathering) {
    Gathering from = *gathering;
    for (size_t row = 0; row < from.rows; row++)
        for (size_t tap = 0; tap < from.taps; tap++)
            gather_tap(&from, from.offsets[row * from.taps + tap],
                       row * from.row_step + tap * from.channels);
}

static void centre_columns(float *matrix, size_t rows, size_t row_step, float *means) {
    memset(means, 0, row_step * sizeof *means);
    for (const float *row = matrix; row < matrix + rows * row_step; row += row_step)
        for (size_t c = 0; c < row_step; c += LANES)
            floats_store(means + c, floats_load(means + c) + floats_load(row + c));
    for (size_t c = 0; c < row_step; c += LANES)
        floats_store(means + c, floats_load(means + c) / (float)rows);
    for (float *row = matrix; row < matrix + rows * row_step; row += row_step)
        for (size_t c = 0; c < row_step; c += LANES)
            floats_store(row + c, floats_load(row + c) - floats_load(means + c));
}

static void multiply_strips(const float *a, size_t a_step, const float *b, size_t b_step,
                            size_t count, float *sums) {
    Floats even[PER_STRIP] = {{0}}, odd[PER_STRIP] = {{0}};
    for (size_t i = 0; i < count; i++, a += a_step, b += b_step) {
#pragma GCC unroll 4
        for (size_t v = 0; v < PER_STRIP; v++) {
            Floats sum =
                floats_multiply_add(floats_load(a + v * LANES), floats_load(b + v * LANES), odd[v]);
            odd[v] = even[v];
            even[v] = sum;
        }
    }
    for (size_t v = 0; v < PER_STRIP; v++)
        floats_store(sums + v * LANES, even[v] + odd[v]);
}

/* The rows of a matrix, weighted by a row or a column of the factor. */
typedef struct {
    const float *weights, *rows;
    size_t weight_step, row_step, count;
} Combination;

ALWAYS_INLINE void eliminate_vectors(const float *from, Combination terms, float scale, float *to,
                                     size_t column, size_t vectors) {
    Floats sums[MOST_VECTORS];
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
        sums[v] = from ? floats_load(from + column + v * LANES) : (Floats){0};
    for (size_t i = 0; i < terms.count; i++) {
        Floats weight = floats_splat(-terms.weights[i * terms.weight_step]);
        const float *row = terms.rows + i * terms.row_step + column;
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; v++)
            sums[v] = floats_multiply_add(weight, floats_load(row + v * LANES), sums[v]);
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; v++)
        floats_store(to + column + v * LANES, sums[v] * scale);
}

/* to = (from - combination) * scale; a NULL `from` is zeros. */
static void eliminate(const float *from, Combination terms, float scale, float *to, size_t width) {
    size_t column = 0;
    for (; column + (size_t)MOST_VECTORS * LANES <= width; column += (size_t)MOST_VECTORS * LANES)
        eliminate_vectors(from, terms, scale, to, column, MOST_VECTORS);
    for (; column + (size_t)4 * LANES <= width; column += (size_t)4 * LANES)
        eliminate_vectors(from, terms, scale, to, column, 4);
    for (; column < width; column += STRIP)
        eliminate_vectors(from, terms, scale, to, column, PER_STRIP);
}

static void factor(float *matrix, size_t size, size_t row_step) {
    for (size_t j = 0; j < size; j++) {
        size_t first = j / STRIP * STRIP;
        float *row = matrix + j * row_step, least = row[j] * 1e-6F;
        Combination above = {matrix + j, matrix + first, row_step, row_step, j};
        eliminate(row + first, above, 1, row + first, row_step - first);
        row[j] = MAX(row[j], least); /* rounding may leave it negative */
        memset(row + first, 0, (j - first) * sizeof *row);
        eliminate(row + first, (Combination){0}, 1 / sqrtf(row[j]), row + first, row_step - first);
    }
}

static Combination later_rows(const float *diagonal, size_t left, const float *row, size_t width) {
    return (Combination){diagonal + 1, row + width, 1, width, left};
}

static void solve(const float *upper, size_t size, size_t row_step, float *columns, size_t width) {
    for (size_t j = 0; j < size; j++) {
        float *row = columns + j * width;
        Combination earlier = {upper + j, columns, row_step, width, j};
        eliminate(row, earlier, 1 / upper[j * row_step + j], row, width);
    }
    for (size_t j = size; j-- > 0;) {
        const float *diagonal = upper + j * row_step + j;
        float *row = columns + j * width;
        eliminate(row, later_rows(diagonal, size - 1 - j, row, width), 1 / *diagonal, row, width);
    }
}

static void round_with_feedback(const float *upper, size_t size, size_t row_step, float *columns,
                                size_t width, const float *scales, float *codes, float *losses) {
    Floats highest = floats_splat(INT8_MAX), shifter = floats_splat(0x1.8p23F);
    memset(losses, 0, width * sizeof *losses);
    for (size_t j = size; j-- > 0;) {
        const float *diagonal = upper + j * row_step + j;
        float *row = columns + j * width, *rounded = codes + j * width;
        eliminate(NULL, later_rows(diagonal, size - 1 - j, row, width), -1 / *diagonal, rounded,
                  width);
        for (size_t c = 0; c < width; c += LANES) {
            Floats target = floats_load(row + c), scale = floats_load(scales + c);
            Floats aim = target + floats_load(rounded + c);
            Floats code =
                floats_min(floats_max(aim / scale, -highest), highest) + shifter - shifter;
            Floats miss = (aim - code * scale) * *diagonal;
            floats_store(rounded + c, code);
            floats_store(row + c, target - code * scale);
            floats_store(losses + c, floats_multiply_add(miss, miss, floats_load(losses + c)));
        }
    }
}

const FittingKernels KERNEL_TABLE(fitting_kernels) = {gather, centre_columns, multiply_strips,
                                                      factor, solve,          round_with_feedback};
