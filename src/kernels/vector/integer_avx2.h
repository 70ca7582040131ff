/* The primitives of kernels/vector/integer.h for AVX2. */
#include "kernels/vector/x86.h"

ALWAYS_INLINE Ints ints_min(Ints a, Ints b) {
    return (Ints)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE Ints ints_max(Ints a, Ints b) {
    return (Ints)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE Octets octets_min(Octets a, Octets b) {
    return (Octets)_mm256_min_epu8((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE Octets octets_max(Octets a, Octets b) {
    return (Octets)_mm256_max_epu8((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE Ints ints_load_int8(const int8_t *from) {
    return (Ints)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from));
}

ALWAYS_INLINE Ints ints_load_uint8(const uint8_t *from) {
    return (Ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

ALWAYS_INLINE Ints ints_load_int16(const int16_t *from) {
    return (Ints)_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)from));
}

ALWAYS_INLINE __m256i odd_lanes(Ints vector) {
    return _mm256_srli_epi64((__m256i)vector, 32);
}

ALWAYS_INLINE Ints ints_multiply_high(Ints a, Ints b, Ints nudge) {
    __m256i even = _mm256_mul_epi32((__m256i)a, (__m256i)b);
    __m256i odd = _mm256_mul_epi32(odd_lanes(a), odd_lanes(b));
    even = _mm256_add_epi64(even, (__m256i)nudge & _mm256_set1_epi64x(UINT32_MAX));
    odd = _mm256_add_epi64(odd, odd_lanes(nudge));
    return (Ints)_mm256_blend_epi32(_mm256_srli_epi64(even, 31), _mm256_add_epi64(odd, odd), 0xAA);
}

ALWAYS_INLINE __m256i pack_halves(Ints a, Ints b) {
    return _mm256_packs_epi32((__m256i)a, (__m256i)b);
}

ALWAYS_INLINE Shorts shorts_narrow(Ints a, Ints b) {
    return (Shorts)_mm256_permute4x64_epi64(pack_halves(a, b), 0xD8);
}

/* Packing works within each half of a vector. */
ALWAYS_INLINE Octets put_in_order(__m256i packed) {
    return (Octets)_mm256_permutevar8x32_epi32(packed, (__m256i)(Ints){0, 4, 1, 5, 2, 6, 3, 7});
}

ALWAYS_INLINE Octets octets_narrow_int8(Ints a, Ints b, Ints c, Ints d) {
    return put_in_order(_mm256_packs_epi16(pack_halves(a, b), pack_halves(c, d)));
}

ALWAYS_INLINE Octets octets_narrow_uint8(Ints a, Ints b, Ints c, Ints d) {
    return put_in_order(_mm256_packus_epi16(pack_halves(a, b), pack_halves(c, d)));
}

ALWAYS_INLINE void octets_store_part(void *to, Octets vector, size_t count) {
    if (count == VECTOR_BYTES) {
        octets_store(to, vector);
        return;
    }
    __m128i rest = _mm256_castsi256_si128((__m256i)vector);
    if (count & 16) {
        _mm_storeu_si128(to, rest);
        rest = _mm256_extracti128_si256((__m256i)vector, 1);
    }
#pragma GCC unroll 4
    for (size_t piece = 8; piece; piece /= 2) {
        if (!(count & piece)) continue;
        int64_t low = rest[0];
        memcpy((uint8_t *)to + (count & -(2 * piece)), &low, piece);
        rest = piece == 8 ? _mm_unpackhi_epi64(rest, rest) : _mm_srli_epi64(rest, 8 * (int)piece);
    }
}

/* Rows of 16 entries. In each half of the table, a row holds its XOR with the one before. */
typedef struct {
    __m256i rows[16];
} ByteTable;

ALWAYS_INLINE ByteTable byte_table_load(const uint8_t entries[256]) {
    ByteTable table;
    __m256i before = {0};
    for (size_t row = 0; row < 16; row++) {
        __m256i own =
            _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)&entries[16 * row]));
        table.rows[row] = row % 8 ? _mm256_xor_si256(own, before) : own;
        before = own;
    }
    return table;
}

/* A shuffle gives 0 for a negative index, so the rows after an index's own drop out. */
ALWAYS_INLINE Octets octets_look_up(const ByteTable *table, Octets indices) {
    Octets rest = indices & 127;
    __m256i low = {0}, high = {0};
#pragma GCC unroll 8
    for (int row = 0; row < 8; row++, rest -= 16) {
        low ^= _mm256_shuffle_epi8(table->rows[row], (__m256i)rest);
        high ^= _mm256_shuffle_epi8(table->rows[row + 8], (__m256i)rest);
        /* Else the compiler regroups the steps, and runs out of registers. */
        __asm__("" : "+x"(low), "+x"(high), "+x"(rest));
    }
    return (Octets)_mm256_blendv_epi8(low, high, (__m256i)indices);
}
