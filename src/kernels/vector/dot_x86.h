/* The primitives of kernels/vector/dot.h that read alike at both x86 widths. The includer defines
 * Register, X86(name) and ACCUMULATE. */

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

/* Packing works within each quarter of a vector, and a second pass can mend that more cheaply. */
ALWAYS_INLINE Octets octets_pack(const Ints values[4]) {
    return (Octets)X86(packus_epi16)(pack_halves(values[0], values[1]),
                                     pack_halves(values[2], values[3]));
}

ALWAYS_INLINE Octets octets_put_in_order(Octets packed) {
    return put_in_order((Register)packed);
}

#define HAS_TRUNCATION
