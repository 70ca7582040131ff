/* A tile is several outputs of one row, for one vector of channels. Each input is loaded once and
 * added into every output that sees it, and padding is skipped rather than stored. */
#include "kernels/depthwise_float.h"

#include "base/numbers.h"
#include "kernels/vector/hints.h"
#include "kernels/vector/vector.h"

enum { TILE = 8, MAX_TAPS = 7 };

/* Offsets are from the start of a row: in bytes for the input, and in floats for the output. */
typedef struct {
    ptrdiff_t source, source_step;
    size_t source_limit;
    size_t pieces, piece_step; /* a row of the filter is taken in pieces of the kernel's taps */
    size_t target, target_step;
    size_t count;
} Tile;

ALWAYS_INLINE void add_piece(Floats sums[TILE], const float *line, ptrdiff_t source,
                             const Tile *tile, const float *weights, size_t taps, size_t stride,
                             bool inside) {
    Floats filter[MAX_TAPS];
    FORGET(source);
    FORGET(line);
    UNROLLED for (size_t tap = 0; tap < taps; tap++) {
        filter[tap] = floats_load(weights + tap * LANES);
    }
    UNROLLED for (size_t at = 0; at < (TILE - 1) * stride + taps; at++) {
        if (inside || __builtin_expect((size_t)source < tile->source_limit, 1)) {
            Floats value = floats_load((const float *)((const char *)line + source));
            HOLD(value);
            UNROLLED for (size_t tap = 0; tap < taps; tap++) {
                size_t output = (at - tap) / stride;
                if (at >= tap && (at - tap) % stride == 0 && output < TILE)
                    sums[output] = floats_multiply_add(value, filter[tap], sums[output]);
            }
        }
        source += tile->source_step;
        FORGET(source);
    }
}

ALWAYS_INLINE void store_tile(const Floats sums[TILE], const DepthwiseShape *shape, float *to,
                              size_t step, size_t count, size_t lanes) {
    Floats low = floats_splat(shape->low), high = floats_splat(shape->high);
    UNROLLED for (size_t i = 0; i < TILE; i++) {
        if (i >= count) continue;
        Floats value = floats_clamp(sums[i], low, high);
        if (__builtin_expect(lanes >= LANES, 1))
            floats_store(to, value);
        else
            floats_store_part(to, value, lanes);
        to += step;
        FORGET(to);
    }
}

ALWAYS_INLINE void filter_tile(const DepthwiseShape *shape, const DepthwiseRow *row,
                               const Tile *tile, size_t taps, size_t stride, bool inside) {
    for (size_t channel = 0; channel < shape->channels; channel += LANES) {
        Floats sums[TILE];
        UNROLLED for (size_t i = 0; i < TILE; i++) sums[i] = floats_load(row->bias + channel);
        const float *weights = row->weights + channel / LANES * shape->weights_step;
        for (size_t line = 0; line < row->lines; line++) {
            const float *input = row->input + line * shape->line_step + channel;
            for (size_t piece = 0; piece < (taps > 2 ? 1 : tile->pieces); piece++) {
                add_piece(sums, input, tile->source + (ptrdiff_t)(piece * tile->piece_step), tile,
                          weights, taps, stride, inside);
                weights += taps * LANES;
            }
        }
        store_tile(sums, shape, row->output + tile->target + channel, tile->target_step,
                   inside ? TILE : tile->count, shape->channels - channel);
    }
}

/* With dilation, outputs that far apart share their inputs, so they make a tile. A kernel of one
 * tap shares nothing, and so takes any stride and dilation. */
ALWAYS_INLINE void filter_row(const DepthwiseShape *shape, const DepthwiseRow *row, size_t taps,
                              size_t stride) {
    size_t pixel_size = shape->channels * sizeof(float), spacing = taps > 1 ? shape->dilation : 1;
    size_t reach = (shape->taps - 1) * shape->dilation + 1;
    Tile tile = {
        .source_step = (ptrdiff_t)((taps > 1 ? shape->dilation : shape->stride) * pixel_size),
        .pieces = shape->taps / taps,
        .piece_step = taps * shape->dilation * pixel_size,
        .target_step = spacing * shape->pixel_step,
    };
    for (size_t phase = 0; phase < MIN(spacing, shape->output_width); phase++) {
        size_t left = shape->output_width - phase;
        if (spacing > 1) left = divide_up(left, spacing);
        for (size_t output = phase; left; left -= tile.count, output += tile.count * spacing) {
            tile.count = left > TILE && left < TILE + TILE / 2 ? left - TILE / 2 : MIN(left, TILE);
            ptrdiff_t first = (ptrdiff_t)(output * shape->stride) - shape->before;
            ptrdiff_t end = first + (ptrdiff_t)((tile.count - 1) * spacing * shape->stride + reach);
            tile.source = first * (ptrdiff_t)pixel_size;
            tile.source_limit = (size_t)CLAMP(end, 0, (ptrdiff_t)shape->input_width) * pixel_size;
            tile.target = output * shape->pixel_step;
            if (taps == 3 && tile.count == TILE && first >= 0 && (size_t)end <= shape->input_width)
                filter_tile(shape, row, &tile, taps, stride, true);
            else
                filter_tile(shape, row, &tile, taps, stride, false);
        }
    }
}

#define FOR_EACH_FORM(X) X(7, 1) X(7, 2) X(5, 1) X(5, 2) X(3, 1) X(3, 2) X(2, 1) X(1, 1)
#define ROW_FUNCTION(taps, stride)                                                                 \
    static void filter_##taps##_by_##stride(const DepthwiseShape *shape,                           \
                                            const DepthwiseRow *row) {                             \
        DepthwiseShape own_shape = *shape; /* copies, which no store can alias */                  \
        DepthwiseRow own_row = *row;                                                               \
        filter_row(&own_shape, &own_row, taps, stride);                                            \
    }
FOR_EACH_FORM(ROW_FUNCTION)

static DepthwiseFunction *choose(const DepthwiseShape *shape) {
#define FORM(taps, stride) {taps, stride, filter_##taps##_by_##stride},
    static const struct {
        size_t taps, stride;
        DepthwiseFunction *function;
    } forms[] = {FOR_EACH_FORM(FORM)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        size_t taps = forms[i].taps;
        bool covers = taps > 2 ? shape->taps == taps : shape->taps % taps == 0;
        if (covers && shape->stride == forms[i].stride) return forms[i].function;
    }
    return filter_1_by_1;
}

const FloatDepthwiseKernels KERNEL_TABLE(float_depthwise_kernels) = {LANES, choose};
