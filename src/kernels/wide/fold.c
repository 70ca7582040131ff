#include "kernels/wide/fold.h"

#include "kernels/vector/across.h"
#include "kernels/vector/map_loops.h"

/* Rows are folded in bands that stay in cache. Sums of floats gain accuracy too. */
enum { BAND_ROWS = 64, CHAINS = 4 };

enum { FLOAT_ONE = 0x3F800000, FLOAT_HIGHEST = 0x7F7FFFFF };
#define IDENTITY(fold, type)                                                                       \
    ((fold) == FOLD_SUM       ? 0                                                                  \
     : (fold) == FOLD_PRODUCT ? FLOAT_ONE                                                          \
     : (type) == TARE_FLOAT32 ? FLOAT_HIGHEST + ((fold) == FOLD_MAX ? INT32_MIN : 0)               \
     : (fold) == FOLD_MAX     ? INT16_MIN                                                          \
                              : INT16_MAX)

/* Floats travel as their bits. Like the runtimes, a maximum or minimum passes over NaN. */
ALWAYS_INLINE Ints combine(Ints result, Ints term, Fold fold, TareType type) {
    if (type != TARE_FLOAT32) {
        if (fold == FOLD_SUM) return ints_add_wrapping(result, term);
        return fold == FOLD_MAX ? ints_max(result, term) : ints_min(result, term);
    }
    Floats a = (Floats)term, b = (Floats)result;
    if (fold == FOLD_SUM) return (Ints)(a + b);
    if (fold == FOLD_PRODUCT) return (Ints)(a * b);
    return (Ints)(fold == FOLD_MAX ? floats_max(a, b) : floats_min(a, b));
}

ALWAYS_INLINE Ints load(const void *values, size_t index, TareType type) {
    return ints_load_typed(values, index, type == TARE_FLOAT32 ? TARE_INT32 : type);
}

ALWAYS_INLINE Ints fold_vectors(const void *values, size_t index, size_t count, size_t stride,
                                Fold fold, TareType type) {
    Ints result = ints_splat(IDENTITY(fold, type));
    if (count >= CHAINS) {
        Ints chains[CHAINS] = {result, result, result, result};
        for (; count >= CHAINS; count -= CHAINS) {
#pragma GCC unroll 4
            for (size_t chain = 0; chain < CHAINS; chain++, index += stride)
                chains[chain] = combine(chains[chain], load(values, index, type), fold, type);
        }
        result = combine(combine(chains[0], chains[1], fold, type),
                         combine(chains[2], chains[3], fold, type), fold, type);
    }
    for (; count; count--, index += stride)
        result = combine(result, load(values, index, type), fold, type);
    return result;
}

ALWAYS_INLINE void fold_down(FoldBlock block, const void *values, int32_t *results, Fold fold,
                             TareType type) {
    for (size_t row = 0; row < block.terms; row += BAND_ROWS) {
        size_t rows = MIN(block.terms - row, BAND_ROWS);
        for (size_t at = 0; at < block.results; at += LANES) {
            Ints band =
                fold_vectors(values, row * block.stride + at, rows, block.stride, fold, type);
            ints_store(results + at, combine(ints_load(results + at), band, fold, type));
        }
    }
}

/* Sums a whole vector of bytes at a time, as unsigned pairs. The odd bytes' own sum, taken from the
 * pairs' wrapped one, leaves the even bytes'. */
ALWAYS_INLINE void sum_bytes_down(FoldBlock block, const uint8_t *values, uint32_t *results,
                                  uint8_t flip) {
    typedef uint16_t Pairs __attribute__((vector_size(VECTOR_BYTES)));
    enum { MOST_ROWS = UINT16_MAX / UINT8_MAX };
    for (size_t row = 0; row < block.terms; row += MOST_ROWS) {
        size_t rows = MIN(block.terms - row, MOST_ROWS);
        for (size_t at = 0; at < block.results; at += VECTOR_BYTES) {
            const uint8_t *from = values + row * block.stride + at;
            Pairs all = {0}, odd = {0};
#pragma GCC unroll 4
            for (size_t i = 0; i < rows; i++, from += block.stride) {
                Pairs pairs = (Pairs)(octets_load(from) ^ flip);
                all += pairs;
                odd += pairs >> 8;
            }
            Pairs even = all - (odd << 8);
            uint32_t excess = flip * (uint32_t)rows, *sums = results + at;
            for (size_t pair = 0; pair < VECTOR_BYTES / 2; pair++) {
                sums[2 * pair] += even[pair] - excess;
                sums[2 * pair + 1] += odd[pair] - excess;
            }
        }
    }
}

