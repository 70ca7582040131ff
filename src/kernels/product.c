#include "kernels/product.h"

#include <math.h>
#include <string.h>

#include "kernels/denormals.h"
#include "kernels/panels.h"
#include "kernels/quad.h"

/* A panel of the right block stays in the first cache, and the left block in the second. The depth
 * is no power of two, so that rows fall in different sets of the cache. */
enum { BLOCK_ROWS = 5 * WHOLE_TILE_ROWS, BLOCK_DEPTH = 240, BLOCK_COLUMNS = 512 };

typedef struct {
    float right[BLOCK_DEPTH * BLOCK_COLUMNS];
    float left[BLOCK_ROWS * BLOCK_DEPTH];
    float edge[BLOCK_ROWS * MAX_PANEL_WIDTH];
    size_t sources[BLOCK_ROWS], targets[BLOCK_ROWS], edge_targets[BLOCK_ROWS];
} Scratch;
_Static_assert(sizeof(Scratch) <= PRODUCT_SCRATCH_SIZE, "callers must allocate enough");

typedef struct {
    size_t column, columns;
    size_t term, terms;
} Block;

static MatrixView view_of(Factor factor) {
    ptrdiff_t stride = (ptrdiff_t)factor.stride;
    return factor.transposed ? (MatrixView){factor.values, 1, stride}
                             : (MatrixView){factor.values, stride, 1};
}

static void pack_right(const PanelKernels *kernels, const MatrixProduct *product, Block block,
                       float *panels) {
    MatrixView right = view_from(view_of(product->right), block.term, block.column);
    for (size_t panel = 0; panel < panel_count(kernels, block.columns); panel++) {
        size_t first = panel_column(kernels, block.columns, panel);
        size_t columns = panel_column(kernels, block.columns, panel + 1) - first;
        copy_matrix(view_from(right, 0, first), block.terms, columns,
                    round_up(columns, kernels->lanes), panels + first * block.terms);
    }
    if (product->scale == 1) return;
    float scale = product->scale;
    size_t count = block.terms * round_up(block.columns, kernels->lanes);
    for (size_t at = 0; at < count; at += QUAD)
        *(Quad *)(panels + at) *= scale;
}

/* The kernel reads an addend in whole vectors, so a ragged last panel is added from a copy. */
static void add_ragged_panel(const PanelKernels *kernels, PanelProduct part, Scratch *scratch) {
    float *output = part.output;
    part.addend = NULL;
    part.output = scratch->edge;
    part.targets = scratch->edge_targets;
    kernels->multiply(&part);
    for (size_t row = 0; row < part.rows; row++)
        for (size_t column = 0; column < part.columns; column++)
            output[scratch->targets[row] + column] += scratch->edge[part.targets[row] + column];
}

/* Short blocks follow a diagonal closely. */
static size_t block_rows(const MatrixProduct *product) {
    return product->lower_triangle ? WHOLE_TILE_ROWS : BLOCK_ROWS;
}

static void multiply_rows(const PanelKernels *kernels, const MatrixProduct *product, Block block,
                          size_t row, Scratch *scratch) {
    size_t rows = MIN(product->rows - row, block_rows(product));
    size_t panels = panel_count(kernels, block.columns);
    if (product->lower_triangle) {
        if (row + rows <= block.column) return;
        panels = MIN(panels, divide_up(row + rows - block.column, kernels->panel_width));
    }
    MatrixView left = view_from(view_of(product->left), row, block.term);
    size_t stride = product->left.stride;
    if (product->left.transposed) {
        stride = block.terms;
        copy_matrix(left, rows, block.terms, stride, scratch->left);
        left.values = scratch->left;
    }
    for (size_t i = 0; i < rows; i++)
        scratch->sources[i] = i * stride;

    float *output = product->output + row * product->output_stride + block.column;
    PanelProduct part = {
        .input = left.values,
        .sources = scratch->sources,
        .targets = scratch->targets,
        .rows = rows,
        .runs = &(size_t){0},
        .run_count = 1,
        .run_length = block.terms,
        .panels = scratch->right,
        .columns = panel_column(kernels, block.columns, panels),
        .addend = product->accumulates || block.term ? output : NULL,
        .low = -INFINITY,
        .high = INFINITY,
        .output = output,
    };
    if (part.addend && part.columns % kernels->lanes) {
        PanelProduct ragged = part;
        part.columns = panel_column(kernels, block.columns, panels - 1);
        ragged.columns -= part.columns;
        ragged.panels += part.columns * block.terms;
        ragged.output += part.columns;
        add_ragged_panel(kernels, ragged, scratch);
    }
    kernels->multiply(&part);
}

void matrix_product(const Backend *backend, const MatrixProduct *product, void *memory) {
    const PanelKernels *kernels = WIDE_KERNELS(panel_kernels, backend);
    Scratch *scratch = memory;
    SCOPED_FLUSH_TO_ZERO();
    for (size_t row = 0; row < MIN(product->rows, BLOCK_ROWS); row++) {
        scratch->targets[row] = row * product->output_stride;
        scratch->edge_targets[row] = row * MAX_PANEL_WIDTH;
    }
    for (size_t row = 0; !product->depth && !product->accumulates && row < product->rows; row++)
        memset(product->output + row * product->output_stride, 0, product->columns * sizeof(float));

    for (Block block = {0}; block.column < product->columns; block.column += BLOCK_COLUMNS) {
        block.columns = MIN(product->columns - block.column, BLOCK_COLUMNS);
        for (block.term = 0; block.term < product->depth; block.term += BLOCK_DEPTH) {
            block.terms = MIN(product->depth - block.term, BLOCK_DEPTH);
            pack_right(kernels, product, block, scratch->right);
            for (size_t row = 0; row < product->rows; row += block_rows(product))
                multiply_rows(kernels, product, block, row, scratch);
        }
    }
}
