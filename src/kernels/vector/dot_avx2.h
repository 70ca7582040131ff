/* The primitives of kernels/vector/dot.h for AVX2 and AVX-VNNI. */

typedef __m256i Register;
#define X86(name) _mm256_##name
#define ACCUMULATE(name, sums, data, weights)                                                      \
    (Ints) _mm256_##name##_avx_epi32((Register)(sums), (Register)(data), (Register)(weights))

#include "kernels/vector/dot_x86.h"

#define TRUNCATION_IS_A_MODE

static inline unsigned truncation_begin(void) {
    unsigned state = _mm_getcsr();
    _mm_setcsr(state | _MM_ROUND_TOWARD_ZERO);
    return state;
}

static inline void truncation_end(unsigned state) {
    _mm_setcsr(state);
}

ALWAYS_INLINE Floats floats_by_side(Ints value, Ints turn, Floats below, Floats above) {
    return _mm256_blendv_ps(above, below, (Floats)(value < turn));
}

ALWAYS_INLINE Ints ints_truncate_sum(Floats a, Floats b, Floats c) {
    return (Ints)_mm256_cvttps_epi32(_mm256_fmadd_ps(a, b, c));
}

ALWAYS_INLINE Shorts shorts_load_int8(const void *from) {
    return (Shorts)_mm256_cvtepi8_epi16(_mm_loadu_si128(from));
}

ALWAYS_INLINE Shorts shorts_load_uint8(const void *from) {
    return (Shorts)_mm256_cvtepu8_epi16(_mm_loadu_si128(from));
}

/* Eight bytes of each row in turn, in both halves: shuffles that cross the halves are slow. */
ALWAYS_INLINE Register zip_rows(const uint8_t *a, const uint8_t *b) {
    int64_t first, second;
    memcpy(&first, a, sizeof first);
    memcpy(&second, b, sizeof second);
    return _mm256_unpacklo_epi8(_mm256_set1_epi64x(first), _mm256_set1_epi64x(second));
}

ALWAYS_INLINE Ints interleave_pairs(const uint8_t *a, const uint8_t *b, uint8_t flip) {
    Shorts widen = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Octets flipped = (Octets)zip_rows(a, b) ^ flip;
    return (Ints)_mm256_shuffle_epi8((Register)flipped, (Register)(widen | INT16_MIN));
}

#ifdef VECTOR_DOT
ALWAYS_INLINE void interleave_quads(const uint8_t *const rows[4], Ints groups[2]) {
#pragma GCC unroll 2
    for (size_t i = 0; i < 2; i++) {
        Register upper = zip_rows(rows[0] + i * LANES, rows[1] + i * LANES);
        Register lower = zip_rows(rows[2] + i * LANES, rows[3] + i * LANES);
        groups[i] = (Ints)_mm256_blend_epi32(_mm256_unpacklo_epi16(upper, lower),
                                             _mm256_unpackhi_epi16(upper, lower), 0xF0);
    }
}
#endif
