/* Each transform is one function of a line, applied along rows and then along columns. The points
 * are 0, 1, -1, for tiles of 4 also 2 and -2, and infinity. */
#include "kernels/dot/winograd_shorts.h"

#include "kernels/vector/dot.h"

enum { MOST_SIDE = 4, MOST_POINTS = MOST_SIDE + 2 };

/* Lanes past a pixel's end hold anything, and may wrap. */
typedef uint16_t Halves __attribute__((vector_size(VECTOR_BYTES)));

/* For tiles of 4 the last point is scaled by 6 where the others are by 24, or it would overflow. */
ALWAYS_INLINE void spread(int side, const Halves taps[3], Halves *points) {
    Halves a = taps[0], b = taps[1], c = taps[2];
    if (side == 2) {
        points[0] = a + a;
        points[1] = a + c + b;
        points[2] = a + c - b;
        points[3] = c + c;
        return;
    }
    points[0] = 6 * a;
    points[1] = 4 * (-a - c - b);
    points[2] = 4 * (b - a - c);
    points[3] = a + 4 * c + 2 * b;
    points[4] = a + 4 * c - 2 * b;
    points[5] = 6 * c;
}

ALWAYS_INLINE void mix(int side, const Halves *in, Halves *points) {
    if (side == 2) {
        points[0] = in[0] - in[2];
        points[1] = in[1] + in[2];
        points[2] = in[2] - in[1];
        points[3] = in[1] - in[3];
        return;
    }
    Halves even_at_1 = in[4] - 4 * in[2], odd_at_1 = in[3] - 4 * in[1];
    Halves even_at_2 = in[4] - in[2], odd_at_2 = 2 * (in[3] - in[1]);
    points[0] = 4 * (in[0] - in[2]) + even_at_2;
    points[1] = even_at_1 + odd_at_1;
    points[2] = even_at_1 - odd_at_1;
    points[3] = even_at_2 + odd_at_2;
    points[4] = even_at_2 - odd_at_2;
    points[5] = in[5] - in[3] - 2 * odd_at_2;
}

ALWAYS_INLINE void gather(int side, const Words *points, Words *out) {
    Words even_at_1 = points[1] + points[2], odd_at_1 = points[1] - points[2];
    if (side == 2) {
        out[0] = points[0] + even_at_1;
        out[1] = odd_at_1 - points[3];
        return;
    }
    Words even_at_2 = points[3] + points[4], odd_at_2 = 2 * (points[3] - points[4]);
    out[0] = points[0] + even_at_1 + even_at_2;
    out[1] = odd_at_1 + odd_at_2;
    out[2] = even_at_1 + 4 * even_at_2;
    out[3] = odd_at_1 + 4 * (odd_at_2 + points[5]);
}

/* 576 is 9 * 2^6, and 9 has an inverse modulo 2^32. */
ALWAYS_INLINE Ints unscale(int side, Words value) {
    return side == 2 ? (Ints)value >> 2 : (Ints)(value * 0x38E38E39) >> 6;
}

ALWAYS_INLINE void transform_weights(int side, const uint8_t *taps, size_t size, uint8_t *planes) {
    const size_t points = (size_t)side + 2;
    for (size_t at = 0; at < size; at += VECTOR_BYTES) {
        Halves rows[3][MOST_POINTS], line[3], column[MOST_POINTS];
        for (size_t y = 0; y < 3; y++) {
            UNROLLED for (size_t x = 0; x < 3; x++) line[x] =
                (Halves)ints_load(taps + (3 * y + x) * size + at);
            spread(side, line, rows[y]);
        }
        for (size_t x = 0; x < points; x++) {
            spread(side, (Halves[]){rows[0][x], rows[1][x], rows[2][x]}, column);
            UNROLLED for (size_t y = 0; y < points; y++)
                ints_store(planes + (points * x + y) * size + at, (Ints)column[y]);
        }
    }
}

