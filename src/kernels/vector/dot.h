/* The primitives of the integer convolution kernels. A 32-bit lane holds a group: two shorts or
 * four bytes, whose products with another group add up in one step. */
#ifndef KERNELS_VECTOR_DOT_H
#define KERNELS_VECTOR_DOT_H

#include "kernels/vector/hints.h"
#include "kernels/vector/integer.h"

/* For a prefetch or a masked store, which may point outside its array. */
ALWAYS_INLINE void *any_address(uintptr_t address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Each defines the following. Sums wrap.
 *   dot_shorts(sums, data, weights)
 *   shorts_load_int8(from), _uint8     2 * LANES codes, widened
 *   interleave_pairs(a, b, flip)       LANES bytes of each row, XORed with `flip`, as shorts
 *   octets_store_piece(to, v, first, size, count)   `count` bytes from `first` on, fewer than the
 *                                      `size` of that piece; those two are constants
 * Those that define HAS_TRUNCATION add:
 *   ints_truncate_sum(a, b, c)         the whole part of the exact a * b + c, below 2^24; if
 *                                      TRUNCATION_IS_A_MODE, between truncation_begin and _end
 *   floats_by_side(value, turn, below, above)   `below` where value < turn
 *   octets_put_in_order(octets_pack(values[4]))   octets_narrow_uint8, in two halves
 * The others add:
 *   ints_scale(sums, mantissas, exponents, rectified)   tare_multiply for negative exponents; if
 *                                      rectified, a negative result may be any value below 1
 * Those that define HAS_DOT_BYTES add:
 *   dot_bytes(sums, data, weights)     signed data, or unsigned if UNSIGNED_BYTES
 *   dot_group(sums, from, weights)     the same with one group of data for every lane
 * And with VECTOR_DOT:
 *   interleave_quads(rows[4], groups[2])   2 * LANES bytes of each row */
#if defined(VECTOR_AVX512)
#include "kernels/vector/dot_avx512.h"
#elif defined(VECTOR_AVX2)
#include "kernels/vector/dot_avx2.h"
#elif defined(VECTOR_NEON)
#include "kernels/vector/dot_neon.h"
#else
#include "kernels/vector/dot_portable.h"
#endif

#ifndef VECTOR_AVX512
/* As two copies, which may overlap. */
ALWAYS_INLINE void octets_store_piece(uint8_t *to, Octets vector, size_t first, size_t size,
                                      size_t count) {
    const uint8_t *from = (const uint8_t *)&vector + first;
    UNROLLED for (size_t half = 16; half; half /= 2) {
        if (half >= size || count < half || count >= 2 * half) continue;
        memcpy(to, from, half);
        memcpy(to + count - half, from + count - half, half);
    }
}
#endif

#ifndef HAS_TRUNCATION
ALWAYS_INLINE Octets octets_pack(const Ints values[4]) {
    return octets_narrow_uint8(values[0], values[1], values[2], values[3]);
}

ALWAYS_INLINE Octets octets_put_in_order(Octets packed) {
    return packed;
}
#endif

#endif
