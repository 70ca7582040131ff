/* The float primitives of kernels/vector/vector.h for AVX2. */
#include "kernels/vector/x86.h"

ALWAYS_INLINE Floats floats_multiply_add(Floats a, Floats b, Floats c) {
    return _mm256_fmadd_ps(a, b, c);
}

ALWAYS_INLINE Floats floats_min(Floats a, Floats b) {
    return _mm256_min_ps(a, b);
}

ALWAYS_INLINE Floats floats_max(Floats a, Floats b) {
    return _mm256_max_ps(a, b);
}

ALWAYS_INLINE void floats_store_part(float *to, Floats vector, size_t count) {
    /* Masked stores are microcoded on AMD. */
    if (count == LANES) {
        _mm256_storeu_ps(to, vector);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(vector);
    if (count & 4) {
        _mm_storeu_ps(to, rest);
        rest = _mm256_extractf128_ps(vector, 1);
    }
    if (count & 2) {
        memcpy(to + (count & 4), &rest, 2 * sizeof *to);
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1) to[count - 1] = rest[0];
}

ALWAYS_INLINE Floats floats_sqrt(Floats vector) {
    return _mm256_sqrt_ps(vector);
}

ALWAYS_INLINE Floats floats_round(Floats vector) {
    return _mm256_round_ps(vector, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

ALWAYS_INLINE Floats floats_floor(Floats vector) {
    return _mm256_floor_ps(vector);
}
