#include "kernels/panels.h"

#include <math.h>

#include "kernels/quad.h"
#include "kernels/vector/hints.h"
#include "kernels/vector/repeat.h"

enum {
    PANEL_VECTORS = VECTOR_REGISTERS / 8,
    LAST_VECTORS = PANEL_VECTORS + 1,
    NARROW_VECTORS = 3,
    TILE_SUMS = VECTOR_REGISTERS == 32 ? 25 : 12,
    MAX_TILE_ROWS = 8, /* each takes a general register */
    BUSY_SUMS = 8,     /* with fewer, the multipliers wait on their own results */
};
_Static_assert(LAST_VECTORS *LANES <= MAX_PANEL_WIDTH, "a panel must fit its callers' buffers");

typedef Floats Sums[MAX_TILE_ROWS][LAST_VECTORS];
#define FOR_EACH_SUM                                                                               \
    UNROLLED for (size_t r = 0; r < rows; r++) UNROLLED for (size_t v = 0; v < vectors; v++)

typedef struct {
    const float *weights;
    size_t column, last_lanes;
    const size_t *runs_end;
    bool has_low, has_high;
    /* Walks over the next panel during this one, since large layers' weights come from memory. */
    uintptr_t ahead, ahead_step;
} Panel;

ALWAYS_INLINE void start_sums(const float *biases, const Panel *panel, Sums sums, size_t rows,
                              size_t vectors) {
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        Floats bias = {0};
        if (biases) bias = floats_load(biases + panel->column + v * LANES);
        UNROLLED for (size_t r = 0; r < rows; r++) sums[r][v] = bias;
    }
}

ALWAYS_INLINE void finish_sums(const PanelProduct *product, const Panel *panel,
                               const size_t *targets, Sums sums, size_t rows, size_t vectors) {
    if (product->addend) {
        const float *addend = product->addend + panel->column;
        const size_t *offsets = targets;
        FORGET(addend);
        FORGET(offsets);
        FOR_EACH_SUM sums[r][v] += floats_load(addend + offsets[r] + v * LANES);
    }
    if (panel->has_low) {
        Floats low = floats_splat(product->low);
        FOR_EACH_SUM sums[r][v] = floats_max(low, sums[r][v]);
    }
    if (panel->has_high) {
        Floats high = floats_splat(product->high);
        FOR_EACH_SUM sums[r][v] = floats_min(high, sums[r][v]);
    }
    float *output = product->output + panel->column;
    FORGET(output);
    FORGET(targets);
    size_t last = vectors - 1, last_lanes = panel->last_lanes;
    if (__builtin_expect(last_lanes == LANES, 1)) {
        UNROLLED for (size_t r = 0; r < rows; r++) {
            float *to = output + targets[r];
            UNROLLED for (size_t v = 0; v < vectors; v++) floats_store(to + v * LANES, sums[r][v]);
        }
        return;
    }
    Floats ragged[MAX_TILE_ROWS];
    UNROLLED for (size_t r = 0; r < rows; r++) {
        float *to = output + targets[r];
        UNROLLED for (size_t v = 0; v < last; v++) floats_store(to + v * LANES, sums[r][v]);
        ragged[r] = sums[r][last];
    }
    for (size_t r = 0; r < rows; r++)
        floats_store_part(output + targets[r] + last * LANES, ragged[r], last_lanes);
}

