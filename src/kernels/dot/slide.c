#include "kernels/dot/slide.h"

#include "kernels/dot/patch_reading.h"

/* A group starts at every second row, and an output's three rows lie in DEPTH groups. */
#ifdef VECTOR_DOT
enum { DEPTH = 1, GROUP_ROWS = 4, METHOD = QUADS };
#define DOT dot_bytes
#else
enum { DEPTH = 2, GROUP_ROWS = 2, METHOD = PAIRS_OF_BYTES };
#define DOT dot_shorts
#endif

enum { TAPS = 3, MOST_GROUPS = DEPTH + 1, MOST_INPUT_ROWS = 6 };
enum { MOST_AT_ONCE = VECTOR_REGISTERS == 32 && DEPTH == 1 ? 2 : 1 };

/* Constants once inlined. */
typedef struct {
    int stride, rows;
    int vectors, panel_vectors; /* at once, and in all */
} Pass;

typedef struct {
    /* With stride 1, both rows read the same groups, and the second has its weights a row down. */
    Ints weights[2][DEPTH][TAPS][MOST_AT_ONCE];
    Ints bias[MOST_AT_ONCE];
} Filter;

typedef struct {
    Ints groups[MOST_GROUPS][MOST_AT_ONCE];
} Column;

ALWAYS_INLINE void load_filter(const Product *product, Pass pass, int first, Filter *filter) {
    enum { BITS = 32 / GROUP_ROWS };
    const Words *weights = (const Words *)product->weights + first;
    UNROLLED for (int vector = 0; vector < pass.vectors; vector++) {
        filter->bias[vector] = ((const Ints *)product->bias)[first + vector];
        UNROLLED for (int tap = 0; tap < TAPS; tap++) {
            Words above = {0};
            UNROLLED for (int group = 0; group < DEPTH; group++) {
                Words own = weights[(group * TAPS + tap) * pass.panel_vectors + vector];
                filter->weights[0][group][tap][vector] = (Ints)own;
                filter->weights[1][group][tap][vector] = (Ints)(own << BITS | above >> (32 - BITS));
                above = own;
            }
        }
    }
}

/* `at` is in bytes from the first column of the image, and wraps below it. */
ALWAYS_INLINE Column load_column(const Patch *patch, Pass pass, const uint8_t *const *rows,
                                 size_t at) {
    Column column = {0};
    const int groups = DEPTH + (pass.stride - 1) * (pass.rows - 1);
    if (__builtin_expect(at >= patch->columns * patch->image_column_bytes, 0)) {
        UNROLLED for (int i = 0; i < groups * pass.vectors; i++)
            column.groups[i / pass.vectors][i % pass.vectors] = ints_splat(patch->padding);
        return column;
    }
    UNROLLED for (int group = 0; group < groups; group++) {
        const uint8_t *pixels[4];
        UNROLLED for (int i = 0; i < GROUP_ROWS; i++) pixels[i] = rows[2 * group + i] + at;
        interleave(patch, (Method)METHOD, pixels, pass.vectors, column.groups[group]);
    }
    return column;
}

ALWAYS_INLINE Ints sum_window(Pass pass, const Filter *filter, const Column *window, int row,
                              int vector) {
    int first = pass.stride == 2 ? row : 0, phase = pass.stride == 1 ? row : 0;
    Ints sum = filter->bias[vector];
    UNROLLED for (int tap = 0; tap < TAPS; tap++) {
        UNROLLED for (int group = 0; group < DEPTH; group++) sum =
            DOT(sum, window[tap].groups[first + group][vector],
                filter->weights[phase][group][tap][vector]);
    }
    return sum;
}

ALWAYS_INLINE void slide_rows(const Patch *patch, Pass pass, const Filter *filter, int64_t top,
                              size_t columns, Ints *to) {
    const uint8_t *rows[MOST_INPUT_ROWS];
    UNROLLED for (int i = 0; i < MOST_INPUT_ROWS; i++) rows[i] =
        image_row(patch, top + i, patch->padding_row);
    const size_t step = patch->image_column_bytes, length = columns * (size_t)pass.panel_vectors;
    size_t at = -patch->before * step;
    Column window[TAPS];
    UNROLLED for (int tap = pass.stride; tap < TAPS; tap++, at += step) window[tap] =
        load_column(patch, pass, rows, at);
    for (const Ints *end = to + length; to < end; to += pass.panel_vectors) {
        UNROLLED for (int tap = 0; tap < TAPS - pass.stride; tap++) window[tap] =
            window[tap + pass.stride];
        UNROLLED for (int tap = TAPS - pass.stride; tap < TAPS; tap++, at += step) window[tap] =
            load_column(patch, pass, rows, at);
        UNROLLED for (int i = 0; i < pass.rows * pass.vectors; i++) {
            int row = i / pass.vectors, vector = i % pass.vectors;
            (to + vector)[(size_t)row * length] = sum_window(pass, filter, window, row, vector);
        }
    }
}

ALWAYS_INLINE void slide(const Patch *given, size_t rows, size_t columns, const Product *product,
                         int stride, int panel_vectors) {
    const int vectors = panel_vectors < MOST_AT_ONCE ? panel_vectors : MOST_AT_ONCE;
    const Pass both = {stride, 2, vectors, panel_vectors},
               last = {stride, 1, vectors, panel_vectors};
    Patch patch = *given;
    for (int first = 0; first < panel_vectors; first += vectors, patch.image += vectors * LANES) {
        Filter filter;
        load_filter(product, both, first, &filter);
        Ints *to = (Ints *)product->sums + first;
        int64_t top = patch.top;
        for (size_t left = rows; left >= 2; left -= 2, top += 2 * stride) {
            slide_rows(&patch, both, &filter, top, columns, to);
            to += 2 * columns * (size_t)panel_vectors;
        }
        if (rows % 2) slide_rows(&patch, last, &filter, top, columns, to);
    }
}

#define DEFINE_SLIDE(stride, vectors)                                                              \
    static void slide_by_##stride##_##vectors(const Patch *patch, size_t rows, size_t columns,     \
                                              const Product *product) {                            \
        slide(patch, rows, columns, product, stride, vectors);                                     \
    }

DEFINE_SLIDE(1, 1)
DEFINE_SLIDE(1, 2)
DEFINE_SLIDE(2, 1)
DEFINE_SLIDE(2, 2)

const SlideKernels KERNEL_TABLE(slide_kernels) = {
    {{slide_by_1_1, slide_by_1_2}, {slide_by_2_1, slide_by_2_2}}};
