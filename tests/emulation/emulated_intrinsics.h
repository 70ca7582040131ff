/* AVX-512 and VNNI intrinsics for a CPU without them: SIMDe's, and the few that it lacks. */
#ifndef EMULATED_INTRINSICS_H
#define EMULATED_INTRINSICS_H

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#undef _mm512_mask_storeu_ps
#define _mm512_mask_storeu_ps emulated_mask_storeu_ps
static inline void emulated_mask_storeu_ps(void *to, uint16_t mask, simde__m512 vector) {
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1) ((float *)to)[lane] = vector[lane];
}

#endif
