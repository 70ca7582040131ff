/* Stores may run past a piece's end, since the pieces are written in order. */
#include "kernels/dot/stage.h"

#include "kernels/dot/patch_reading.h"

ALWAYS_INLINE uint8_t *pad(const Patch *patch, uint8_t *to, size_t columns) {
    uint8_t *end = to + columns * patch->staged_column_bytes;
    for (; to < end; to += VECTOR_BYTES)
        ints_store(to, ints_splat(patch->padding));
    return end;
}

ALWAYS_INLINE uint8_t *convert(const Patch *patch, Method method, const uint8_t *from, uint8_t *to,
                               size_t columns) {
    uint8_t *end = to + columns * patch->staged_column_bytes;
#pragma GCC unroll 2
    for (; to < end; to += VECTOR_BYTES, from += method == COPY ? VECTOR_BYTES : VECTOR_BYTES / 2) {
        if (method == COPY) octets_store(to, octets_load(from) ^ patch->flip);
        if (method == WIDEN_INT8) ints_store(to, (Ints)shorts_load_int8(from));
        if (method == WIDEN_UINT8) ints_store(to, (Ints)shorts_load_uint8(from));
    }
    return end;
}

ALWAYS_INLINE uint8_t *stage_pixels(const Patch *patch, Method method, int64_t row, uint8_t *to) {
    const uint8_t *from = image_row(patch, row, NULL);
    if (!from) return pad(patch, to, patch->columns);
    if (patch->image_column_bytes == patch->pixel_bytes)
        return convert(patch, method, from, to, patch->columns);
    for (size_t column = 0; column < patch->columns; column++)
        to = convert(patch, method, from + column * patch->image_column_bytes, to, 1);
    return to;
}

ALWAYS_INLINE uint8_t *stage_groups(const Patch *patch, Method method, int vectors, int64_t row,
                                    uint8_t *to) {
    const uint8_t *rows[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        rows[i] = image_row(patch, row + i * patch->dilation, patch->padding_row);
    size_t step = patch->image_column_bytes, end = patch->columns * step;
    for (size_t at = 0; at < end; at += step, to += patch->staged_column_bytes) {
        const uint8_t *pixels[4] = {rows[0] + at, rows[1] + at, rows[2] + at, rows[3] + at};
        interleave(patch, method, pixels, vectors, (Ints *)to);
    }
    return to;
}

/* `vectors` is 0 for a dense layer. */
ALWAYS_INLINE void stage(const Patch *given, Method method, int vectors) {
    const Patch patch = *given;
    uint8_t *staged = patch.staged;
    int64_t row = patch.top;
    for (size_t left = patch.rows; left; left--) {
        uint8_t *to = pad(&patch, staged, patch.before);
        to = vectors ? stage_groups(&patch, method, vectors, row, to)
                     : stage_pixels(&patch, method, row, to);
        pad(&patch, to, patch.after);
        staged += patch.staged_row_bytes;
        row += patch.row_pitch;
    }
}

#define DEFINE_STAGE(name, method, vectors)                                                        \
    static void name(const Patch *patch) {                                                         \
        stage(patch, method, vectors);                                                             \
    }

DEFINE_STAGE(stage_copy, COPY, 0)
DEFINE_STAGE(stage_int8, WIDEN_INT8, 0)
DEFINE_STAGE(stage_uint8, WIDEN_UINT8, 0)
DEFINE_STAGE(stage_byte_pairs_1, PAIRS_OF_BYTES, 1)
DEFINE_STAGE(stage_byte_pairs_2, PAIRS_OF_BYTES, 2)
DEFINE_STAGE(stage_short_pairs_1, PAIRS_OF_SHORTS, 1)
DEFINE_STAGE(stage_short_pairs_2, PAIRS_OF_SHORTS, 2)
#ifdef VECTOR_DOT
DEFINE_STAGE(stage_quads_1, QUADS, 1)
DEFINE_STAGE(stage_quads_2, QUADS, 2)
#endif

const StageKernels KERNEL_TABLE(stage_kernels) = {
    .copy = stage_copy,
    .widen_int8 = stage_int8,
    .widen_uint8 = stage_uint8,
    .pairs_of_bytes = {stage_byte_pairs_1, stage_byte_pairs_2},
    .pairs_of_shorts = {stage_short_pairs_1, stage_short_pairs_2},
#ifdef VECTOR_DOT
    .quads = {stage_quads_1, stage_quads_2},
#endif
};