ALWAYS_INLINE void fold_across(FoldBlock block, const void *values, int32_t *results, Fold fold,
                               TareType type) {
    size_t whole = block.terms / LANES;
    Ints is_left_over = first_lanes(block.terms % LANES);
    for (size_t i = 0; i < block.results; i++) {
        size_t start = i * block.stride;
        Ints result = ints_select(is_left_over, load(values, start + whole * LANES, type),
                                  ints_splat(IDENTITY(fold, type)));
        result = combine(fold_vectors(values, start, whole, LANES, fold, type), result, fold, type);
#pragma GCC unroll 4
        for (int distance = LANES / 2; distance; distance /= 2)
            result = combine(result, ints_swap(result, distance), fold, type);
        results[i] = combine(ints_splat(results[i]), result, fold, type)[0];
    }
}

#define DEFINE_FOLDER(name, fold, type)                                                            \
    static void name##_down(const FoldBlock *block, const void *values, void *results) {           \
        if ((fold) == FOLD_SUM && ((type) == TARE_INT8 || (type) == TARE_UINT8))                   \
            sum_bytes_down(*block, values, results, (type) == TARE_INT8 ? 0x80 : 0);               \
        else                                                                                       \
            fold_down(*block, values, results, fold, type);                                        \
    }                                                                                              \
    static void name##_across(const FoldBlock *block, const void *values, void *results) {         \
        fold_across(*block, values, results, fold, type);                                          \
    }
#define LIST_FOLDER(name, fold, type) [fold] = {name##_down, name##_across, IDENTITY(fold, type)},
#define FOR_EACH_FOLD(X, name, type)                                                               \
    X(sum_##name, FOLD_SUM, type) X(max_##name, FOLD_MAX, type) X(min_##name, FOLD_MIN, type)
#define FOR_EACH_FLOAT_FOLD(X)                                                                     \
    FOR_EACH_FOLD(X, floats, TARE_FLOAT32) X(product_floats, FOLD_PRODUCT, TARE_FLOAT32)

FOR_EACH_FLOAT_FOLD(DEFINE_FOLDER)
FOR_EACH_FOLD(DEFINE_FOLDER, int8s, TARE_INT8)
FOR_EACH_FOLD(DEFINE_FOLDER, uint8s, TARE_UINT8)
FOR_EACH_FOLD(DEFINE_FOLDER, int16s, TARE_INT16)

FLOAT_MAP(divide, 1, floats_clamp(a / alpha, low, high))
FLOAT_MAP(pass_to_equals, 3, floats_select(b == c, a, floats_splat(0)))

MAP_KERNEL(average) {
    const CodeAverage mean = *(const CodeAverage *)settings;
    const int32_t *sums = inputs[0];
    STORE_INTS(output, mean.type, count,
               ints_clamp(ints_divide_rounding(ints_load(sums + at), mean.terms),
                          ints_splat(mean.low), ints_splat(mean.high)))
}

const FoldKernels KERNEL_TABLE(fold_kernels) = {
    .floats = {FOR_EACH_FLOAT_FOLD(LIST_FOLDER)},
    .int8s = {FOR_EACH_FOLD(LIST_FOLDER, int8s, TARE_INT8)},
    .uint8s = {FOR_EACH_FOLD(LIST_FOLDER, uint8s, TARE_UINT8)},
    .int16s = {FOR_EACH_FOLD(LIST_FOLDER, int16s, TARE_INT16)},
    .divide = divide,
    .average = average,
    .pass_to_equals = pass_to_equals,
};
