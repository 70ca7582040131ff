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

ALWAYS_INLINE Floats floats_sqrt(Floats vector) {
    for (int lane = 0; lane < LANES; lane++)
        vector[lane] = __builtin_sqrtf(vector[lane]);
    return vector;
}

ALWAYS_INLINE Floats floats_round(Floats vector) {
    Floats size = floats_abs(vector); /* from 2^23 on, a float has no fraction */
    return floats_select(size < 0x1p23F, floats_with_sign(size + 0x1p23F - 0x1p23F, vector),
                         vector);
}

ALWAYS_INLINE Floats floats_floor(Floats vector) {
    Floats nearest = floats_round(vector);
    return floats_select(nearest > vector, nearest - 1, nearest);
}
