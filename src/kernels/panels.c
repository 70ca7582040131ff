#include "kernels/panels.h"

#include "kernels/quad.h"

static void transpose_square(const float *from, ptrdiff_t step, float *to, size_t width) {
    Quad a = *(const Quad *)from, b = *(const Quad *)(from + step);
    Quad c = *(const Quad *)(from + 2 * step), d = *(const Quad *)(from + 3 * step);
    quads_transpose(&a, &b, &c, &d);
    *(Quad *)to = a;
    *(Quad *)(to + width) = b;
    *(Quad *)(to + 2 * width) = c;
    *(Quad *)(to + 3 * width) = d;
}

/* In bands of a few cache lines, so that both sides are used up while they are in cache. */
static void transpose(MatrixView from, size_t rows, size_t columns, size_t width, float *to) {
    enum { BAND = 64 };
    for (size_t band = 0; band < rows; band += BAND)
        for (size_t column = 0; column < columns; column += QUAD)
            for (size_t row = band; row < MIN(band + BAND, rows); row += QUAD)
                transpose_square(view_from(from, row, column).values, from.column_step,
                                 to + row * width + column, width);
}

static void copy_row(const float *from, ptrdiff_t step, size_t column, size_t columns, float *to) {
    for (; step == 1 && column + QUAD <= columns; column += QUAD)
        *(Quad *)(to + column) = *(const Quad *)(from + column);
    for (; column < columns; column++)
        to[column] = from[(ptrdiff_t)column * step];
}

void copy_matrix(MatrixView from, size_t rows, size_t columns, size_t width, float *to) {
    for (size_t column = columns - columns % QUAD; columns < width && column < width;
         column += QUAD)
        for (size_t row = 0; row < rows; row++)
            *(Quad *)(to + row * width + column) = (Quad){0};
    size_t whole_rows = 0, whole_columns = 0;
    if (from.row_step == 1 && from.column_step != 1) {
        whole_rows = rows - rows % QUAD;
        whole_columns = columns - columns % QUAD;
        transpose(from, whole_rows, whole_columns, width, to);
    }
    for (size_t row = whole_columns == columns ? whole_rows : 0; row < rows; row++)
        copy_row(view_from(from, row, 0).values, from.column_step,
                 row < whole_rows ? whole_columns : 0, columns, to + row * width);
}
