/* Each transform is applied to the columns, then to the rows. The points of interpolation are 0,
 * 1, -1 and infinity, and for squares of side 4 also 2 and -2. */
#include "kernels/winograd.h"

#include "kernels/vector/hints.h"
#include "kernels/vector/vector.h"

enum { MAX_PATCH = 6 };

ALWAYS_INLINE Floats add_scaled(Floats base, float factor, Floats term) {
    return floats_multiply_add(floats_splat(factor), term, base);
}

ALWAYS_INLINE void spread_weights(const Floats *g, Floats *to, size_t side) {
    Floats ends = g[0] + g[2];
    float factor = side == 2 ? 0.5F : -1.0F / 6;
    to[0] = side == 2 ? g[0] : g[0] * 0.25F;
    to[1] = (ends + g[1]) * factor;
    to[2] = (ends - g[1]) * factor;
    to[side + 1] = g[2];
    if (side == 2) return;
    Floats even = add_scaled(g[0], 4, g[2]);
    to[3] = add_scaled(even, 2, g[1]) * (1.0F / 24);
    to[4] = add_scaled(even, -2, g[1]) * (1.0F / 24);
}

ALWAYS_INLINE void spread_inputs(const Floats *d, Floats *to, size_t side) {
    if (side == 2) {
        to[0] = d[0] - d[2];
        to[1] = d[1] + d[2];
        to[2] = d[2] - d[1];
        to[3] = d[3] - d[1];
        return;
    }
    Floats even_1 = add_scaled(d[4], -4, d[2]), odd_1 = add_scaled(d[3], -4, d[1]);
    Floats even_2 = d[4] - d[2], odd_2 = d[3] - d[1];
    to[0] = add_scaled(even_2, 4, d[0] - d[2]);
    to[1] = even_1 + odd_1;
    to[2] = even_1 - odd_1;
    to[3] = add_scaled(even_2, 2, odd_2);
    to[4] = add_scaled(even_2, -2, odd_2);
    to[5] = add_scaled(d[5] - d[3], -4, odd_2);
}

ALWAYS_INLINE void gather_products(const Floats *m, Floats *to, size_t side) {
    Floats sum_1 = m[1] + m[2], difference_1 = m[1] - m[2];
    if (side == 2) {
        to[0] = m[0] + sum_1;
        to[1] = difference_1 + m[3];
        return;
    }
    Floats sum_2 = m[3] + m[4], difference_2 = m[3] - m[4];
    to[0] = m[0] + sum_1 + sum_2;
    to[1] = add_scaled(difference_1, 2, difference_2);
    to[2] = add_scaled(sum_1, 4, sum_2);
    to[3] = add_scaled(difference_1 + m[5], 8, difference_2);
}

typedef Floats Square[MAX_PATCH][MAX_PATCH];
typedef void LineTransform(const Floats *from, Floats *to, size_t side);

/* Transforms each column of `size` x `size` values in memory into a row of `turned`. */
ALWAYS_INLINE void transform_columns(LineTransform *transform, const float *from, size_t row_step,
                                     size_t column_step, size_t size, size_t side, Square turned) {
    UNROLLED for (size_t column = 0; column < size; column++) {
        Floats line[MAX_PATCH];
        UNROLLED for (size_t row = 0; row < size; row++) {
            line[row] = floats_load(from + row * row_step + column * column_step);
        }
        transform(line, turned[column], side);
    }
}

ALWAYS_INLINE void transform_row(LineTransform *transform, Square turned, size_t row, size_t size,
                                 size_t side, Floats *to) {
    Floats line[MAX_PATCH];
    UNROLLED for (size_t column = 0; column < size; column++) line[column] = turned[column][row];
    transform(line, to, side);
}

ALWAYS_INLINE void spread(LineTransform *transform, const float *from, SquareLayout layout,
                          Planes to, size_t size, size_t side) {
    for (size_t channel = 0; channel < layout.channels; channel += LANES) {
        Square turned;
        transform_columns(transform, from + channel, layout.row_step, layout.pixel_step, size, side,
                          turned);
        UNROLLED for (size_t row = 0; row < side + 2; row++) {
            Floats points[MAX_PATCH];
            transform_row(transform, turned, row, size, side, points);
            float *plane = to.values + row * (side + 2) * to.step + channel;
            UNROLLED for (size_t column = 0; column < side + 2; column++) {
                floats_store(plane + column * to.step, points[column]);
            }
        }
    }
}

ALWAYS_INLINE void gather(Planes from, SquareLayout layout, OutputSquare square, size_t side) {
    Floats low = floats_splat(square.low), high = floats_splat(square.high);
    for (size_t channel = 0; channel < layout.channels; channel += LANES) {
        Square turned;
        transform_columns(gather_products, from.values + channel, (side + 2) * from.step, from.step,
                          side + 2, side, turned);
        Floats bias = floats_load(square.bias + channel);
        size_t lanes = layout.channels - channel;
        UNROLLED for (size_t row = 0; row < side; row++) {
            if (row >= square.rows) continue;
            Floats pixels[MAX_PATCH];
            transform_row(gather_products, turned, row, side + 2, side, pixels);
            UNROLLED for (size_t column = 0; column < side; column++) {
                if (column >= square.columns) continue;
                size_t at = row * layout.row_step + column * layout.pixel_step + channel;
                Floats value = floats_clamp(pixels[column] + bias, low, high);
                if (__builtin_expect(lanes >= LANES, 1))
                    floats_store(square.output + at, value);
                else
                    floats_store_part(square.output + at, value, lanes);
            }
        }
    }
}

#define TRANSFORMS(side)                                                                           \
    static void transform_weights_##side(const float *taps, size_t count, Planes to) {             \
        SquareLayout layout = {count, WINOGRAD_TAPS * count, count};                               \
        spread(spread_weights, taps, layout, to, WINOGRAD_TAPS, side);                             \
    }                                                                                              \
    static void transform_input_##side(const float *patch, const SquareLayout *layout,             \
                                       Planes to) {                                                \
        spread(spread_inputs, patch, *layout, to, (side) + 2, side);                               \
    }                                                                                              \
    static void transform_output_##side(Planes from, const SquareLayout *layout,                   \
                                        const OutputSquare *square) {                              \
        gather(from, *layout, *square, side);                                                      \
    }
TRANSFORMS(2)
TRANSFORMS(4)

const WinogradKernels KERNEL_TABLE(winograd_kernels) = {
    {transform_weights_2, transform_input_2, transform_output_2},
    {transform_weights_4, transform_input_4, transform_output_4},
};
