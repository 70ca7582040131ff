/* The primitives of kernels/vector/integer.h for AVX-512. */
#include "kernels/vector/x86.h"

ALWAYS_INLINE Ints ints_min(Ints a, Ints b) {
    return (Ints)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE Ints ints_max(Ints a, Ints b) {
    return (Ints)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE Octets octets_min(Octets a, Octets b) {
    return (Octets)_mm512_min_epu8((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE Octets octets_max(Octets a, Octets b) {
    return (Octets)_mm512_max_epu8((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE Ints ints_load_int8(const int8_t *from) {
    return (Ints)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)from));
}

ALWAYS_INLINE Ints ints_load_uint8(const uint8_t *from) {
    return (Ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

ALWAYS_INLINE Ints ints_load_int16(const int16_t *from) {
    return (Ints)_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)from));
}

ALWAYS_INLINE __m512i odd_lanes(Ints vector) {
    return _mm512_srli_epi64((__m512i)vector, 32);
}

ALWAYS_INLINE Ints ints_multiply_high(Ints a, Ints b, Ints nudge) {
    __m512i even = _mm512_mul_epi32((__m512i)a, (__m512i)b);
    __m512i odd = _mm512_mul_epi32(odd_lanes(a), odd_lanes(b));
    even = _mm512_add_epi64(even, (__m512i)nudge & _mm512_set1_epi64(UINT32_MAX));
    odd = _mm512_add_epi64(odd, odd_lanes(nudge));
    return (Ints)_mm512_mask_blend_epi32(0xAAAA, _mm512_srli_epi64(even, 31),
                                         _mm512_add_epi64(odd, odd));
}

ALWAYS_INLINE __m512i pack_halves(Ints a, Ints b) {
    return _mm512_packs_epi32((__m512i)a, (__m512i)b);
}

ALWAYS_INLINE Shorts shorts_narrow(Ints a, Ints b) {
    __m512i order = {0, 2, 4, 6, 1, 3, 5, 7};
    return (Shorts)_mm512_permutexvar_epi64(order, pack_halves(a, b));
}

/* Packing works within each quarter of a vector. */
ALWAYS_INLINE Octets put_in_order(__m512i packed) {
    Ints order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (Octets)_mm512_permutexvar_epi32((__m512i)order, packed);
}

ALWAYS_INLINE Octets octets_narrow_int8(Ints a, Ints b, Ints c, Ints d) {
    return put_in_order(_mm512_packs_epi16(pack_halves(a, b), pack_halves(c, d)));
}

ALWAYS_INLINE Octets octets_narrow_uint8(Ints a, Ints b, Ints c, Ints d) {
    return put_in_order(_mm512_packus_epi16(pack_halves(a, b), pack_halves(c, d)));
}

ALWAYS_INLINE void octets_store_part(void *to, Octets vector, size_t count) {
    uint64_t mask = count < VECTOR_BYTES ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
    _mm512_mask_storeu_epi8(to, mask, (__m512i)vector);
}

typedef struct {
    __m512i quarters[4];
} ByteTable;

ALWAYS_INLINE ByteTable byte_table_load(const uint8_t entries[256]) {
    ByteTable table;
    memcpy(&table, entries, sizeof table);
    return table;
}

typedef uint16_t BytePairs __attribute__((vector_size(VECTOR_BYTES)));

/* For the index in each 16-bit lane's low byte, the aligned pair of entries that holds it. */
ALWAYS_INLINE BytePairs look_up_pairs(const ByteTable *table, BytePairs indices) {
    const __m512i *quarters = table->quarters;
    __m512i pairs = (__m512i)(indices >> 1);
    return (BytePairs)_mm512_mask_blend_epi16(
        _mm512_test_epi16_mask((__m512i)indices, _mm512_set1_epi16(128)),
        _mm512_permutex2var_epi16(quarters[0], pairs, quarters[1]),
        _mm512_permutex2var_epi16(quarters[2], pairs, quarters[3]));
}

/* Permutes 16-bit lanes, since not every CPU with AVX-512 permutes bytes. */
ALWAYS_INLINE Octets octets_look_up(const ByteTable *table, Octets indices) {
    Octets pair_starts =
        (Octets)((Words){0x02020000, 0x06060404, 0x0A0A0808, 0x0E0E0C0C, 0x02020000, 0x06060404,
                         0x0A0A0808, 0x0E0E0C0C, 0x02020000, 0x06060404, 0x0A0A0808, 0x0E0E0C0C,
                         0x02020000, 0x06060404, 0x0A0A0808, 0x0E0E0C0C});
    __m512i picks = (__m512i)((indices & 1) | pair_starts);
    __m512i even = (__m512i)look_up_pairs(table, (BytePairs)indices);
    __m512i odd = (__m512i)look_up_pairs(table, (BytePairs)indices >> 8);
    return (Octets)_mm512_mask_blend_epi8(0xAAAAAAAAAAAAAAAA, _mm512_shuffle_epi8(even, picks),
                                          _mm512_shuffle_epi8(odd, picks));
}
