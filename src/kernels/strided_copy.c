#include "kernels/strided_copy.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/numbers.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
    BLOCK = 16,       /* bytes in a vector */
    WIDE_CHUNK = 32,  /* the most that one turn of an inlined copy moves */
    LIBRARY_RUN = 256 /* from here on, memcpy repays its call */
};

typedef uint8_t Block __attribute__((vector_size(BLOCK)));

/* The two innermost loops, over runs of `unit` contiguous bytes. */
typedef struct {
    CopyAxis rows, columns;
    size_t unit;
} Plane;

/* Covers `size` bytes with chunks, of which the last may overlap the one before. A mask of 0
 * repeats the first chunk of `from`. */
ALWAYS_INLINE void copy_chunks(const uint8_t *from, uint8_t *to, size_t size, size_t mask,
                               size_t chunk) {
    size_t last = size - chunk;
    for (size_t i = 0; i < last; i += chunk)
        memcpy(to + i, from + (i & mask), chunk);
    memcpy(to + last, from + (last & mask), chunk);
}

ALWAYS_INLINE void copy_units(Plane plane, const uint8_t *from, uint8_t *to, size_t mask,
                              size_t chunk) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)plane.rows.count; row++) {
        ptrdiff_t read = row * plane.rows.from, write = row * plane.rows.to;
#pragma GCC unroll 4
        for (size_t column = 0; column < plane.columns.count; column++) {
            copy_chunks(from + read, to + write, plane.unit, mask, chunk);
            read += plane.columns.from;
            write += plane.columns.to;
        }
    }
}

static void copy_plane(Plane plane, const uint8_t *from, uint8_t *to, size_t mask) {
    if (plane.columns.count < 4 && plane.rows.count > plane.columns.count)
        plane = (Plane){plane.columns, plane.rows, plane.unit};
    if (plane.unit >= LIBRARY_RUN && mask)
        copy_units(plane, from, to, mask, plane.unit);
    else if (plane.unit >= WIDE_CHUNK)
        copy_units(plane, from, to, mask, WIDE_CHUNK);
    else if (plane.unit >= 16)
        copy_units(plane, from, to, mask, 16);
    else if (plane.unit >= 8)
        copy_units(plane, from, to, mask, 8);
    else if (plane.unit > 4)
        copy_units(plane, from, to, mask, 4);
    else if (plane.unit == 4)
        copy_units((Plane){plane.rows, plane.columns, 4}, from, to, 0, 4);
    else if (plane.unit >= 2)
        copy_units(plane, from, to, mask, 2);
    else
        copy_units((Plane){plane.rows, plane.columns, 1}, from, to, 0, 1);
}

/* Which byte of two blocks stands at `i` when the elements of their lower or upper halves are
 * interleaved. */
#define ZIPPED(i, size, half)                                                                      \
    ((i) / (size) % 2 * BLOCK + (half)*BLOCK / 2 + (i) / (2 * (size)) * (size) + (i) % (size))
#define ZIPPED_4(i, ...)                                                                           \
    ZIPPED(i, __VA_ARGS__), ZIPPED((i) + 1, __VA_ARGS__), ZIPPED((i) + 2, __VA_ARGS__),            \
        ZIPPED((i) + 3, __VA_ARGS__)
#define ZIPPED_16(...)                                                                             \
    ZIPPED_4(0, __VA_ARGS__), ZIPPED_4(4, __VA_ARGS__), ZIPPED_4(8, __VA_ARGS__),                  \
        ZIPPED_4(12, __VA_ARGS__)
#ifdef __clang__
#define ZIP_AS(a, b, size, half) __builtin_shufflevector(a, b, ZIPPED_16(size, half))
#else
#define ZIP_AS(a, b, size, half) __builtin_shuffle(a, b, (Block){ZIPPED_16(size, half)})
#endif
#define ZIP(a, b, size, half)                                                                      \
    ((size) == 1   ? ZIP_AS(a, b, 1, half)                                                         \
     : (size) == 2 ? ZIP_AS(a, b, 2, half)                                                         \
                   : ZIP_AS(a, b, 4, half))

