/* Four floats, a vector that every CPU has. A pointer to one may point anywhere among floats. */
#ifndef KERNELS_QUAD_H
#define KERNELS_QUAD_H

enum { QUAD = 4 };
typedef float Quad __attribute__((vector_size(QUAD * sizeof(float)), aligned(4), may_alias));

static inline Quad quads_mix_low(Quad a, Quad b) {
    return (Quad){a[0], b[0], a[1], b[1]};
}

static inline Quad quads_mix_high(Quad a, Quad b) {
    return (Quad){a[2], b[2], a[3], b[3]};
}

static inline void quads_transpose(Quad *a, Quad *b, Quad *c, Quad *d) {
    Quad ac_low = quads_mix_low(*a, *c), bd_low = quads_mix_low(*b, *d);
    Quad ac_high = quads_mix_high(*a, *c), bd_high = quads_mix_high(*b, *d);
    *a = quads_mix_low(ac_low, bd_low);
    *b = quads_mix_high(ac_low, bd_low);
    *c = quads_mix_low(ac_high, bd_high);
    *d = quads_mix_high(ac_high, bd_high);
}

#endif