ALWAYS_INLINE void mix_tile(int side, const uint8_t *from, size_t row_bytes, size_t pixel_bytes,
                            uint8_t *to, size_t plane_bytes) {
    const size_t points = (size_t)side + 2;
    Halves columns[MOST_POINTS][MOST_POINTS], line[MOST_POINTS], mixed[MOST_POINTS];
    UNROLLED for (size_t y = 0; y < points; y++, from += row_bytes) {
        FORGET(from);
        UNROLLED for (size_t x = 0; x < points; x++) line[x] =
            (Halves)ints_load(from + x * pixel_bytes);
        mix(side, line, mixed);
        UNROLLED for (size_t x = 0; x < points; x++) columns[x][y] = mixed[x];
    }
    UNROLLED for (size_t x = 0; x < points; x++, to += points * plane_bytes) {
        FORGET(to);
        mix(side, columns[x], mixed);
        UNROLLED for (size_t y = 0; y < points; y++)
            ints_store(to + y * plane_bytes, (Ints)mixed[y]);
    }
}

ALWAYS_INLINE void transform_input(int side, WinogradBlock block, const uint8_t *staged,
                                   size_t row_bytes, size_t pixel_bytes, uint8_t *planes) {
    for (size_t row = 0; row < block.rows; row += (size_t)side) {
        for (size_t column = 0; column < block.columns; column += (size_t)side) {
            const uint8_t *from = staged + row * row_bytes + column * pixel_bytes;
            for (size_t at = 0; at < pixel_bytes; at += VECTOR_BYTES)
                mix_tile(side, from + at, row_bytes, pixel_bytes, planes + at, block.plane_bytes);
            planes += pixel_bytes;
        }
    }
}

/* Where one vector of a tile goes, and how much of the tile is in the block. */
typedef struct {
    Ints *first;
    size_t row_step, pixel_step, rows, columns;
} TileTarget;

ALWAYS_INLINE void gather_tile(int side, const uint8_t *from, size_t plane_bytes, Ints bias,
                               TileTarget to) {
    const size_t points = (size_t)side + 2;
    Words rows[MOST_SIDE][MOST_POINTS], line[MOST_POINTS], gathered[MOST_SIDE];
    UNROLLED for (size_t x = 0; x < points; x++, from += points * plane_bytes) {
        FORGET(from);
        UNROLLED for (size_t y = 0; y < points; y++) line[y] =
            (Words)ints_load(from + y * plane_bytes);
        gather(side, line, gathered);
        UNROLLED for (size_t y = 0; y < (size_t)side; y++) rows[y][x] = gathered[y];
    }
    UNROLLED for (size_t y = 0; y < (size_t)side; y++) {
        if (y >= to.rows) continue;
        gather(side, rows[y], gathered);
        UNROLLED for (size_t x = 0; x < (size_t)side; x++) if (x < to.columns)
            to.first[y * to.row_step + x * to.pixel_step] =
            ints_add_wrapping(bias, unscale(side, gathered[x]));
    }
}

ALWAYS_INLINE void transform_output(int side, WinogradBlock block, const uint8_t *planes,
                                    size_t vectors, const int32_t *bias, int32_t *sums) {
    for (size_t row = 0; row < block.rows; row += (size_t)side) {
        for (size_t column = 0; column < block.columns; column += (size_t)side) {
            TileTarget to = {(Ints *)sums + (row * block.columns + column) * vectors,
                             block.columns * vectors, vectors, block.rows - row,
                             block.columns - column};
            for (size_t vector = 0; vector < vectors; vector++, planes += VECTOR_BYTES, to.first++)
                gather_tile(side, planes, block.plane_bytes, ints_load(bias + vector * LANES), to);
        }
    }
}

#define DEFINE_METHOD(side)                                                                        \
    static void transform_weights_##side(const uint8_t *taps, size_t size, uint8_t *planes) {      \
        transform_weights(side, taps, size, planes);                                               \
    }                                                                                              \
    static void transform_input_##side(const WinogradBlock *block, const uint8_t *staged,          \
                                       size_t row_bytes, size_t pixel_bytes, uint8_t *planes) {    \
        transform_input(side, *block, staged, row_bytes, pixel_bytes, planes);                     \
    }                                                                                              \
    static void transform_output_##side(const WinogradBlock *block, const uint8_t *planes,         \
                                        size_t vectors, const int32_t *bias, int32_t *sums) {      \
        transform_output(side, *block, planes, vectors, bias, sums);                               \
    }

DEFINE_METHOD(2)
DEFINE_METHOD(4)

const WinogradShortsKernels KERNEL_TABLE(winograd_shorts_kernels) = {{
    {2, 16, 30, transform_weights_2, transform_input_2, transform_output_2},
    {4, 36, 26, transform_weights_4, transform_input_4, transform_output_4},
}};
