/* Reading an image through a Patch: what staging and sliding share. */
#ifndef KERNELS_DOT_PATCH_READING_H
#define KERNELS_DOT_PATCH_READING_H

#include "kernels/dot/stage.h"
#include "kernels/vector/dot.h"

typedef enum { COPY, WIDEN_INT8, WIDEN_UINT8, PAIRS_OF_BYTES, PAIRS_OF_SHORTS, QUADS } Method;

ALWAYS_INLINE const uint8_t *image_row(const Patch *patch, int64_t row, const uint8_t *otherwise) {
    return (uint64_t)row < (uint64_t)patch->height
               ? patch->image + (size_t)row * patch->image_row_bytes
               : otherwise;
}

/* Makes groups of one pixel of each row. */
ALWAYS_INLINE void interleave(const Patch *patch, Method method, const uint8_t *const rows[4],
                              int vectors, Ints *to) {
#ifdef VECTOR_DOT
    if (method == QUADS) {
        Ints groups[2];
        interleave_quads(rows, groups);
        to[0] = (Ints)((Octets)groups[0] ^ (UNSIGNED_BYTES ? 128 : 0));
        if (vectors == 2) to[1] = (Ints)((Octets)groups[1] ^ (UNSIGNED_BYTES ? 128 : 0));
        return;
    }
#endif
    UNROLLED for (size_t at = 0; at < (size_t)vectors * LANES; at += LANES) {
        if (method == PAIRS_OF_BYTES) {
            *to++ = interleave_pairs(rows[0] + at, rows[1] + at, patch->flip);
            continue;
        }
        Words upper = (Words)ints_load_codes(rows[0], at, TARE_CODES_INT16);
        Words lower = (Words)ints_load_codes(rows[1], at, TARE_CODES_INT16);
        *to++ = (Ints)((upper & UINT16_MAX) | lower << 16);
    }
}

#endif
