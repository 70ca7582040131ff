/* Each transform is applied to the columns, then to the rows. The points of interpolation are 0,
 * 1, -1 and infinity, and for patches of side 6 also 2 and -2. */
#include "kernels/winograd.h"

#include "kernels/vector/hints.h"
#include "kernels/vector/vector.h"

enum { MAX_PATCH = 6 };

ALWAYS_INLINE Floats add_scaled(Floats base, float factor, Floats term) {
    return floats_multiply_add(floats_splat(factor), term, base);
}

/* A line of taps is a polynomial. This is its value at plus and minus `point`, times `factor`. */
ALWAYS_INLINE void evaluate(const Floats *g, size_t taps, float point, float factor, Floats *to) {
    float square = point * point;
    Floats even = add_scaled(g[0], square, taps == 5 ? add_scaled(g[2], square, g[4]) : g[2]);
    Floats odd = taps == 5 ? add_scaled(g[1], square, g[3]) : g[1];
    to[0] = add_scaled(even, point, odd) * factor;
    to[1] = add_scaled(even, -point, odd) * factor;
}

ALWAYS_INLINE void spread_weights(const Floats *g, Floats *to, size_t patch, size_t side) {
    size_t taps = patch + 1 - side;
    to[0] = patch == 4 ? g[0] : g[0] * 0.25F;
    evaluate(g, taps, 1, patch == 4 ? 0.5F : -1.0F / 6, to + 1);
    if (patch == 6) evaluate(g, taps, 2, 1.0F / 24, to + 3);
    to[patch - 1] = g[taps - 1];
}

ALWAYS_INLINE void spread_inputs(const Floats *d, Floats *to, size_t patch, size_t side) {
    (void)side;
    if (patch == 4) {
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

ALWAYS_INLINE void gather_products(const Floats *m, Floats *to, size_t patch, size_t side) {
    Floats sum_1 = m[1] + m[2], difference_1 = m[1] - m[2];
    if (patch == 4) {
        to[0] = m[0] + sum_1;
        to[1] = difference_1 + m[3];
        return;
    }
    Floats sum_2 = m[3] + m[4], difference_2 = m[3] - m[4];
    to[0] = m[0] + sum_1 + sum_2;
    to[1] = add_scaled(difference_1, 2, difference_2);
    to[2] = add_scaled(sum_1, 4, sum_2);
    to[3] = add_scaled(difference_1, 8, difference_2);
    to[side - 1] += m[5];
}

typedef Floats Square[MAX_PATCH][MAX_PATCH];
typedef void LineTransform(const Floats *from, Floats *to, size_t patch, size_t side);

/* Transforms each column of `size` x `size` values in memory into a row of `turned`. */
ALWAYS_INLINE void transform_columns(LineTransform *transform, const float *from, size_t row_step,
                                     size_t column_step, size_t size, size_t patch, size_t side,
                                     Square turned) {
    UNROLLED for (size_t column = 0; column < size; column++) {
        Floats line[MAX_PATCH];
        UNROLLED for (size_t row = 0; row < size; row++) {
            line[row] = floats_load(from + row * row_step + column * column_step);
        }
        transform(line, turned[column], patch, side);
    }
}

ALWAYS_INLINE void transform_row(LineTransform *transform, Square turned, size_t row, size_t size,
                                 size_t patch, size_t side, Floats *to) {
    Floats line[MAX_PATCH];
    UNROLLED for (size_t column = 0; column < size; column++) line[column] = turned[column][row];
    transform(line, to, patch, side);
}

ALWAYS_INLINE void spread(LineTransform *transform, const float *from, SquareLayout layout,
                          Planes to, size_t size, size_t patch, size_t side) {
    for (size_t channel = 0; channel < layout.channels; channel += LANES) {
        Square turned;
        transform_columns(transform, from + channel, layout.row_step, layout.pixel_step, size,
                          patch, side, turned);
        UNROLLED for (size_t row = 0; row < patch; row++) {
            Floats points[MAX_PATCH];
            transform_row(transform, turned, row, size, patch, side, points);
            float *plane = to.values + row * patch * to.step + channel;
            UNROLLED for (size_t column = 0; column < patch; column++) {
                floats_store(plane + column * to.step, points[column]);
            }
        }
    }
}

ALWAYS_INLINE void gather(Planes from, SquareLayout layout, OutputSquare square, size_t patch,
                          size_t side) {
    Floats low = floats_splat(square.low), high = floats_splat(square.high);
    for (size_t channel = 0; channel < layout.channels; channel += LANES) {
        Square turned;
        transform_columns(gather_products, from.values + channel, patch * from.step, from.step,
                          patch, patch, side, turned);
        Floats bias = floats_load(square.bias + channel);
        size_t lanes = layout.channels - channel;
        UNROLLED for (size_t row = 0; row < side; row++) {
            if (row >= square.rows) continue;
            Floats pixels[MAX_PATCH];
            transform_row(gather_products, turned, row, patch, patch, side, pixels);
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

#define FOR_EACH_FORM(X) X(2, 3) X(4, 3) X(2, 5)
#define TRANSFORMS(side, taps)                                                                     \
    static void weights_##side##_##taps(const float *planes, size_t count, Planes to) {            \
        SquareLayout layout = {count, (taps)*count, count};                                        \
        spread(spread_weights, planes, layout, to, taps, (side) + (taps)-1, side);                 \
    }                                                                                              \
    static void input_##side##_##taps(const float *patch, const SquareLayout *layout, Planes to) { \
        spread(spread_inputs, patch, *layout, to, (side) + (taps)-1, (side) + (taps)-1, side);     \
    }                                                                                              \
    static void output_##side##_##taps(Planes from, const SquareLayout *layout,                    \
                                       const OutputSquare *square) {                               \
        gather(from, *layout, *square, (side) + (taps)-1, side);                                   \
    }
FOR_EACH_FORM(TRANSFORMS)

#define FORM(side, taps)                                                                           \
    {side, taps, weights_##side##_##taps, input_##side##_##taps, output_##side##_##taps},
const WinogradKernels KERNEL_TABLE(winograd_kernels) = {{FOR_EACH_FORM(FORM)}};
