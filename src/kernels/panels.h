/* The float matrix product that convolutions and dense layers come down to.
 *
 * The right operand is packed into panels: strips of columns, each stored row by row and padded to
 * whole vectors. The left operand stays where it is, and is reached through tables of offsets. */
#ifndef KERNELS_PANELS_H
#define KERNELS_PANELS_H

#include "base/numbers.h"
#include "kernels/backend.h"

enum {
    MAX_PANEL_WIDTH = 80,
    WHOLE_TILE_ROWS = 24, /* a multiple of this many rows leaves no register tile part-filled */
};

/* Row r of the left operand is the runs at input + sources[r] + runs[i], one after another. Row r
 * of the product goes to output + targets[r]. */
typedef struct {
    const float *input;
    const size_t *sources, *targets;
    size_t rows;
    const size_t *runs;
    size_t run_count, run_length; /* both positive */

    const float *panels;
    size_t columns;

    /* Either may be NULL, and both are read in whole vectors. */
    const float *bias;
    const float *addend; /* laid out as the output, which it may be */
    float low, high;
    float *output;
} PanelProduct;

typedef struct {
    size_t lanes;
    size_t panel_width; /* of all but the last panel */
    size_t last_width;  /* the most that the last may have */
    void (*multiply)(const PanelProduct *product);

    /* For columns too few to fill a vector's lanes, with runs of whole quads and no addend. In the
     * one panel, a row has four terms of the first column, four of the next and so on, padded to
     * whole vectors.
     */
    size_t narrow_columns;
    void (*multiply_narrow)(const PanelProduct *product);
} PanelKernels;
DECLARE_WIDE_KERNELS(PanelKernels, panel_kernels);

/* Element (row, column) is values[row * row_step + column * column_step]. */
typedef struct {
    const float *values;
    ptrdiff_t row_step, column_step;
} MatrixView;

static inline MatrixView view_from(MatrixView view, size_t row, size_t column) {
    view.values += (ptrdiff_t)row * view.row_step + (ptrdiff_t)column * view.column_step;
    return view;
}

static inline size_t panel_count(const PanelKernels *kernels, size_t columns) {
    return 1 + divide_up(columns - MIN(columns, kernels->last_width), kernels->panel_width);
}

/* The first column of a panel, or `columns` past the last. The panel lies at depth * column. */
static inline size_t panel_column(const PanelKernels *kernels, size_t columns, size_t panel) {
    return panel < panel_count(kernels, columns) ? panel * kernels->panel_width : columns;
}

/* The time that one row of a product takes, in vector multiplications. A lone vector waits on its
 * loads. */
static inline double panel_row_cost(const PanelKernels *kernels, size_t depth, size_t columns) {
    const double store_cost = 3, lone_vector = 1.5;
    double vectors = (double)divide_up(columns, kernels->lanes);
    return ((double)depth + store_cost) * MAX(vectors, lone_vector);
}

/* Copies a matrix into rows of `width`: its own, or whole quads that are filled out with zeros. */
void copy_matrix(MatrixView from, size_t rows, size_t columns, size_t width, float *to);

#endif
