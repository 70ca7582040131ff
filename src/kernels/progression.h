/* The search behind the proofs that a shortcut rounds as the runtimes do. */
#ifndef KERNELS_PROGRESSION_H
#define KERNELS_PROGRESSION_H

#include <stdbool.h>
#include <stdint.h>

/* Whether start + k * step, modulo 2^32, is under `limit` for any k from 0 to 255. */
static inline bool progression_dips_under(uint32_t start, uint32_t step, uint32_t limit) {
    typedef uint32_t Terms __attribute__((vector_size(16)));
    typedef int32_t Signed __attribute__((vector_size(16)));
    const uint32_t sign = 1U << 31; /* since every CPU compares signed lanes */
    Terms early = (start ^ sign) + (Terms){0, 1, 2, 3} * step, late = early + 128 * step;
    Signed bound = (Signed)((Terms){0} + (limit ^ sign)), dips = {0};
#pragma GCC unroll 4
    for (int k = 0; k < 128; k += 4, early += 4 * step, late += 4 * step)
        dips |= ((Signed)early < bound) | ((Signed)late < bound);
    return dips[0] | dips[1] | dips[2] | dips[3];
}

#endif
