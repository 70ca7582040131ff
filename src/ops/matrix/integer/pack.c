/* Puts weights and biases in the order and form that the kernels read. */
#include <string.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "kernels/quad.h"
#include "kernels/vector/hints.h"
#include "ops/matrix/integer/convolution.h"

size_t convolution_packed_size(const Convolution *plan) {
    return round_up(packed_weights_offset(plan, plan->lanes), ARENA_ALIGNMENT);
}

/* Two vectors of padding, a panel's sums, and its weights before Winograd's transform. */
enum { PACKING_SUMS = 128, PACKING_TAPS = PACKING_SUMS + 256 };

size_t convolution_packing_size(const Convolution *plan) {
    return PACKING_TAPS + (plan->winograd ? plan->steps * plan->widest * GROUP_BYTES : 0);
}

/* One panel's weights, or for 16-bit weights one half of each. It is passed by value, so that no
 * store can be thought to change it. */
typedef struct {
    FilterLayout filter;
    const void *weights;
    ptrdiff_t origin, group_stride;
    size_t length; /* of a group */
    bool is_high_half;
    const Panel *panel;
    size_t lanes, width;
} Source;

typedef int16_t Shorts __attribute__((vector_size(16)));
typedef uint16_t Halves __attribute__((vector_size(16)));

static uint32_t pack_group(const Source *source, ptrdiff_t first, size_t count) {
    size_t bits = 32 / source->length;
    uint32_t group = 0;
    for (size_t i = 0; i < count; i++, first += source->group_stride) {
        int32_t weight = filter_weight(&source->filter, source->weights, first);
        if (source->filter.type == TARE_CODES_INT16)
            weight = source->is_high_half ? weight >> 8 : weight & UINT8_MAX;
        group |= ((uint32_t)weight & ((1U << bits) - 1)) << i * bits;
    }
    return group;
}

static inline Shorts load_eight(const Source *source, ptrdiff_t first) {
    Shorts values;
    if (source->filter.type == TARE_CODES_INT16) {
        memcpy(&values, (const int16_t *)source->weights + first, sizeof values);
        return source->is_high_half ? values >> 8 : values & UINT8_MAX;
    }
    int8_t bytes __attribute__((vector_size(8)));
    memcpy(&bytes, (const int8_t *)source->weights + first, sizeof bytes);
    values = __builtin_convertvector(bytes, Shorts);
    if (source->filter.type == TARE_CODES_UINT8) values &= UINT8_MAX;
    return values - (int16_t)source->filter.zero_point;
}

static inline void store_four(const Source *source, uint32_t *to, size_t channel, Quad groups) {
    memcpy(to + lane_of(source->panel, source->lanes, channel), &groups, sizeof groups);
}

/* Where the channels are neighbours: one step, eight channels at a time. Returns how many. */
static size_t pack_across(Source source, WeightGroup group, uint32_t *to) {
    const size_t channels = source.panel->scaling.channels / 8 * 8;
    for (size_t channel = 0; channel < channels; channel += 8) {
        Halves rows[4];
        UNROLLED for (ptrdiff_t i = 0; i < 4; i++) {
            ptrdiff_t first = source.origin + group.first + i * source.group_stride;
            rows[i] = (size_t)i < group.count
                          ? (Halves)load_eight(&source, first + (ptrdiff_t)channel)
                          : (Halves){0};
        }
        Halves a = rows[0], b = rows[1];
        if (source.length == 4) {
            a = (rows[0] & UINT8_MAX) | rows[1] << 8;
            b = (rows[2] & UINT8_MAX) | rows[3] << 8;
        }
        store_four(&source, to, channel,
                   (Quad)(Halves){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]});
        store_four(&source, to, channel + 4,
                   (Quad)(Halves){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]});
    }
    return channels;
}

static bool are_four_in_a_row(const Source *source, const WeightGroup *groups) {
    for (size_t i = 0; i < 4; i++)
        if (groups[i].count != source->length ||
            groups[i].first != groups->first + (ptrdiff_t)(i * source->length))
            return false;
    return source->group_stride == 1;
}

