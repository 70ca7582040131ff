#include "kernels/dot/multiply.h"

#include "base/numbers.h"
#include "kernels/dot/byte_ending.h"

#ifdef VECTOR_DOT
enum { HAS_BYTE_DOT = true };
#else
enum { HAS_BYTE_DOT = false };
#endif

enum { MOST_ROWS = 8, MOST_VECTORS = 4, CACHE_LINE = 64, STREAM_LEAD = 1024 };

/* Constants once inlined. */
typedef struct {
    DotForm form;
    bool depthwise;
    int vectors;
    Ending ending;
} Shape;

typedef struct {
    uintptr_t address;
    size_t pace, span; /* bytes for each step, and steps for each cache line */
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

/* For weights that are used once, of which the CPU fetches too little ahead by itself. */
ALWAYS_INLINE void stream(const Ints *weights, int vectors) {
    UNROLLED for (int at = 0; at < vectors * VECTOR_BYTES; at += CACHE_LINE)
        __builtin_prefetch(any_address((uintptr_t)weights + STREAM_LEAD + (size_t)at));
}

ALWAYS_INLINE void multiply_tile(const Product *product, Shape shape, size_t first, int rows,
                                 Prefetch *ahead) {
    Ints sums[MOST_ROWS * MOST_VECTORS];
    const uint8_t *data[MOST_ROWS];
    UNROLLED for (int row = 0; row < rows; row++) {
        data[row] = product->staged + product->sources[first + (size_t)row];
        /* Else the compiler adds `staged` anew at every step. */
        __asm__("" : "+r"(data[row]));
    }
    const int count = rows * shape.vectors;
    UNROLLED for (int i = 0; i < count; i++) sums[i] =
        ((const Ints *)product->bias)[i % shape.vectors];
    const Ints *weights = product->weights;
    const uint32_t *tap = product->taps, *end = tap + product->steps;
    /* A tile of two rows has no time for this at each step. */
    for (size_t step = 0; !shape.depthwise && rows == 2 && step < product->steps;
         step += ahead->span)
        __builtin_prefetch(any_address(ahead->address += CACHE_LINE), 0, 2);
    do {
        if (!shape.depthwise && rows > 2)
            __builtin_prefetch(any_address(ahead->address += ahead->pace), 0, 2);
        if (rows == 1 && shape.form == FORM_BYTES && !HAS_BYTE_DOT) stream(weights, shape.vectors);
        UNROLLED for (int i = 0; i < count; i++) {
            int vector = i % shape.vectors;
            sums[i] =
                accumulate(shape, sums[i], data[i / shape.vectors] + *tap, vector, weights[vector]);
        }
        weights += shape.vectors;
    } while (++tap < end);

    if (shape.ending != END_AT_SUMS) {
        end_in_bytes(product, sums, first, rows, shape.vectors, shape.ending);
        return;
    }
    Ints *to = (Ints *)product->sums + first * (size_t)shape.vectors;
    UNROLLED for (int i = 0; i < count; i++) to[i] = sums[i];
}

/* As many as leave registers for the weights and the data. */
ALWAYS_INLINE int rows_of_tile(Shape shape) {
    if (shape.form == FORM_BYTES && !HAS_BYTE_DOT) return 1;
#ifdef VECTOR_NEON
    if (shape.form == FORM_SHORTS && shape.vectors > 1) return shape.vectors == 4 ? 4 : 6;
#endif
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
                      MIN(step_bytes / tiles, CACHE_LINE),
                      divide_up(tiles * CACHE_LINE, step_bytes)};
    size_t first = 0;
    for (; first + (size_t)rows <= product.pixels; first += (size_t)rows)
        multiply_tile(&product, shape, first, rows, &ahead);
    size_t rest = product.pixels - first;
    if (rows > 4 && rest & 4) multiply_tile(&product, shape, first, 4, &ahead);
    if (rows > 2 && rest & 2) multiply_tile(&product, shape, first + (rest & 4), 2, &ahead);
    if (rows > 1 && rest & 1) multiply_tile(&product, shape, product.pixels - 1, 1, &ahead);
}

#define DEFINE_ONE(name, ...)                                                                      \
    static void name(const Product *product) {                                                     \
        multiply(product, (Shape){__VA_ARGS__});                                                   \
    }
#define DEFINE_TO_SUMS(name, ...) DEFINE_ONE(name##_sums, __VA_ARGS__, END_AT_SUMS)
#define DEFINE_TO_BYTES(name, ...)                                                                 \
    DEFINE_TO_SUMS(name, __VA_ARGS__)                                                              \
    DEFINE_ONE(name##_one_sided, __VA_ARGS__, END_ONE_SIDED)                                       \
    DEFINE_ONE(name##_two_sided, __VA_ARGS__, END_TWO_SIDED)
#define TO_SUMS(name)                                                                              \
    { name##_sums }
#define TO_BYTES(name)                                                                             \
    { name##_sums, name##_one_sided, name##_two_sided }

/* Beside a dot product of bytes, shorts serve only 16x8 and legacy uint8 models. */
#if !defined(VECTOR_DOT) && (defined(__AVX2__) || defined(VECTOR_NEON))
#define DEFINE_SHORTS DEFINE_TO_BYTES
#define SHORTS TO_BYTES
#else
#define DEFINE_SHORTS DEFINE_TO_SUMS
#define SHORTS TO_SUMS
#endif
#ifdef VECTOR_DOT
DEFINE_TO_BYTES(depthwise_bytes_1, FORM_BYTES, true, 1)
DEFINE_TO_BYTES(depthwise_bytes_2, FORM_BYTES, true, 2)
#endif
DEFINE_SHORTS(dense_shorts_1, FORM_SHORTS, false, 1)
DEFINE_SHORTS(dense_shorts_2, FORM_SHORTS, false, 2)
DEFINE_SHORTS(dense_shorts_4, FORM_SHORTS, false, 4)
DEFINE_SHORTS(depthwise_shorts_1, FORM_SHORTS, true, 1)
DEFINE_SHORTS(depthwise_shorts_2, FORM_SHORTS, true, 2)
#ifdef HAS_DOT_BYTES
DEFINE_TO_BYTES(dense_bytes_1, FORM_BYTES, false, 1)
DEFINE_TO_BYTES(dense_bytes_2, FORM_BYTES, false, 2)
DEFINE_TO_BYTES(dense_bytes_4, FORM_BYTES, false, 4)
#endif

const MultiplyKernels KERNEL_TABLE(multiply_kernels) = {
    .lanes = LANES,
    .deepest_wide_panel = VECTOR_REGISTERS == 32 ? SIZE_MAX
                          : HAS_BYTE_DOT         ? 8
                                                 : 128,
#ifdef VECTOR_NEON
    .shorts_cost = 2,
#else
    .shorts_cost = 1,
#endif
    .has_byte_dot = HAS_BYTE_DOT,
    .dense[FORM_SHORTS] = {SHORTS(dense_shorts_1), SHORTS(dense_shorts_2), SHORTS(dense_shorts_4)},
    .depthwise[FORM_SHORTS] = {SHORTS(depthwise_shorts_1), SHORTS(depthwise_shorts_2)},
#ifdef HAS_DOT_BYTES
    .unsigned_bytes = UNSIGNED_BYTES,
    .dense[FORM_BYTES] = {TO_BYTES(dense_bytes_1), TO_BYTES(dense_bytes_2),
                          TO_BYTES(dense_bytes_4)},
#endif
#ifdef VECTOR_DOT
    .depthwise[FORM_BYTES] = {TO_BYTES(depthwise_bytes_1), TO_BYTES(depthwise_bytes_2)},
#endif
};
