#include "kernels/denormals.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { FLUSH_BITS = 1 << 15 | 1 << 6 }; /* for results, and for operands */
#define READ_MODE(mode) ((mode) = _mm_getcsr())
#define WRITE_MODE(mode) _mm_setcsr((unsigned)(mode))
#elif defined(__aarch64__)
enum { FLUSH_BITS = 1 << 24 };
#define READ_MODE(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode))
#define WRITE_MODE(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode))
#else
enum { FLUSH_BITS = 0 };
#define READ_MODE(mode) ((mode) = 0)
#define WRITE_MODE(mode) (void)(mode)
#endif

uint64_t float_mode_flush(void) {
    uint64_t mode;
    READ_MODE(mode);
    WRITE_MODE(mode | FLUSH_BITS);
    return mode;
}

void float_mode_restore(const uint64_t *mode) {
    WRITE_MODE(*mode);
}
