/* The plain matrix product against three loops. Small whole numbers make every sum exact. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/numbers.h"
#include "kernels/product.h"

enum { GAP = 3 };

/* With no room past its last element, so that the sanitizer sees any stray read. */
static float *random_matrix(Arena *arena, size_t rows, size_t columns, uint32_t *seed) {
    size_t count = rows ? rows * (columns + GAP) - GAP : 0;
    float *values;
    assert_true(ALLOCATE(arena, values, count));
    for (size_t i = 0; i < count; i++) {
        *seed = *seed * 1664525 + 1013904223;
        values[i] = (float)(*seed >> 28) - 8;
    }
    return values;
}

static Factor random_factor(Arena *arena, size_t rows, size_t columns, bool transposed,
                            uint32_t *seed) {
    size_t length = transposed ? rows : columns;
    return (Factor){random_matrix(arena, transposed ? columns : rows, length, seed), length + GAP,
                    transposed};
}

static float element(Factor factor, size_t row, size_t column) {
    return factor.transposed ? factor.values[column * factor.stride + row]
                             : factor.values[row * factor.stride + column];
}

static void check_product(size_t rows, size_t columns, size_t depth, unsigned form) {
    SCOPED_ARENA(arena);
    uint32_t seed = form, output_seed = 1, same_seed = 1;
    MatrixProduct product = {rows, columns, depth};
    product.left = random_factor(&arena, rows, depth, form & 1, &seed);
    product.right = random_factor(&arena, depth, columns, form & 2, &seed);
    product.accumulates = form & 4;
    product.lower_triangle = form & 8;
    product.scale = form % 3 ? 1 : -0.5F;
    product.output = random_matrix(&arena, rows, columns, &output_seed);
    product.output_stride = columns + GAP;
    const float *before = random_matrix(&arena, rows, columns, &same_seed);
    const Backend *backend;
    assert_true(backend_choose(&backend));
    matrix_product(backend, &product, arena_allocate(&arena, PRODUCT_SCRATCH_SIZE, 1));

    for (size_t at = 0; at + GAP < rows * product.output_stride; at++) {
        size_t row = at / product.output_stride, column = at % product.output_stride;
        if (product.lower_triangle && column > row && column < columns) continue;
        float expected = product.accumulates || column >= columns ? before[at] : 0;
        for (size_t term = 0; column < columns && term < depth; term++)
            expected += product.scale * element(product.left, row, term) *
                        element(product.right, term, column);
        assert_true(product.output[at] == expected);
    }
}

static void every_form_is_exact(void **state) {
    (void)state;
    static const size_t sizes[][3] = {{1, 1, 1},    {0, 4, 4},     {4, 0, 4},
                                      {5, 7, 0},    {1, 83, 9},    {13, 24, 31},
                                      {7, 45, 530}, {131, 131, 5}, {530, 530, 2}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (unsigned form = 0; form < 16; form++)
            check_product(sizes[i][0], sizes[i][1], sizes[i][2], form);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
