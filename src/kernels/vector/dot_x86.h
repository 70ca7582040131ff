/* The primitives of kernels/vector/dot.h that read alike at both x86 widths. The includer defines
 * Register, X86(name), longs_add_by_sign and high_halves. */

ALWAYS_INLINE Ints dot_shorts(Ints sums, Ints data, Ints weights) {
#ifdef VECTOR_DOT
    return ACCUMULATE(dpwssd, sums, data, weights);
#else
    return ints_add_wrapping(sums, (Ints)X86(madd_epi16)((Register)data, (Register)weights));
#endif
}

#ifdef VECTOR_DOT
enum { UNSIGNED_BYTES = true };

ALWAYS_INLINE Ints dot_bytes(Ints sums, Ints data, Ints weights) {
    return ACCUMULATE(dpbusd, sums, data, weights);
}
#else
enum { UNSIGNED_BYTES = false };

/* Moving the data's signs to the weights keeps a pair of products within 2 * 128 * 127, so nothing
 * saturates. No weight may be -128. */
ALWAYS_INLINE Ints dot_bytes(Ints sums, Ints data, Ints weights) {
    Register pairs = X86(maddubs_epi16)(X86(abs_epi8)((Register)data),
                                        X86(sign_epi8)((Register)weights, (Register)data));
    return dot_shorts(sums, (Ints)pairs, ints_splat(0x10001));
}
#endif
#define HAS_DOT_BYTES

ALWAYS_INLINE Ints dot_group(Ints sums, const void *from, Ints weights) {
    return dot_bytes(sums, ints_load_splat(from), weights);
}

/* Both roundings are one addition to the 64-bit product: 2^30 for the first, half the divisor for
 * the second, and 2^31 less below zero, where ties go down. Index 0 is for the even lanes. */
typedef struct {
    Register mantissas[2], above_zero[2], below_zero[2];
    Ints shifts;
} Scaling;

ALWAYS_INLINE Scaling scaling_from(Ints mantissas, Ints exponents) {
    typedef uint64_t Longs __attribute__((vector_size(VECTOR_BYTES)));
    Longs even = (Longs)-exponents & UINT32_MAX, odd = (Longs)-exponents >> 32;
    Longs first = (Longs){0} + (1U << 30);
    return (Scaling){{(Register)mantissas, odd_lanes(mantissas)},
                     {(Register)((first << even) + first), (Register)((first << odd) + first)},
                     {(Register)((first << even) - first), (Register)((first << odd) - first)},
                     high_halves((Register)(even << 32), (Register)-exponents) - 1};
}

ALWAYS_INLINE Ints ints_scale(Ints sums, const Scaling *by, bool rectified) {
    Register halves[2] = {(Register)sums, odd_lanes(sums)};
#pragma GCC unroll 2
    for (int i = 0; i < 2; i++) {
        Register product = X86(mul_epi32)(halves[i], by->mantissas[i]);
        halves[i] = rectified ? X86(add_epi64)(product, by->above_zero[i])
                              : longs_add_by_sign(product, by->above_zero[i], by->below_zero[i]);
    }
    return high_halves(halves[0], halves[1]) >> by->shifts;
}

/* high_halves left each four lanes in the order 0, 2, 1, 3. */
ALWAYS_INLINE Octets octets_narrow_scaled(const Ints scaled[4], int16_t offset) {
    Register low = pack_halves(scaled[0], scaled[1]), high = pack_halves(scaled[2], scaled[3]);
    if (!__builtin_constant_p(offset) || offset) {
        low = X86(adds_epi16)(low, X86(set1_epi16)(offset));
        high = X86(adds_epi16)(high, X86(set1_epi16)(offset));
    }
    Ints order = IN_EACH_QUARTER(0x03010200, 0x07050604, 0x0B090A08, 0x0F0D0E0C);
    return put_in_order(X86(shuffle_epi8)(X86(packus_epi16)(low, high), (Register)order));
}
