/* Filling a vector with copies of four floats. */
#ifndef KERNELS_VECTOR_REPEAT_H
#define KERNELS_VECTOR_REPEAT_H

#include "kernels/vector/vector.h"

ALWAYS_INLINE Floats floats_repeat_quad(const float *from) {
#if defined(VECTOR_AVX512)
    return _mm512_broadcast_f32x4(_mm_loadu_ps(from));
#elif defined(VECTOR_AVX2)
    return _mm256_broadcast_ps((const void *)from);
#else
    return floats_load(from);
#endif
}

#endif
