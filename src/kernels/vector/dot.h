/* The primitives of the integer convolution kernels. A 32-bit lane holds a group: two shorts or
 * four bytes, whose products with another group add up in one step. */
#ifndef KERNELS_VECTOR_DOT_H
#define KERNELS_VECTOR_DOT_H

#include "kernels/vector/integer.h"

/* Each defines the following. Sums wrap.
 *   dot_shorts(sums, data, weights)
 *   shorts_load_int8(from), _uint8     2 * LANES codes, widened
 *   interleave_pairs(a, b, flip)       LANES bytes of each row, XORed with `flip`, as shorts
 *   Scaling, scaling_from(mantissas, exponents)   multipliers with negative exponents
 *   ints_scale(sums, &scaling, rectified)   tare_multiply, in an order of lanes of its own; if
 *                                      rectified, a negative result may be any value below 1
 *   octets_narrow_scaled(scaled[4], offset)   adds the offset, restores the order, and saturates
 *                                      to unsigned bytes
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

#endif
