/* The float primitives of kernels/vector/vector.h for AVX-512. */
#include "kernels/vector/x86.h"

ALWAYS_INLINE Floats floats_multiply_add(Floats a, Floats b, Floats c) {
    return _mm512_fmadd_ps(a, b, c);
}

ALWAYS_INLINE Floats floats_min(Floats a, Floats b) {
    return _mm512_min_ps(a, b);
}

ALWAYS_INLINE Floats floats_max(Floats a, Floats b) {
    return _mm512_max_ps(a, b);
}

ALWAYS_INLINE void floats_store_part(float *to, Floats vector, size_t count) {
    _mm512_mask_storeu_ps(to, (uint16_t)((1U << count) - 1), vector);
}

ALWAYS_INLINE Floats floats_sqrt(Floats vector) {
    return _mm512_sqrt_ps(vector);
}

ALWAYS_INLINE Floats floats_round(Floats vector) {
    return _mm512_roundscale_ps(vector, _MM_FROUND_TO_NEAREST_INT);
}

ALWAYS_INLINE Floats floats_floor(Floats vector) {
    return _mm512_roundscale_ps(vector, _MM_FROUND_TO_NEG_INF);
}
