/* Turns an expression over vectors into a MapKernel. */
#ifndef KERNELS_VECTOR_MAP_LOOPS_H
#define KERNELS_VECTOR_MAP_LOOPS_H

#include "base/numbers.h"
#include "kernels/vector/arithmetic.h"
#include "kernels/wide/map.h"

#define MAY_BE_UNUSED __attribute__((unused))

#define MAP_KERNEL(name)                                                                           \
    static void name(MAY_BE_UNUSED const void *settings, const void *const *inputs, void *output,  \
                     size_t count)

/* Stores `value`, an expression in the element index `at`, up to `count`. */
#define STORE_FLOATS(to, count, value)                                                             \
    for (size_t at = 0;; at += LANES) {                                                            \
        Floats stored = (value);                                                                   \
        if (at + LANES >= (count)) {                                                               \
            floats_store_part((to) + at, stored, (count)-at);                                      \
            break;                                                                                 \
        }                                                                                          \
        floats_store((to) + at, stored);                                                           \
    }

/* `value` may use the vectors a, b, c and d, which are the first `arity` inputs, and low, high and
 * alpha from the RealSettings. */
#define FLOAT_MAP(name, arity, value)                                                              \
    MAP_KERNEL(name) {                                                                             \
        const RealSettings *real = settings;                                                       \
        MAY_BE_UNUSED Floats low = floats_splat(real->low), high = floats_splat(real->high),       \
                             alpha = floats_splat(real->alpha);                                    \
        const float *from_a = inputs[0], *from_b = inputs[1 % (arity)],                            \
                    *from_c = inputs[2 % (arity)], *from_d = inputs[3 % (arity)];                  \
        STORE_FLOATS((float *)output, count, __extension__({                                       \
                         MAY_BE_UNUSED Floats a = floats_load(from_a + at),                        \
                                              b = floats_load(from_b + at),                        \
                                              c = floats_load(from_c + at),                        \
                                              d = floats_load(from_d + at);                        \
                         value;                                                                    \
                     }))                                                                           \
    }

/* The same for integers, which saturate to the type. */
#define STORE_INTS(to, type, count, value)                                                         \
    for (size_t at = 0;; at += LANES) {                                                            \
        Ints stored = (value);                                                                     \
        if (at + LANES >= (count)) {                                                               \
            store_last_ints(to, at, type, stored, (count)-at);                                     \
            break;                                                                                 \
        }                                                                                          \
        ints_store_typed(to, at, type, stored, LANES);                                             \
    }

MAY_BE_UNUSED __attribute__((noinline)) static void
store_last_ints(void *values, size_t index, TareType type, Ints vector, size_t count) {
    ints_store_typed(values, index, type, vector, count);
}

/* The same for a whole vector of bytes; `at` and `size` count bytes. */
#define STORE_OCTETS(to, size, value)                                                              \
    for (size_t at = 0;; at += VECTOR_BYTES) {                                                     \
        Octets stored = (value);                                                                   \
        if (at + VECTOR_BYTES >= (size)) {                                                         \
            octets_store_part((uint8_t *)(to) + at, stored, (size)-at);                            \
            break;                                                                                 \
        }                                                                                          \
        octets_store((uint8_t *)(to) + at, stored);                                                \
    }

/* Inside STORE_OCTETS: four vectors of `value`, an expression in `index`, saturated to int8. */
#define NARROW_TO_INT8(value)                                                                      \
    __extension__({                                                                                \
        Ints quarters[4];                                                                          \
        _Pragma("GCC unroll 4") for (size_t quarter = 0; quarter < 4; quarter++) {                 \
            size_t index = at + quarter * LANES;                                                   \
            quarters[quarter] = (value);                                                           \
        }                                                                                          \
        octets_narrow_int8(quarters[0], quarters[1], quarters[2], quarters[3]);                    \
    })

ALWAYS_INLINE Octets octets_splat(int32_t value) {
    return (uint8_t)value + (Octets){0};
}

ALWAYS_INLINE Shorts shorts_max(Shorts a, Shorts b) {
    return (Shorts)ints_select((Ints)(a > b), (Ints)a, (Ints)b);
}

/* The larger or smaller of codes as they are stored. */
ALWAYS_INLINE Octets codes_max(Octets a, Octets b, TareType type) {
    if (type == TARE_INT16) return (Octets)shorts_max((Shorts)a, (Shorts)b);
    return type == TARE_INT8 ? octets_max(a ^ 0x80, b ^ 0x80) ^ 0x80 : octets_max(a, b);
}

ALWAYS_INLINE Octets codes_min(Octets a, Octets b, TareType type) {
    return a ^ b ^ codes_max(a, b, type);
}

ALWAYS_INLINE Octets codes_splat(int32_t code, TareType type) {
    return type == TARE_INT16 ? (Octets)((int16_t)code + (Shorts){0}) : octets_splat(code);
}

ALWAYS_INLINE size_t code_size(TareType type) {
    return type == TARE_INT16 ? 2 : 1;
}

#endif