/* Where the steps are neighbours: four of them, four channels at a time. Returns how many. */
static size_t pack_along(Source source, WeightGroup group, uint32_t *to) {
    const size_t channels = source.panel->scaling.channels / 4 * 4;
    ptrdiff_t first = source.origin + group.first;
    for (size_t channel = 0; channel < channels; channel += 4) {
        Quad rows[4];
        UNROLLED for (size_t i = 0; i < 4; i++, first += source.filter.output_stride) {
            if (source.length == 4)
                memcpy(&rows[i], (const int8_t *)source.weights + first, sizeof *rows);
            else
                rows[i] = (Quad)load_eight(&source, first);
        }
        quads_transpose(&rows[0], &rows[1], &rows[2], &rows[3]);
        UNROLLED for (size_t i = 0; i < 4; i++)
            store_four(&source, to + i * source.width, channel, rows[i]);
    }
    return channels;
}

static void pack_panel(const Convolution *plan, const Panel *panel, const void *weights,
                       size_t half, uint32_t *to) {
    const size_t width = panel_width(plan, panel), channels = panel->scaling.channels;
    const ptrdiff_t stride = plan->task.filter.output_stride;
    const Source source = {plan->task.filter,
                           weights,
                           (ptrdiff_t)panel->channel * stride,
                           plan->group_stride,
                           group_length(plan),
                           half,
                           panel,
                           plan->multiplying->lanes,
                           width};
    if (channels < width) memset(to, 0, plan->steps * width * sizeof *to);
    for (const WeightGroup *group = plan->weight_groups, *end = group + plan->steps; group < end;) {
        size_t steps = end - group >= 4 && are_four_in_a_row(&source, group) ? 4 : 1, done = 0;
        if (steps == 4)
            done = pack_along(source, *group, to);
        else if (stride == 1)
            done = pack_across(source, *group, to);
        for (; steps; steps--, group++, to += width)
            for (size_t i = done; i < channels; i++)
                to[lane_of(panel, source.lanes, i)] = pack_group(
                    &source, source.origin + group->first + (ptrdiff_t)i * stride, group->count);
    }
}

/* Staged codes still hold their zero point, so the bias loses the sums of an image of padding. */
static void pack_bias(const Convolution *plan, const Panel *panel, const void *bias,
                      const void *panel_weights, uint8_t *packed, uint8_t *packing) {
    int32_t *padding = (int32_t *)packing, *sums = (int32_t *)(packing + PACKING_SUMS);
    for (size_t i = 0; i < PACKING_SUMS / sizeof *padding; i++)
        padding[i] = plan->patch.padding;
    if (!plan->task.wide)
        panel_kernels(plan, panel)[END_AT_SUMS](&(Product){packing, plan->zeros, plan->zeros, 1,
                                                           plan->steps, panel_weights,
                                                           (const int32_t *)plan->zeros, sums});
    for (size_t i = 0; i < panel_width(plan, panel); i++) {
        int64_t value = bias && i < panel->scaling.channels
                            ? integer_at(plan->task.bias_type, bias, panel->channel + i)
                            : 0;
        size_t own = lane_of(panel, plan->multiplying->lanes, i), lane = panel->lane + own;
        if (plan->task.wide)
            ((int64_t *)packed)[lane] = value;
        else
            ((uint32_t *)packed)[lane] = (uint32_t)(value - sums[own] + plan->offsets[lane]);
    }
}

void convolution_pack(const Convolution *plan, const void *weights, const void *bias,
                      uint8_t *packed, uint8_t *packing) {
    for (const Panel *panel = plan->panels; panel < plan->panels + plan->panel_count; panel++) {
        uint8_t *own = packed + packed_weights_offset(plan, panel->lane);
        uint8_t *plain = plan->winograd ? packing + PACKING_TAPS : own;
        size_t step_bytes = panel_width(plan, panel) * GROUP_BYTES;
        for (size_t half = 0; half < weight_halves(plan); half++)
            pack_panel(plan, panel, weights, half,
                       (uint32_t *)(plain + half * plan->steps * step_bytes));
        pack_bias(plan, panel, bias, plain, packed, packing);
        if (plan->winograd)
            plan->winograd->transform_weights(plain, plan->steps / WINOGRAD_TAPS * step_bytes, own);
    }
}