/* Adds up each column's quad, for four columns at a time. */
ALWAYS_INLINE void finish_narrow_sums(const PanelProduct *product, const size_t *targets, Sums sums,
                                      size_t rows, size_t vectors) {
    Quad terms[MAX_TILE_ROWS][NARROW_VECTORS * LANES / QUAD];
    FOR_EACH_SUM floats_store((float *)terms[r] + v * LANES, sums[r][v]);
    Floats low = floats_splat(product->low), high = floats_splat(product->high);
    size_t filled = vectors * LANES / QUAD;
    UNROLLED for (size_t column = 0; column < filled; column += QUAD) {
        Floats bias = product->bias ? floats_repeat_quad(product->bias + column) : (Floats){0};
        size_t count = MIN(product->columns - column, QUAD);
        float *output = product->output + column;
        for (size_t r = 0; r < rows; r++) {
            Quad q[QUAD];
            UNROLLED for (size_t i = 0; i < QUAD; i++) q[i] = terms[r][MIN(column + i, filled - 1)];
            quads_transpose(&q[0], &q[1], &q[2], &q[3]);
            Quad total = (q[0] + q[1]) + (q[2] + q[3]);
            Floats value = floats_repeat_quad((const float *)&total) + bias;
            floats_store_part(output + targets[r], floats_clamp(value, low, high), count);
        }
    }
}

ALWAYS_INLINE void multiply_tile(const PanelProduct *product, Panel *panel, const size_t *sources,
                                 const size_t *targets, size_t rows, size_t vectors, bool narrow) {
    Sums sums;
    start_sums(narrow ? NULL : product->bias, panel, sums, rows, vectors);
    const float *weights = panel->weights;
    size_t offsets[MAX_TILE_ROWS];
    UNROLLED for (size_t r = 0; r < rows; r++) offsets[r] = sources[r];
    uintptr_t ahead = panel->ahead;
    const size_t *run = product->runs;
    do {
        const float *input = product->input + *run;
        const float *end = input + product->run_length;
        do {
            Floats right[LAST_VECTORS];
            UNROLLED for (size_t v = 0; v < vectors; v++) {
                right[v] = floats_load(weights + v * LANES);
            }
            weights += vectors * LANES;
            if (vectors > 1 && !narrow) {
                /* NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the weights */
                __builtin_prefetch((const void *)ahead, 0, 2);
                ahead += panel->ahead_step;
            }
            UNROLLED for (size_t r = 0; r < rows; r++) {
                if (r % 2 == 0) FORGET(input); /* or all rows' loads go first, and sums spill */
                Floats left = narrow ? floats_repeat_quad(input + offsets[r])
                                     : floats_splat(input[offsets[r]]);
                UNROLLED for (size_t v = 0; v < vectors; v++) {
                    sums[r][v] = floats_multiply_add(left, right[v], sums[r][v]);
                }
            }
            FORGET(weights);
            FORGET(ahead);
            input += narrow ? QUAD : 1;
        } while (input < end);
    } while (++run < panel->runs_end);
    panel->ahead = ahead;
    if (narrow)
        finish_narrow_sums(product, targets, sums, rows, vectors);
    else
        finish_sums(product, panel, targets, sums, rows, vectors);
}

/* One row has too few sums to keep the multipliers busy, so it deals its terms out to several. */
ALWAYS_INLINE void multiply_row(const PanelProduct *product, const Panel *panel, size_t vectors) {
    const size_t ways = divide_up(BUSY_SUMS, MAX(vectors, 2));
    Sums sums = {0};
    start_sums(product->bias, panel, sums, 1, vectors);
    const float *weights = panel->weights;
    for (size_t run = 0; run < product->run_count; run++) {
        const float *input = product->input + product->runs[run] + product->sources[0];
        for (size_t k = 0; k < product->run_length; k += ways) {
            UNROLLED for (size_t way = 0; way < ways; way++) {
                if (k + way >= product->run_length) continue;
                Floats left = floats_splat(input[k + way]);
                UNROLLED for (size_t v = 0; v < vectors; v++, weights += LANES) {
                    sums[way][v] = floats_multiply_add(left, floats_load(weights), sums[way][v]);
                }
            }
        }
    }
    UNROLLED for (size_t way = 1; way < ways; way++) {
        UNROLLED for (size_t v = 0; v < vectors; v++) sums[0][v] += sums[way][v];
    }
    finish_sums(product, panel, product->targets, sums, 1, vectors);
}

