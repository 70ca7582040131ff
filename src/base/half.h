/* IEEE float16. */
#ifndef BASE_HALF_H
#define BASE_HALF_H

#include <stdint.h>
#include <string.h>

static inline float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float widen_half(uint16_t half) {
    enum { INFINITE = 0x7c00, LEAST_NORMAL = 0x0400, REBIAS = (127 - 15) << 23 };
    uint32_t magnitude = half & 0x7fffU;
    uint32_t bits = (magnitude << 13) + (magnitude >= INFINITE ? 2 * REBIAS : REBIAS);
    float value = magnitude < LEAST_NORMAL ? (float)magnitude * 0x1p-24F : float_from_bits(bits);
    memcpy(&bits, &value, sizeof bits);
    return float_from_bits(bits | (uint32_t)(half & 0x8000U) << 16);
}

#endif
