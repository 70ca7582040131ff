/* From the lanes of a vector to one number. */
#ifndef KERNELS_VECTOR_ACROSS_H
#define KERNELS_VECTOR_ACROSS_H

#include "kernels/vector/integer.h"

/* Lane i takes lane i ^ distance. */
ALWAYS_INLINE Ints ints_swap(Ints vector, int distance) {
    Ints swapped = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        swapped[lane] = vector[lane ^ distance];
    return swapped;
}

/* Leaves combine(all lanes) in every lane of the variable `vector`. */
#define COMBINE_LANES(vector, combine)                                                             \
    _Pragma("GCC unroll 4") for (int distance = LANES / 2; distance; distance /= 2)(vector) =      \
        combine(vector, (__typeof__(vector))ints_swap((Ints)(vector), distance))

ALWAYS_INLINE Floats floats_add(Floats a, Floats b) {
    return a + b;
}

ALWAYS_INLINE float floats_total(Floats vector) {
    COMBINE_LANES(vector, floats_add);
    return vector[0];
}

ALWAYS_INLINE float floats_highest(Floats vector) {
    COMBINE_LANES(vector, floats_max);
    return vector[0];
}

/* Wraps. */
ALWAYS_INLINE int32_t ints_total(Ints vector) {
    COMBINE_LANES(vector, ints_add_wrapping);
    return vector[0];
}

ALWAYS_INLINE int32_t ints_highest(Ints vector) {
    COMBINE_LANES(vector, ints_max);
    return vector[0];
}

ALWAYS_INLINE bool any_lane(Ints holds) {
    typedef uint64_t Pairs __attribute__((vector_size(VECTOR_BYTES)));
    uint64_t any = 0;
#pragma GCC unroll 8
    for (int pair = 0; pair < LANES / 2; pair++)
        any |= ((Pairs)holds)[pair];
    return any;
}

#endif