/* Tiles of two heights cover most counts exactly. Where they cannot, the last row is repeated. */
ALWAYS_INLINE void multiply_panel(const PanelProduct *product, Panel panel, size_t vectors,
                                  bool narrow) {
    if (product->rows == 1 && !narrow) {
        multiply_row(product, &panel, vectors);
        return;
    }
    const size_t tall = MIN(TILE_SUMS / vectors, MAX_TILE_ROWS);
    const size_t low = (tall - 1) * vectors >= BUSY_SUMS && !narrow ? tall - 1 : tall;
    size_t tiles = divide_up(product->rows, tall);
    size_t low_tiles = MIN(tiles * tall - product->rows, tiles);
    panel.ahead_step = (uint32_t)(vectors * VECTOR_BYTES) / (uint32_t)tiles + 1;

    size_t row = 0;
    for (; low < tall && row < (tiles - low_tiles) * tall; row += tall)
        multiply_tile(product, &panel, product->sources + row, product->targets + row, tall,
                      vectors, narrow);
    for (; row < product->rows; row += low) {
        const size_t *sources = product->sources + row, *targets = product->targets + row;
        size_t last_sources[MAX_TILE_ROWS], last_targets[MAX_TILE_ROWS];
        size_t left = product->rows - row;
        if (left < low) {
            for (size_t r = 0; r < low; r++) {
                last_sources[r] = sources[MIN(r, left - 1)];
                last_targets[r] = targets[MIN(r, left - 1)];
            }
            sources = last_sources;
            targets = last_targets;
        }
        multiply_tile(product, &panel, sources, targets, low, vectors, narrow);
    }
}

#define PANEL_FUNCTION(vectors)                                                                    \
    static void multiply_##vectors(const PanelProduct *product, const Panel *panel) {              \
        if ((vectors) <= LAST_VECTORS) multiply_panel(product, *panel, vectors, false);            \
    }
PANEL_FUNCTION(1)
PANEL_FUNCTION(2)
PANEL_FUNCTION(3)
PANEL_FUNCTION(4)
PANEL_FUNCTION(5)

static void multiply(const PanelProduct *product) {
    static void (*const by_vectors[])(const PanelProduct *, const Panel *) = {
        NULL, multiply_1, multiply_2, multiply_3, multiply_4, multiply_5};
    size_t depth = product->run_count * product->run_length;
    Panel panel = {.weights = product->panels,
                   .runs_end = product->runs + product->run_count,
                   .has_low = product->low > -INFINITY,
                   .has_high = product->high < INFINITY};
    while (panel.column < product->columns) {
        size_t columns = product->columns - panel.column;
        if (columns > (size_t)LAST_VECTORS * LANES) columns = (size_t)PANEL_VECTORS * LANES;
        size_t vectors = divide_up(columns, LANES);
        const float *next = panel.weights + depth * vectors * LANES;
        panel.last_lanes = columns - (vectors - 1) * LANES;
        panel.ahead = (uintptr_t)next;
        by_vectors[vectors](product, &panel);
        panel.weights = next;
        panel.column += columns;
    }
}

static void multiply_narrow(const PanelProduct *product) {
    Panel panel = {.weights = product->panels, .runs_end = product->runs + product->run_count};
    switch (divide_up(product->columns * QUAD, LANES)) {
    case 1: multiply_panel(product, panel, 1, true); break;
    case 2: multiply_panel(product, panel, 2, true); break;
    default: multiply_panel(product, panel, NARROW_VECTORS, true);
    }
}

const PanelKernels KERNEL_TABLE(panel_kernels) = {
    .lanes = LANES,
    .panel_width = (size_t)PANEL_VECTORS * LANES,
    .last_width = (size_t)LAST_VECTORS * LANES,
    .multiply = multiply,
    .narrow_columns = NARROW_VECTORS * LANES / QUAD,
    .multiply_narrow = multiply_narrow,
};
