/* The float primitives of kernels/vector/vector.h for NEON. */
#include <arm_neon.h>

ALWAYS_INLINE Floats floats_multiply_add(Floats a, Floats b, Floats c) {
    return vfmaq_f32(c, a, b);
}

ALWAYS_INLINE Floats floats_min(Floats a, Floats b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

ALWAYS_INLINE Floats floats_max(Floats a, Floats b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

ALWAYS_INLINE void floats_store_part(float *to, Floats vector, size_t count) {
    for (size_t lane = 0; lane < LANES; lane++)
        if (lane < count) to[lane] = vector[lane];
}

ALWAYS_INLINE Floats floats_sqrt(Floats vector) {
    return vsqrtq_f32(vector);
}

ALWAYS_INLINE Floats floats_round(Floats vector) {
    return vrndnq_f32(vector);
}

ALWAYS_INLINE Floats floats_floor(Floats vector) {
    return vrndmq_f32(vector);
}
