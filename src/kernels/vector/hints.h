/* Hints that keep the compiler from rearranging a register tile for the worse. */
#ifndef KERNELS_VECTOR_HINTS_H
#define KERNELS_VECTOR_HINTS_H

/* Goes before a loop whose count is a small constant. Clang would apply GCC's form before inlining
 * has told it the count, and leave the tile in memory. Under a sanitizer it is in memory anyway,
 * and checks for every copy would take minutes to compile. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNROLLED
#elif defined(__clang__)
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

/* Hides what is known of an integer or pointer, so that the steps of an unrolled loop are taken one
 * by one, rather than all worked out beforehand and spilled. */
#define FORGET(variable) __asm__ volatile("" : "+r"(variable))

/* GCC would load a vector again for each instruction that uses it. */
#if defined(__AVX2__) && !defined(TARE_EMULATE_VECTORS)
#define HOLD(vector) __asm__("" : "+v"(vector))
#else
#define HOLD(vector) (void)(vector)
#endif

#endif
