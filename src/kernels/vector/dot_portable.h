/* The primitives of kernels/vector/dot.h for any CPU. */

ALWAYS_INLINE Ints first_shorts(Ints pairs) {
    return (Ints)((Words)pairs << 16) >> 16;
}

ALWAYS_INLINE Ints dot_shorts(Ints sums, Ints data, Ints weights) {
    sums = ints_add_wrapping(sums, first_shorts(data) * first_shorts(weights));
    return ints_add_wrapping(sums, (data >> 16) * (weights >> 16));
}

ALWAYS_INLINE Shorts shorts_load_int8(const void *from) {
    int8_t narrow __attribute__((vector_size(VECTOR_BYTES / 2)));
    memcpy(&narrow, from, sizeof narrow);
    return __builtin_convertvector(narrow, Shorts);
}

ALWAYS_INLINE Shorts shorts_load_uint8(const void *from) {
    return shorts_load_int8(from) & UINT8_MAX;
}

ALWAYS_INLINE Ints interleave_pairs(const uint8_t *a, const uint8_t *b, uint8_t flip) {
    return (ints_load_uint8(a) | ints_load_uint8(b) << 16) ^ flip * 0x10001;
}

ALWAYS_INLINE Ints ints_scale(Ints sums, Ints mantissas, Ints exponents, bool rectified) {
    (void)rectified;
    return ints_shift_rounding(ints_multiply_high(sums, mantissas, ints_splat(1 << 30)),
                               -exponents);
}
