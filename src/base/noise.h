/* Random numbers that depend only on their position, and so not on any thread. */
#ifndef BASE_NOISE_H
#define BASE_NOISE_H

#include <stdint.h>

/* SplitMix64's output for this state. */
static inline uint64_t noise_bits(uint64_t position) {
    uint64_t bits = (position + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* 1 or -1. */
static inline float noise_sign(uint64_t position) {
    return (float)(int)(noise_bits(position) & 2) - 1;
}

#endif
