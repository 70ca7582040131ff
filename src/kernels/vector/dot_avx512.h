/* The primitives of kernels/vector/dot.h for AVX-512 VNNI. */

typedef __m512i Register;
#define X86(name) _mm512_##name
#define ACCUMULATE(name, sums, data, weights)                                                      \
    (Ints) _mm512_##name##_epi32((Register)(sums), (Register)(data), (Register)(weights))

#include "kernels/vector/dot_x86.h"

ALWAYS_INLINE Floats floats_by_side(Ints value, Ints turn, Floats below, Floats above) {
    return _mm512_mask_blend_ps(_mm512_cmpgt_epi32_mask((Register)turn, (Register)value), above,
                                below);
}

ALWAYS_INLINE Ints ints_truncate_sum(Floats a, Floats b, Floats c) {
    Floats sum = _mm512_fmadd_round_ps(a, b, c, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    return __builtin_convertvector(sum, Ints);
}

ALWAYS_INLINE void octets_store_piece(uint8_t *to, Octets vector, size_t first, size_t size,
                                      size_t count) {
    (void)size;
    uint64_t mask = (UINT64_C(1) << count) - 1;
    _mm512_mask_storeu_epi8(any_address((uintptr_t)to - first), mask << first, (Register)vector);
}

ALWAYS_INLINE Shorts shorts_load_int8(const void *from) {
    return (Shorts)_mm512_cvtepi8_epi16(_mm256_loadu_si256(from));
}

ALWAYS_INLINE Shorts shorts_load_uint8(const void *from) {
    return (Shorts)_mm512_cvtepu8_epi16(_mm256_loadu_si256(from));
}

ALWAYS_INLINE Ints interleave_pairs(const uint8_t *a, const uint8_t *b, uint8_t flip) {
    return (ints_load_uint8(a) | ints_load_uint8(b) << 16) ^ flip * 0x10001;
}

ALWAYS_INLINE Register join_rows(const void *a, const void *b) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256(a)), _mm256_loadu_si256(b),
                              1);
}

/* Each quarter gathers four channels of the four rows, and then transposes them. */
ALWAYS_INLINE void interleave_quads(const uint8_t *const rows[4], Ints groups[2]) {
    Register upper = join_rows(rows[0], rows[1]), lower = join_rows(rows[2], rows[3]);
    Ints gather = {0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27};
    Ints transpose =
        0x0C080400 + 0x01010101 * (Ints){0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3};
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++, gather += 4) {
        Register gathered = _mm512_permutex2var_epi32(upper, (Register)gather, lower);
        groups[i] = (Ints)_mm512_shuffle_epi8(gathered, (Register)transpose);
    }
}
