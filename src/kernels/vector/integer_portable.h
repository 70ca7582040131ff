/* The primitives of kernels/vector/integer.h for any CPU. */

ALWAYS_INLINE Ints ints_min(Ints a, Ints b) {
    return ints_select(a < b, a, b);
}

ALWAYS_INLINE Ints ints_max(Ints a, Ints b) {
    return ints_select(a > b, a, b);
}

ALWAYS_INLINE Octets octets_min(Octets a, Octets b) {
    return (Octets)ints_select((Ints)(a < b), (Ints)a, (Ints)b);
}

ALWAYS_INLINE Octets octets_max(Octets a, Octets b) {
    return (Octets)ints_select((Ints)(a > b), (Ints)a, (Ints)b);
}

ALWAYS_INLINE Ints ints_load_int8(const int8_t *from) {
    return (Ints){from[0], from[1], from[2], from[3]};
}

ALWAYS_INLINE Ints ints_load_uint8(const uint8_t *from) {
    return (Ints){from[0], from[1], from[2], from[3]};
}

ALWAYS_INLINE Ints ints_load_int16(const int16_t *from) {
    return (Ints){from[0], from[1], from[2], from[3]};
}

ALWAYS_INLINE Ints ints_multiply_high(Ints a, Ints b, Ints nudge) {
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = (int32_t)(((int64_t)a[lane] * b[lane] + nudge[lane]) >> 31);
    return a;
}

ALWAYS_INLINE Ints saturate(Ints vector, int32_t lowest, int32_t highest) {
    return ints_min(ints_max(vector, ints_splat(lowest)), ints_splat(highest));
}

ALWAYS_INLINE Shorts shorts_narrow(Ints a, Ints b) {
    typedef int32_t Both __attribute__((vector_size(2 * VECTOR_BYTES)));
    a = saturate(a, INT16_MIN, INT16_MAX);
    b = saturate(b, INT16_MIN, INT16_MAX);
    return __builtin_convertvector(((Both){a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]}),
                                   Shorts);
}

ALWAYS_INLINE Octets narrow_from(int32_t lowest, const Ints vectors[4]) {
    union {
        Ints parts[4];
        int32_t whole __attribute__((vector_size(4 * VECTOR_BYTES)));
    } wide;
    for (int i = 0; i < 4; i++)
        wide.parts[i] = saturate(vectors[i], lowest, lowest + UINT8_MAX);
    return __builtin_convertvector(wide.whole, Octets);
}

ALWAYS_INLINE Octets octets_narrow_int8(Ints a, Ints b, Ints c, Ints d) {
    return narrow_from(INT8_MIN, (Ints[]){a, b, c, d});
}

ALWAYS_INLINE Octets octets_narrow_uint8(Ints a, Ints b, Ints c, Ints d) {
    return narrow_from(0, (Ints[]){a, b, c, d});
}

ALWAYS_INLINE void octets_store_part(void *to, Octets vector, size_t count) {
    memcpy(to, &vector, count);
}

typedef struct {
    const uint8_t *entries;
} ByteTable;

ALWAYS_INLINE ByteTable byte_table_load(const uint8_t entries[256]) {
    return (ByteTable){entries};
}

ALWAYS_INLINE Octets octets_look_up(const ByteTable *table, Octets indices) {
    for (int lane = 0; lane < VECTOR_BYTES; lane++)
        indices[lane] = table->entries[indices[lane]];
    return indices;
}
