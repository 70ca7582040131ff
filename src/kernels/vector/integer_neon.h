/* The primitives of kernels/vector/integer.h for NEON. */
#include <arm_neon.h>

ALWAYS_INLINE Ints ints_min(Ints a, Ints b) {
    return vminq_s32(a, b);
}

ALWAYS_INLINE Ints ints_max(Ints a, Ints b) {
    return vmaxq_s32(a, b);
}

ALWAYS_INLINE Octets octets_min(Octets a, Octets b) {
    return vminq_u8(a, b);
}

ALWAYS_INLINE Octets octets_max(Octets a, Octets b) {
    return vmaxq_u8(a, b);
}

ALWAYS_INLINE uint8x8_t load_four_bytes(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vreinterpret_u8_u32(vdup_n_u32(bytes));
}

ALWAYS_INLINE Ints ints_load_int8(const int8_t *from) {
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_u8(load_four_bytes(from)))));
}

ALWAYS_INLINE Ints ints_load_uint8(const uint8_t *from) {
    return (Ints)vmovl_u16(vget_low_u16(vmovl_u8(load_four_bytes(from))));
}

ALWAYS_INLINE Ints ints_load_int16(const int16_t *from) {
    return vmovl_s16(vld1_s16(from));
}

ALWAYS_INLINE Ints ints_multiply_high(Ints a, Ints b, Ints nudge) {
    int64x2_t low = vmlal_s32(vmovl_s32(vget_low_s32(nudge)), vget_low_s32(a), vget_low_s32(b));
    int64x2_t high = vmlal_high_s32(vmovl_high_s32(nudge), a, b);
    return vshrn_high_n_s64(vshrn_n_s64(low, 31), high, 31);
}

ALWAYS_INLINE Shorts shorts_narrow(Ints a, Ints b) {
    return vqmovn_high_s32(vqmovn_s32(a), b);
}

ALWAYS_INLINE Octets octets_narrow_int8(Ints a, Ints b, Ints c, Ints d) {
    return (Octets)vqmovn_high_s16(vqmovn_s16(shorts_narrow(a, b)), shorts_narrow(c, d));
}

ALWAYS_INLINE Octets octets_narrow_uint8(Ints a, Ints b, Ints c, Ints d) {
    return vqmovun_high_s16(vqmovun_s16(shorts_narrow(a, b)), shorts_narrow(c, d));
}

ALWAYS_INLINE void octets_store_part(void *to, Octets vector, size_t count) {
    if (count == VECTOR_BYTES) {
        octets_store(to, vector);
        return;
    }
    uint64_t rest = vgetq_lane_u64((uint64x2_t)vector, 0);
#pragma GCC unroll 4
    for (size_t piece = 8; piece; piece /= 2) {
        if (!(count & piece)) continue;
        memcpy((uint8_t *)to + (count & -(2 * piece)), &rest, piece);
        rest = piece == 8 ? vgetq_lane_u64((uint64x2_t)vector, 1) : rest >> 8 * piece;
    }
}

typedef struct {
    uint8x16x4_t quarters[4];
} ByteTable;

ALWAYS_INLINE ByteTable byte_table_load(const uint8_t entries[256]) {
    return (ByteTable){{vld1q_u8_x4(entries), vld1q_u8_x4(entries + 64), vld1q_u8_x4(entries + 128),
                        vld1q_u8_x4(entries + 192)}};
}

ALWAYS_INLINE Octets octets_look_up(const ByteTable *table, Octets indices) {
    Octets found = vqtbl4q_u8(table->quarters[0], indices);
    found = vqtbx4q_u8(found, table->quarters[1], indices - 64);
    found = vqtbx4q_u8(found, table->quarters[2], indices - 128);
    return vqtbx4q_u8(found, table->quarters[3], indices - 192);
}
