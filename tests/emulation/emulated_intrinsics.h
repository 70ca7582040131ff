/* AVX-512 and VNNI intrinsics for a CPU without them: SIMDe's, and the few that it lacks. */
#ifndef EMULATED_INTRINSICS_H
#define EMULATED_INTRINSICS_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include <string.h>

#define EMULATE_MASKED_STORE(name, Vector, lane_size)                                              \
    static inline void name(void *to, uint64_t mask, Vector vector) {                              \
        for (size_t at = 0; at < sizeof vector; at += (lane_size), mask >>= 1)                     \
            if (mask & 1) memcpy((char *)to + at, (char *)&vector + at, lane_size);                \
    }

#undef _mm512_mask_storeu_ps
#define _mm512_mask_storeu_ps emulated_mask_storeu_ps
EMULATE_MASKED_STORE(emulated_mask_storeu_ps, simde__m512, 4)

#undef _mm512_mask_storeu_epi8
#define _mm512_mask_storeu_epi8 emulated_mask_storeu_epi8
EMULATE_MASKED_STORE(emulated_mask_storeu_epi8, simde__m512i, 1)

#define EMULATE_WIDENING(name, Vector, Lane)                                                       \
    static inline simde__m512i name(Vector vector) {                                               \
        typedef Lane Narrow __attribute__((vector_size(sizeof vector)));                           \
        typedef int32_t Wide __attribute__((vector_size(64)));                                     \
        return (simde__m512i) __builtin_convertvector((Narrow)vector, Wide);                       \
    }

#undef _mm512_cvtepi8_epi32
#define _mm512_cvtepi8_epi32 emulated_cvtepi8_epi32
EMULATE_WIDENING(emulated_cvtepi8_epi32, simde__m128i, int8_t)

#undef _mm512_cvtepu8_epi32
#define _mm512_cvtepu8_epi32 emulated_cvtepu8_epi32
EMULATE_WIDENING(emulated_cvtepu8_epi32, simde__m128i, uint8_t)

#undef _mm512_cvtepi16_epi32
#define _mm512_cvtepi16_epi32 emulated_cvtepi16_epi32
EMULATE_WIDENING(emulated_cvtepi16_epi32, simde__m256i, int16_t)

#undef _mm512_cvtepu8_epi16
#define _mm512_cvtepu8_epi16(vector) (_mm512_cvtepi8_epi16(vector) & 0x00FF00FF00FF00FF)

/* Each 32-bit lane gains the products of its pieces, without saturation. */
#define EMULATE_DOT(name, Vector, Left, Right)                                                     \
    __attribute__((noinline, unused)) static Vector name(Vector sums, Vector left, Vector right) { \
        uint32_t lanes[sizeof sums / 4];                                                           \
        Left a[sizeof left / sizeof(Left)];                                                        \
        Right b[sizeof right / sizeof(Right)];                                                     \
        memcpy(lanes, &sums, sizeof lanes);                                                        \
        memcpy(a, &left, sizeof a);                                                                \
        memcpy(b, &right, sizeof b);                                                               \
        for (size_t i = 0; i < sizeof a / sizeof *a; i++)                                          \
            lanes[i * sizeof *a / 4] += (uint32_t)(a[i] * b[i]);                                   \
        memcpy(&sums, lanes, sizeof sums);                                                         \
        return sums;                                                                               \
    }

#undef _mm256_dpbusd_avx_epi32
#define _mm256_dpbusd_avx_epi32 emulated_dpbusd_256
EMULATE_DOT(emulated_dpbusd_256, simde__m256i, uint8_t, int8_t)

#undef _mm256_dpwssd_avx_epi32
#define _mm256_dpwssd_avx_epi32 emulated_dpwssd_256
EMULATE_DOT(emulated_dpwssd_256, simde__m256i, int16_t, int16_t)

#undef _mm512_dpbusd_epi32
#define _mm512_dpbusd_epi32 emulated_dpbusd_512
EMULATE_DOT(emulated_dpbusd_512, simde__m512i, uint8_t, int8_t)

#undef _mm512_dpwssd_epi32
#define _mm512_dpwssd_epi32 emulated_dpwssd_512
EMULATE_DOT(emulated_dpwssd_512, simde__m512i, int16_t, int16_t)

/* The rounding control has the same two bits in the instruction as in MXCSR. */
#undef _mm512_fmadd_round_ps
#define _mm512_fmadd_round_ps emulated_fmadd_round_ps
__attribute__((noinline, unused)) static simde__m512
emulated_fmadd_round_ps(simde__m512 a, simde__m512 b, simde__m512 c, unsigned rounding) {
    volatile simde__m512 left = a, sum;
    unsigned state = _mm_getcsr();
    _mm_setcsr((state & ~_MM_ROUND_MASK) | (rounding & 3) << 13);
    for (int lane = 0; lane < 16; lane++)
        sum[lane] = __builtin_fmaf(left[lane], b[lane], c[lane]);
    _mm_setcsr(state);
    return sum;
}

#endif
