#include "kernels/dot/winograd_shorts.h"

#include "kernels/vector/dot.h"

/* Lanes past a pixel's end hold anything, and may wrap. */
typedef uint16_t Halves __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE Halves load(const uint8_t *from) {
    return (Halves)ints_load(from);
}

ALWAYS_INLINE void spread_weights(Halves a, Halves b, Halves c, Halves spread[4]) {
    spread[0] = a + a;
    spread[1] = a + c + b;
    spread[2] = a + c - b;
    spread[3] = c + c;
}

static void transform_weights(const uint8_t *taps, size_t size, uint8_t *planes) {
    for (size_t at = 0; at < size; at += VECTOR_BYTES) {
        Halves rows[3][4], column[4];
        UNROLLED for (size_t y = 0; y < 3; y++) {
            const uint8_t *row = taps + 3 * y * size + at;
            spread_weights(load(row), load(row + size), load(row + 2 * size), rows[y]);
        }
        UNROLLED for (size_t x = 0; x < 4; x++) {
            spread_weights(rows[0][x], rows[1][x], rows[2][x], column);
            UNROLLED for (size_t y = 0; y < 4; y++)
                ints_store(planes + (4 * y + x) * size + at, (Ints)column[y]);
        }
    }
}

ALWAYS_INLINE void mix_row(const uint8_t *from, size_t pixel_bytes, Halves mixed[4]) {
    Halves second = load(from + pixel_bytes), third = load(from + 2 * pixel_bytes);
    mixed[0] = load(from) - third;
    mixed[1] = second + third;
    mixed[2] = third - second;
    mixed[3] = second - load(from + 3 * pixel_bytes);
}

ALWAYS_INLINE void transform_tile(const uint8_t *from, size_t row_bytes, size_t pixel_bytes,
                                  uint8_t *to, size_t plane_bytes) {
    Halves outer[4], second[4], third[4];
    mix_row(from, pixel_bytes, outer);
    mix_row(from + row_bytes, pixel_bytes, second);
    mix_row(from + 2 * row_bytes, pixel_bytes, third);
    UNROLLED for (size_t x = 0; x < 4; x++, to += plane_bytes) {
        ints_store(to, (Ints)(outer[x] - third[x]));
        ints_store(to + 4 * plane_bytes, (Ints)(second[x] + third[x]));
        ints_store(to + 8 * plane_bytes, (Ints)(third[x] - second[x]));
    }
    mix_row(from + 3 * row_bytes, pixel_bytes, outer);
    UNROLLED for (size_t x = 0; x < 4; x++, to += plane_bytes)
        ints_store(to + 8 * plane_bytes, (Ints)(second[x] - outer[x]));
}

static void transform_input(const WinogradBlock *given, const uint8_t *staged, size_t row_bytes,
                            size_t pixel_bytes, uint8_t *planes) {
    const WinogradBlock block = *given;
    for (size_t row = 0; row < block.rows; row += 2) {
        for (size_t column = 0; column < block.columns; column += 2, planes += pixel_bytes) {
            const uint8_t *from = staged + row * row_bytes + column * pixel_bytes;
            for (size_t at = 0; at < pixel_bytes; at += VECTOR_BYTES)
                transform_tile(from + at, row_bytes, pixel_bytes, planes + at, block.plane_bytes);
        }
    }
}

ALWAYS_INLINE void gather(const Words values[4], Words *first, Words *second) {
    *first = values[0] + values[1] + values[2];
    *second = values[1] - values[2] - values[3];
}

ALWAYS_INLINE void gather_tile(const uint8_t *from, size_t plane_bytes, Words tile[2][2]) {
    Words columns[2][4];
    UNROLLED for (size_t y = 0; y < 4; y++) {
        Words row[4];
        UNROLLED for (size_t x = 0; x < 4; x++) row[x] =
            (Words)ints_load(from + (4 * y + x) * plane_bytes);
        gather(row, &columns[0][y], &columns[1][y]);
    }
    gather(columns[0], &tile[0][0], &tile[1][0]);
    gather(columns[1], &tile[0][1], &tile[1][1]);
}

static void transform_output(const WinogradBlock *given, const uint8_t *planes, size_t vectors,
                             const int32_t *bias, int32_t *sums) {
    const WinogradBlock block = *given;
    for (size_t row = 0; row < block.rows; row += 2) {
        for (size_t column = 0; column < block.columns; column += 2) {
            bool has_below = row + 1 < block.rows, has_right = column + 1 < block.columns;
            Ints *to = (Ints *)sums + (row * block.columns + column) * vectors;
            for (size_t vector = 0; vector < vectors; vector++, planes += VECTOR_BYTES, to++) {
                Words tile[2][2];
                gather_tile(planes, block.plane_bytes, tile);
                Ints start = ints_load(bias + vector * LANES);
                UNROLLED for (size_t i = 0; i < 4; i++) {
                    size_t y = i / 2, x = i % 2;
                    if ((y && !has_below) || (x && !has_right)) continue;
                    to[(y * block.columns + x) * vectors] =
                        ints_add_wrapping(start, (Ints)tile[y][x] >> 2);
                }
            }
        }
    }
}

const WinogradShortsKernels KERNEL_TABLE(winograd_shorts_kernels) = {
    transform_weights, transform_input, transform_output};
