#include "kernels/dot/multiply.h"

#include "base/numbers.h"
#include "kernels/vector/dot.h"

#ifdef VECTOR_DOT
enum { HAS_BYTE_DOT = true };
#else
enum { HAS_BYTE_DOT = false };
#endif

enum { MOST_ROWS = 8, MOST_VECTORS = 4, CACHE_LINE = 64 };

/* Constants once inlined. */
typedef struct {
    DotForm form;
    bool depthwise;
    int vectors;
} Shape;

typedef struct {
    uintptr_t address, pace;
} Prefetch;

ALWAYS_INLINE Ints accumulate(Shape shape, Ints sums, const uint8_t *data, int vector,
                              Ints weights) {
    const uint8_t *own = data + (size_t)vector * VECTOR_BYTES;
#ifdef HAS_DOT_BYTES
    if (shape.form == FORM_BYTES)
        return shape.depthwise ? dot_bytes(sums, ints_load(own), weights)
                               : dot_group(sums, data, weights);
#endif
    return dot_shorts(sums, shape.depthwise ? ints_load(own) : ints_load_splat(data), weights);
}

ALWAYS_INLINE void multiply_tile(const Product *product, Shape shape, size_t first, int rows,
                                 Prefetch *ahead) {
    Ints sums[MOST_ROWS][MOST_VECTORS];
    const uint8_t *data[MOST_ROWS];
    UNROLLED for (int row = 0; row < rows; row++) {
        data[row] = product->staged + product->sources[first + (size_t)row];
        /* Else the compiler adds `staged` anew at every step. */
        __asm__("" : "+r"(data[row]));
        UNROLLED for (int vector = 0; vector < shape.vectors; vector++) sums[row][vector] =
            ((const Ints *)product->bias)[vector];
    }
    const Ints *weights = product->weights;
    const uint32_t *tap = product->taps, *end = tap + product->steps;
    do {
        if (!shape.depthwise && rows > 2)
            __builtin_prefetch((const void *)(ahead->address += ahead->pace), 0, 2);
        UNROLLED for (int row = 0; row < rows; row++)
            UNROLLED for (int vector = 0; vector < shape.vectors; vector++) sums[row][vector] =
                accumulate(shape, sums[row][vector], data[row] + *tap, vector, weights[vector]);
        weights += shape.vectors;
    } while (++tap < end);

    Ints *to = (Ints *)product->sums + first * (size_t)shape.vectors;
    UNROLLED for (int row = 0; row < rows; row++)
        UNROLLED for (int vector = 0; vector < shape.vectors; vector++) *to++ = sums[row][vector];
}

/* As many as leave registers for the weights and the data. */
ALWAYS_INLINE int rows_of_tile(Shape shape) {
    if (shape.form == FORM_BYTES && !HAS_BYTE_DOT) return 1;
    if (VECTOR_REGISTERS == 32) return shape.vectors == 4 ? 6 : 8;
    return shape.vectors == 4 ? 2 : shape.vectors == 2 ? 6 : 8;
}

/* Each tile fetches its share of the next weights, so that they come at an even pace. */
ALWAYS_INLINE void multiply(const Product *given, Shape shape) {
    const Product product = *given;
    const int rows = rows_of_tile(shape);
    const uint32_t step_bytes = (uint32_t)shape.vectors * VECTOR_BYTES;
    uint32_t tiles = (uint32_t)divide_up(product.pixels, (size_t)rows);
    Prefetch ahead = {(uintptr_t)product.weights + product.steps * step_bytes,
                      MIN(step_bytes / tiles, CACHE_LINE)};
    size_t first = 0;
    for (; first + (size_t)rows <= product.pixels; first += (size_t)rows)
        multiply_tile(&product, shape, first, rows, &ahead);
    size_t rest = product.pixels - first;
    if (rows > 4 && rest & 4) multiply_tile(&product, shape, first, 4, &ahead);
    if (rows > 2 && rest & 2) multiply_tile(&product, shape, first + (rest & 4), 2, &ahead);
    if (rows > 1 && rest & 1) multiply_tile(&product, shape, product.pixels - 1, 1, &ahead);
}

#define DEFINE_MULTIPLY(name, form, depthwise, vectors)                                            \
    static void name##_##vectors(const Product *product) {                                         \
        multiply(product, (Shape){form, depthwise, vectors});                                      \
    }

DEFINE_MULTIPLY(dense_shorts, FORM_SHORTS, false, 1)
DEFINE_MULTIPLY(dense_shorts, FORM_SHORTS, false, 2)
DEFINE_MULTIPLY(dense_shorts, FORM_SHORTS, false, 4)
DEFINE_MULTIPLY(depthwise_shorts, FORM_SHORTS, true, 1)
DEFINE_MULTIPLY(depthwise_shorts, FORM_SHORTS, true, 2)
#ifdef HAS_DOT_BYTES
DEFINE_MULTIPLY(dense_bytes, FORM_BYTES, false, 1)
DEFINE_MULTIPLY(dense_bytes, FORM_BYTES, false, 2)
DEFINE_MULTIPLY(dense_bytes, FORM_BYTES, false, 4)
#endif
#ifdef VECTOR_DOT
DEFINE_MULTIPLY(depthwise_bytes, FORM_BYTES, true, 1)
DEFINE_MULTIPLY(depthwise_bytes, FORM_BYTES, true, 2)
#endif

const MultiplyKernels KERNEL_TABLE(multiply_kernels) = {
    .lanes = LANES,
    .widest_panel = VECTOR_REGISTERS == 32 ? 2 : 1,
    .has_byte_dot = HAS_BYTE_DOT,
    .dense[FORM_SHORTS] = {dense_shorts_1, dense_shorts_2, dense_shorts_4},
    .depthwise[FORM_SHORTS] = {depthwise_shorts_1, depthwise_shorts_2},
#ifdef HAS_DOT_BYTES
    .unsigned_bytes = UNSIGNED_BYTES,
    .dense[FORM_BYTES] = {dense_bytes_1, dense_bytes_2, dense_bytes_4},
#endif
#ifdef VECTOR_DOT
    .depthwise[FORM_BYTES] = {depthwise_bytes_1, depthwise_bytes_2},
#endif
};
