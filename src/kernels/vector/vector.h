/* The vector types that kernels are written over.
 *
 * They are the compiler's own vectors, so arithmetic, comparisons, shifts and casts need no
 * wrapper. The header of each instruction set adds only what operators cannot say. */
#ifndef KERNELS_VECTOR_VECTOR_H
#define KERNELS_VECTOR_VECTOR_H

#include <string.h>

#include "kernels/backend.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(VECTOR_AVX512)
enum { VECTOR_BYTES = 64, VECTOR_REGISTERS = 32 };
#elif defined(VECTOR_AVX2)
enum { VECTOR_BYTES = 32, VECTOR_REGISTERS = 16 };
#elif defined(VECTOR_NEON)
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 32 };
#else
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 16 };
#endif
enum { LANES = VECTOR_BYTES / 4 };

typedef float Floats __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t Ints __attribute__((vector_size(VECTOR_BYTES)));

/* Takes `chosen` in the lanes where a comparison held. */
ALWAYS_INLINE Floats floats_select(Ints holds, Floats chosen, Floats otherwise) {
    return (Floats)((holds & (Ints)chosen) | (~holds & (Ints)otherwise));
}

ALWAYS_INLINE Floats floats_abs(Floats vector) {
    return (Floats)((Ints)vector & INT32_MAX);
}

/* `size`, negated where `sign` is negative. */
ALWAYS_INLINE Floats floats_with_sign(Floats size, Floats sign) {
    return (Floats)((Ints)size ^ ((Ints)sign & INT32_MIN));
}

/* Each defines:
 *   floats_multiply_add(a, b, c)   a * b + c, fused where the CPU can
 *   floats_min(a, b), floats_max   b where either is NaN
 *   floats_store_part(to, v, n)    the first n lanes, n <= LANES
 *   floats_sqrt(v), floats_floor, floats_round   the last with ties to even */
#if defined(VECTOR_AVX512)
#include "kernels/vector/float_avx512.h"
#elif defined(VECTOR_AVX2)
#include "kernels/vector/float_avx2.h"
#elif defined(VECTOR_NEON)
#include "kernels/vector/float_neon.h"
#else
#include "kernels/vector/float_portable.h"
#endif

ALWAYS_INLINE Floats floats_splat(float value) {
    return value - (Floats){0};
}

ALWAYS_INLINE Floats floats_load(const float *from) {
    Floats vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

ALWAYS_INLINE void floats_store(float *to, Floats vector) {
    memcpy(to, &vector, sizeof vector);
}

ALWAYS_INLINE Floats floats_from_ints(Ints vector) {
    return __builtin_convertvector(vector, Floats);
}

/* Toward zero. Only for lanes that fit. */
ALWAYS_INLINE Ints ints_from_floats(Floats vector) {
    return __builtin_convertvector(vector, Ints);
}

ALWAYS_INLINE Ints lane_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Ints lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

/* Holds in the first `count` lanes, or in all if there are fewer. */
ALWAYS_INLINE Ints first_lanes(size_t count) {
    return lane_numbers() < (int32_t)(count < LANES ? count : LANES);
}

/* Keeps NaN. */
ALWAYS_INLINE Floats floats_clamp(Floats vector, Floats low, Floats high) {
    return floats_min(high, floats_max(low, vector));
}

#endif
