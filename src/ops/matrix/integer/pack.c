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

static uint32_t pack_group(const Convolution *plan, const void *weights, ptrdiff_t first,
                           size_t count, size_t half) {
    size_t bits = plan->form == FORM_BYTES ? 8 : 16;
    uint32_t group = 0;
    for (size_t i = 0; i < count; i++, first += plan->group_stride) {
        int32_t weight = filter_weight(&plan->task.filter, weights, first);
        if (weight_halves(plan) == 2) weight = half ? weight >> 8 : weight & UINT8_MAX;
        group |= ((uint32_t)weight & ((1U << bits) - 1)) << i * bits;
    }
    return group;
}

/* The usual case: the next four steps are neighbouring bytes, which stay as they are. */
static bool starts_plain_run(const Convolution *plan, size_t step) {
    const FilterLayout *filter = &plan->task.filter;
    if (filter->type != TARE_CODES_INT8 || filter->zero_point || plan->group_stride != 1 ||
        step + 4 > plan->steps)
        return false;
    const WeightGroup *groups = plan->weight_groups + step;
    for (size_t i = 0, length = group_length(plan); i < 4; i++)
        if (groups[i].count != length || groups[i].first != groups->first + (ptrdiff_t)(i * length))
            return false;
    return true;
}

static Quad load_plain_run(DotForm form, const int8_t *from) {
    typedef int8_t Eight __attribute__((vector_size(8)));
    typedef int16_t Shorts __attribute__((vector_size(16)));
    Quad groups;
    if (form == FORM_BYTES) {
        memcpy(&groups, from, sizeof groups);
        return groups;
    }
    Eight bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (Quad) __builtin_convertvector(bytes, Shorts);
}

/* Four steps of the panel's first `channels`, which are a multiple of four. */
static void pack_plain_run(const Convolution *plan, const Panel *panel, const int8_t *from,
                           size_t channels, uint32_t *to) {
    const ptrdiff_t stride = plan->task.filter.output_stride;
    const size_t width = panel_width(plan, panel), lanes = plan->multiplying->lanes;
    const DotForm form = plan->form;
    for (size_t channel = 0; channel < channels; channel += 4) {
        Quad rows[4];
        UNROLLED for (size_t i = 0; i < 4; i++) rows[i] =
            load_plain_run(form, from + (ptrdiff_t)(channel + i) * stride);
        quads_transpose(&rows[0], &rows[1], &rows[2], &rows[3]);
        uint32_t *first = to + lane_of(panel, lanes, channel);
        UNROLLED for (size_t i = 0; i < 4; i++) memcpy(first + i * width, &rows[i], sizeof *rows);
    }
}

static void pack_panel(const Convolution *plan, const Panel *panel, const void *weights,
                       size_t half, uint32_t *to) {
    const size_t width = panel_width(plan, panel), channels = panel->scaling.channels;
    const ptrdiff_t stride = plan->task.filter.output_stride;
    const ptrdiff_t origin = (ptrdiff_t)panel->channel * stride;
    if (channels < width) memset(to, 0, plan->steps * width * sizeof *to);
    for (size_t step = 0; step < plan->steps;) {
        size_t end = step + 1, done = 0;
        if (starts_plain_run(plan, step)) {
            end = step + 4;
            done = channels / 4 * 4;
            pack_plain_run(plan, panel,
                           (const int8_t *)weights + origin + plan->weight_groups[step].first, done,
                           to);
        }
        for (; step < end; step++, to += width) {
            WeightGroup group = plan->weight_groups[step];
            for (size_t i = done; i < channels; i++)
                to[lane_of(panel, plan->multiplying->lanes, i)] = pack_group(
                    plan, weights, origin + group.first + (ptrdiff_t)i * stride, group.count, half);
        }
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