/* Interleaving the upper lines with the lower ones, once for each bit of an index, transposes. */
ALWAYS_INLINE void transpose_square(const uint8_t *from, ptrdiff_t from_stride, uint8_t *to,
                                    ptrdiff_t to_stride, int size) {
    int side = BLOCK / size;
    Block lines[BLOCK], zipped[BLOCK];
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        memcpy(&lines[i], from + i * from_stride, BLOCK);
#pragma GCC unroll 4
    for (int bit = 0; bit < 4 - size / 2; bit++) {
#pragma GCC unroll 8
        for (int i = 0; i < side / 2; i++) {
            zipped[2 * i] = ZIP(lines[i], lines[i + side / 2], size, 0);
            zipped[2 * i + 1] = ZIP(lines[i], lines[i + side / 2], size, 1);
        }
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            lines[i] = zipped[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        memcpy(to + i * to_stride, &lines[i], BLOCK);
}

/* Works down bands of columns one cache line wide. Squares at the edges overlap. */
ALWAYS_INLINE void transpose_squares(Plane plane, const uint8_t *from, uint8_t *to, int size) {
    ptrdiff_t side = BLOCK / size, band = 4 * side;
    ptrdiff_t rows = (ptrdiff_t)plane.rows.count, columns = (ptrdiff_t)plane.columns.count;
    for (ptrdiff_t first = 0; first < columns; first += band) {
        for (ptrdiff_t r = 0; r < rows; r += side) {
            for (ptrdiff_t c = first; c < MIN(first + band, columns); c += side) {
                ptrdiff_t row = MIN(r, rows - side), column = MIN(c, columns - side);
                transpose_square(from + row * size + column * plane.columns.from,
                                 plane.columns.from, to + row * plane.rows.to + column * size,
                                 plane.rows.to, size);
            }
        }
    }
}

static bool is_transposition(const Plane *plane) {
    return (plane->unit == 1 || plane->unit == 2 || plane->unit == 4) &&
           plane->rows.from == (ptrdiff_t)plane->unit &&
           plane->columns.to == (ptrdiff_t)plane->unit &&
           MIN(plane->rows.count, plane->columns.count) >= BLOCK / plane->unit;
}

static void transpose_plane(Plane plane, const uint8_t *from, uint8_t *to) {
    if (plane.unit == 1)
        transpose_squares(plane, from, to, 1);
    else if (plane.unit == 2)
        transpose_squares(plane, from, to, 2);
    else
        transpose_squares(plane, from, to, 4);
}

static void copy_axes(const CopyAxis *axes, int rank, size_t unit, const uint8_t *from, uint8_t *to,
                      size_t mask) {
    if (rank > 2) {
        for (ptrdiff_t i = 0; i < (ptrdiff_t)axes->count; i++)
            copy_axes(axes + 1, rank - 1, unit, from + i * axes->from, to + i * axes->to, mask);
        return;
    }
    const CopyAxis once = {1, 0, 0};
    Plane plane = {rank > 1 ? axes[0] : once, rank > 0 ? axes[rank - 1] : once, unit};
    if (is_transposition(&plane))
        transpose_plane(plane, from, to);
    else
        copy_plane(plane, from, to, mask);
}

static bool reads_one_element(const CopyAxis *axes, int rank) {
    for (int i = 0; i < rank; i++)
        if (axes[i].from) return false;
    return true;
}

void strided_copy(const StridedCopy *copy, const void *from, void *to, size_t first, size_t end,
                  size_t parts) {
    CopyAxis axes[MAX_COPY_AXES];
    int rank = copy->rank;
    size_t size = copy->element_size;
    memcpy(axes, copy->axes, (size_t)rank * sizeof *axes);
    if (end - first < parts) {
        size_t skipped = axes->count * first / parts;
        axes->count = axes->count * end / parts - skipped;
        if (!axes->count) return;
        from = (const uint8_t *)from + (ptrdiff_t)skipped * axes->from;
        to = (uint8_t *)to + (ptrdiff_t)skipped * axes->to;
    }
    CopyAxis inner = axes[rank - 1];
    if (inner.to == (ptrdiff_t)size && inner.from == inner.to) {
        copy_axes(axes, rank - 1, inner.count * size, from, to, SIZE_MAX);
    } else if (inner.to == (ptrdiff_t)size && reads_one_element(axes, rank)) {
        uint8_t pattern[WIDE_CHUNK];
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = ((const uint8_t *)from)[i & (size - 1)];
        copy_axes(axes, rank - 1, inner.count * size, pattern, to, 0);
    } else {
        copy_axes(axes, rank, size, from, to, SIZE_MAX);
    }
}

/* Drops axes of one step, and sorts the rest so that the destination is written in order. */
static void sort_axes(StridedCopy *copy) {
    int rank = 0;
    for (int i = 0; i < copy->rank; i++) {
        CopyAxis axis = copy->axes[i];
        if (axis.count == 1) continue;
        int place = rank++;
        for (; place > 0 && copy->axes[place - 1].to < axis.to; place--)
            copy->axes[place] = copy->axes[place - 1];
        copy->axes[place] = axis;
    }
    if (!rank) copy->axes[rank++] = (CopyAxis){1, 0, 0};
    copy->rank = rank;
}

static void merge_axes(StridedCopy *copy) {
    int last = 0;
    for (int i = 1; i < copy->rank; i++) {
        CopyAxis axis = copy->axes[i], outer = copy->axes[last];
        ptrdiff_t count = (ptrdiff_t)axis.count;
        if (outer.from == count * axis.from && outer.to == count * axis.to)
            axis.count *= outer.count;
        else
            last++;
        copy->axes[last] = axis;
    }
    copy->rank = last + 1;
}

void strided_copy_arrange(StridedCopy *copy) {
    sort_axes(copy);
    merge_axes(copy);
    /* The axis that is read in order goes next to the one that is written in order. */
    for (int i = 0; i < copy->rank - 2; i++) {
        CopyAxis axis = copy->axes[i];
        if (axis.from != (ptrdiff_t)copy->element_size) continue;
        copy->axes[i] = copy->axes[i + 1];
        copy->axes[i + 1] = axis;
    }
}
