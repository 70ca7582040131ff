/* The primitives of kernels/vector/dot.h for NEON, with SDOT and without. */

/* The first short of every pair, then the second. A tile does this once for each operand. */
ALWAYS_INLINE int16x8_t unzip_pairs(Ints pairs) {
    Octets order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return (int16x8_t)vqtbl1q_u8((Octets)pairs, order);
}

ALWAYS_INLINE Ints dot_shorts(Ints sums, Ints data, Ints weights) {
    int16x8_t a = unzip_pairs(data), b = unzip_pairs(weights);
    return vmlal_high_s16(vmlal_s16(sums, vget_low_s16(a), vget_low_s16(b)), a, b);
}

ALWAYS_INLINE Shorts shorts_load_int8(const void *from) {
    return vmovl_s8(vld1_s8(from));
}

ALWAYS_INLINE Shorts shorts_load_uint8(const void *from) {
    return (Shorts)vmovl_u8(vld1_u8(from));
}

ALWAYS_INLINE Ints interleave_pairs(const uint8_t *a, const uint8_t *b, uint8_t flip) {
    return (Ints)vmovl_u8(vzip1_u8(vld1_u8(a), vld1_u8(b)) ^ flip);
}

#ifdef VECTOR_DOT
#define HAS_DOT_BYTES
enum { UNSIGNED_BYTES = false };

ALWAYS_INLINE Ints dot_bytes(Ints sums, Ints data, Ints weights) {
    return vdotq_s32(sums, (int8x16_t)data, (int8x16_t)weights);
}

/* A plain load and the by-lane form, since a replicating load takes a vector pipe. */
ALWAYS_INLINE Ints dot_group(Ints sums, const void *from, Ints weights) {
    return vdotq_lane_s32(sums, (int8x16_t)weights, vld1_s8(from), 0);
}

ALWAYS_INLINE void interleave_quads(const uint8_t *const rows[4], Ints groups[2]) {
    uint16x8_t upper = (uint16x8_t)vzip1q_u8(vld1q_u8(rows[0]), vld1q_u8(rows[1]));
    uint16x8_t lower = (uint16x8_t)vzip1q_u8(vld1q_u8(rows[2]), vld1q_u8(rows[3]));
    groups[0] = (Ints)vzip1q_u16(upper, lower);
    groups[1] = (Ints)vzip2q_u16(upper, lower);
}
#endif

/* The rounding shift takes ties upward, so a negative value first loses 1. */
ALWAYS_INLINE Ints ints_scale(Ints sums, Ints mantissas, Ints exponents, bool rectified) {
    Ints high = vqrdmulhq_s32(sums, mantissas);
    return vrshlq_s32(rectified ? high : high + (high >> 31), exponents);
}
