/* The float primitives of kernels/vector/vector.h for any CPU. */

ALWAYS_INLINE Floats floats_multiply_add(Floats a, Floats b, Floats c) {
    return a * b + c;
}

ALWAYS_INLINE Floats floats_min(Floats a, Floats b) {
    return floats_select(a < b, a, b);
}

ALWAYS_INLINE Floats floats_max(Floats a, Floats b) {
    return floats_select(a > b, a, b);
}

ALWAYS_INLINE void floats_store_part(float *to, Floats vector, size_t count) {
    for (size_t lane = 0; lane < LANES; lane++)
        if (lane < count) to[lane] = vector[lane];
}
