/* Prints the most GMAC/s that one core reaches, in float32 and in int8, with the widest exact
 * instructions that the compiler's flags allow and no memory traffic. */
#include <stdint.h>
#include <stdio.h>

#include "base/clock.h"

#if defined(__aarch64__)
#include <arm_neon.h>
typedef float32x4_t Floats;
typedef int32x4_t Ints;
#define IN_REGISTER "+w"
#define MULTIPLY_ADD(sum, a) vfmaq_f32(sum, a, a)
#ifdef __ARM_FEATURE_DOTPROD
#define DOT(sum, a) vdotq_s32(sum, (int8x16_t)(a), (int8x16_t)(a))
enum { MACS_PER_LANE = 4 };
#else
#define DOT(sum, a) vpadalq_s16(sum, vmull_high_s8((int8x16_t)(a), (int8x16_t)(a)))
enum { MACS_PER_LANE = 2 };
#endif
#else
#include <immintrin.h>
#ifdef __AVX512F__
typedef __m512 Floats;
typedef __m512i Ints;
#define INTRINSIC(name) _mm512_##name
#else
typedef __m256 Floats;
typedef __m256i Ints;
#define INTRINSIC(name) _mm256_##name
#endif
#define IN_REGISTER "+v"
#define MULTIPLY_ADD(sum, a) INTRINSIC(fmadd_ps)(a, a, sum)
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
#define DOT(sum, a) INTRINSIC(dpbusd_epi32)(sum, a, a)
enum { MACS_PER_LANE = 4 };
#else
#define DOT(sum, a) INTRINSIC(add_epi32)(sum, INTRINSIC(madd_epi16)(a, a))
enum { MACS_PER_LANE = 2 };
#endif
#endif

/* Enough independent sums to hide each instruction's latency. */
enum { SUMS = 12, TURNS = 1 << 20, TRIES = 30 };

/* The empty asm makes the operand unknown each time, so that no product is reused. */
#define DEFINE_TIMER(name, Vector, STEP)                                                           \
    static double name(void) {                                                                     \
        Vector sums[SUMS] = {0}, operand = {0};                                                    \
        double start = clock_seconds();                                                            \
        for (int turn = 0; turn < TURNS; turn++) {                                                 \
            _Pragma("GCC unroll 12") for (int i = 0; i < SUMS; i++) {                              \
                Vector sum = STEP(sums[i], operand);                                               \
                __asm__ volatile("" : IN_REGISTER(operand), IN_REGISTER(sum));                     \
                sums[i] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        return clock_seconds() - start;                                                            \
    }
DEFINE_TIMER(time_floats, Floats, MULTIPLY_ADD)
DEFINE_TIMER(time_integers, Ints, DOT)

static double best_rate(double (*timer)(void), int macs_per_lane) {
    double best = 0, lanes = (double)sizeof(Floats) / sizeof(float);
    for (int i = 0; i < TRIES; i++) {
        double rate = 1e-9 * TURNS * SUMS * lanes * macs_per_lane / timer();
        if (rate > best) best = rate;
    }
    return best;
}

int main(void) {
    printf("%.1f %.1f\n", best_rate(time_floats, 1), best_rate(time_integers, MACS_PER_LANE));
    return 0;
}
