/* Integer vectors: codes in and out of 32-bit lanes, the runtimes' fixed-point multiplication, and
 * tables of bytes. */
#ifndef KERNELS_VECTOR_INTEGER_H
#define KERNELS_VECTOR_INTEGER_H

#include "kernels/vector/vector.h"
#include "tare/affine.h"

typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES))); /* for sums that may wrap */
typedef int16_t Shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef uint8_t Octets __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE Ints ints_splat(int32_t value) {
    return value + (Ints){0};
}

ALWAYS_INLINE Ints ints_load(const void *from) {
    Ints vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

/* The same four bytes in every lane. */
ALWAYS_INLINE Ints ints_load_splat(const void *from) {
    int32_t value;
    memcpy(&value, from, sizeof value);
    return ints_splat(value);
}

ALWAYS_INLINE void ints_store(void *to, Ints vector) {
    memcpy(to, &vector, sizeof vector);
}

ALWAYS_INLINE Octets octets_load(const void *from) {
    return (Octets)ints_load(from);
}

ALWAYS_INLINE void octets_store(void *to, Octets vector) {
    ints_store(to, (Ints)vector);
}

/* Takes `chosen` in the lanes where a comparison held. */
ALWAYS_INLINE Ints ints_select(Ints holds, Ints chosen, Ints otherwise) {
    return (holds & chosen) | (~holds & otherwise);
}

ALWAYS_INLINE Ints ints_add_wrapping(Ints a, Ints b) {
    return (Ints)((Words)a + (Words)b);
}

/* Each defines:
 *   ints_min(a, b), ints_max
 *   octets_min(a, b), octets_max      of unsigned bytes
 *   ints_load_int8(from), _uint8, _int16   LANES codes, widened
 *   ints_multiply_high(a, b, nudge)   the low 32 bits of (a * b + nudge) >> 31; nudge >= 0
 *   shorts_narrow(a, b)               the lanes of a, then of b, saturated
 *   octets_narrow_int8(a, b, c, d), _uint8   likewise
 *   octets_store_part(to, v, n)       the first n bytes, n <= VECTOR_BYTES
 *   ByteTable, byte_table_load(entries)    256 bytes, made ready outside a loop
 *   octets_look_up(&table, indices) */
#if defined(VECTOR_AVX512)
#include "kernels/vector/integer_avx512.h"
#elif defined(VECTOR_AVX2)
#include "kernels/vector/integer_avx2.h"
#elif defined(VECTOR_NEON)
#include "kernels/vector/integer_neon.h"
#else
#include "kernels/vector/integer_portable.h"
#endif

ALWAYS_INLINE Ints ints_clamp(Ints vector, Ints low, Ints high) {
    return ints_min(high, ints_max(low, vector));
}

/* LANES codes from element `index` on. */
ALWAYS_INLINE Ints ints_load_codes(const void *codes, size_t index, TareCodes type) {
    if (type == TARE_CODES_INT8) return ints_load_int8((const int8_t *)codes + index);
    if (type == TARE_CODES_UINT8) return ints_load_uint8((const uint8_t *)codes + index);
    return ints_load_int16((const int16_t *)codes + index);
}

/* Saturates the first `count` lanes, and stores them from element `index` on. */
ALWAYS_INLINE void ints_store_codes(void *codes, size_t index, TareCodes type, Ints v,
                                    size_t count) {
    if (type == TARE_CODES_INT16)
        octets_store_part((int16_t *)codes + index, (Octets)shorts_narrow(v, v), 2 * count);
    else if (type == TARE_CODES_INT8)
        octets_store_part((int8_t *)codes + index, octets_narrow_int8(v, v, v, v), count);
    else
        octets_store_part((uint8_t *)codes + index, octets_narrow_uint8(v, v, v, v), count);
}

/* value / 2^shift, ties away from zero; shifts are 0 to 31. */
ALWAYS_INLINE Ints ints_shift_rounding(Ints value, Ints shift) {
    Ints mask = (Ints)(((Words)ints_splat(1) << (Words)shift) - 1);
    return (value >> shift) - ((value & mask) > (mask >> 1) - (value >> 31));
}

/* A TareMultiplier in each lane, taken apart outside a loop. */
typedef struct {
    Ints mantissa, left, right, nudge;
    bool single_rounding;
} Multipliers;

/* Exponents are -31 to 30. */
ALWAYS_INLINE Multipliers multipliers_from(Ints mantissa, Ints exponent, bool single_rounding) {
    Ints zero = {0}, rounds_early = single_rounding ? exponent >= 0 : ~zero;
    return (Multipliers){mantissa, ints_max(exponent, zero), ints_max(-exponent, zero),
                         rounds_early & 1 << 30, single_rounding};
}

ALWAYS_INLINE Multipliers multipliers_splat(TareMultiplier multiplier, bool single_rounding) {
    return multipliers_from(ints_splat(multiplier.mantissa), ints_splat(multiplier.exponent),
                            single_rounding);
}

/* tare_multiply or tare_multiply_single in each lane. With single rounding, a result past 2^29
 * keeps only its sign and stays past 2^29, which no code can tell. */
ALWAYS_INLINE Ints ints_multiply(Ints value, const Multipliers *by) {
    if (by->single_rounding) {
        Ints highest = ints_splat(INT32_MAX) >> by->left;
        value = ints_clamp(value, ~highest, highest);
    }
    Ints shifted = (Ints)((Words)value << (Words)by->left);
    Ints high = ints_multiply_high(shifted, by->mantissa, by->nudge);
    if (!by->single_rounding) return ints_shift_rounding(high, by->right);
    Ints half = (Ints)((Words)ints_splat(1) << (Words)by->right >> 1);
    return (high >> by->right) - ((high & half) != 0);
}

#endif
