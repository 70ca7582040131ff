/* Puts weights and biases in the order and form that the kernels read. */
#include <string.h>

#include "base/numbers.h"
#include "graph/values.h"
#include "ops/matrix/integer/convolution.h"

size_t convolution_packed_size(const Convolution *plan) {
    return round_up(packed_weights_offset(plan, plan->lanes), ARENA_ALIGNMENT);
}

/* Two vectors of padding, a panel's sums, and its weights before Winograd's transform. */
enum { PACKING_SUMS = 128, PACKING_TAPS = PACKING_SUMS + 256 };

size_t convolution_packing_size(const Convolution *plan) {
    return PACKING_TAPS + (plan->winograd ? plan->steps * plan->widest * GROUP_BYTES : 0);
}

/* The usual case, in which a group is neighbouring bytes as they are. */
static void copy_groups(DotForm form, const int8_t *from, ptrdiff_t stride, size_t count,
                        uint32_t *to) {
    if (form == FORM_BYTES) {
        for (size_t i = 0; i < count; i++)
            memcpy(&to[i], from + (ptrdiff_t)i * stride, sizeof *to);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const int8_t *pair = from + (ptrdiff_t)i * stride;
        to[i] = (uint16_t)pair[0] | (uint32_t)pair[1] << 16;
    }
}

static void pack_step(const Convolution *plan, const Panel *panel, const void *weights,
                      WeightGroup group, size_t half, uint32_t *to) {
    const FilterLayout *filter = &plan->task.filter;
    size_t bits = plan->form == FORM_BYTES ? 8 : 16;
    ptrdiff_t first = group.first + (ptrdiff_t)panel->channel * filter->output_stride;
    if (filter->type == TARE_CODES_INT8 && !filter->zero_point && plan->group_stride == 1 &&
        group.count * bits == 32) {
        copy_groups(plan->form, (const int8_t *)weights + first, filter->output_stride,
                    panel->channels, to);
        return;
    }
    for (size_t lane = 0; lane < panel->channels; lane++, first += filter->output_stride) {
        to[lane] = 0;
        for (size_t i = 0; i < group.count; i++) {
            int32_t weight =
                filter_weight(filter, weights, first + (ptrdiff_t)i * plan->group_stride);
            if (weight_halves(plan) == 2) weight = half ? weight >> 8 : weight & UINT8_MAX;
            to[lane] |= ((uint32_t)weight & ((1U << bits) - 1)) << i * bits;
        }
    }
}

static void pack_panel(const Convolution *plan, const Panel *panel, const void *weights,
                       uint32_t *to) {
    size_t width = panel->vectors * plan->multiplying->lanes;
    for (size_t half = 0; half < weight_halves(plan); half++) {
        for (size_t step = 0; step < plan->steps; step++, to += width) {
            pack_step(plan, panel, weights, plan->weight_groups[step], half, to);
            if (panel->channels < width)
                memset(to + panel->channels, 0, (width - panel->channels) * sizeof *to);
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
        panel->multiply(&(Product){packing, plan->zeros, plan->zeros, 1, plan->steps, panel_weights,
                                   (const int32_t *)plan->zeros, sums});
    for (size_t i = 0; i < panel->vectors * plan->multiplying->lanes; i++) {
        int64_t value = bias && i < panel->channels
                            ? integer_at(plan->task.bias_type, bias, panel->channel + i)
                            : 0;
        if (plan->task.wide)
            ((int64_t *)packed)[panel->lane + i] = value;
        else
            ((uint32_t *)packed)[panel->lane + i] =
                (uint32_t)(value - sums[i] + plan->offsets[panel->lane + i]);
    }
}

void convolution_pack(const Convolution *plan, const void *weights, const void *bias,
                      uint8_t *packed, uint8_t *packing) {
    for (const Panel *panel = plan->panels; panel < plan->panels + plan->panel_count; panel++) {
        uint8_t *own = packed + packed_weights_offset(plan, panel->lane);
        uint8_t *plain = plan->winograd ? packing + PACKING_TAPS : own;
        pack_panel(plan, panel, weights, (uint32_t *)plain);
        pack_bias(plan, panel, bias, plain, packed, packing);
        size_t step_bytes = panel->vectors * plan->multiplying->lanes * GROUP_BYTES;
        if (plan->winograd)
            plan->winograd->transform_weights(plain, plan->steps / WINOGRAD_TAPS * step_bytes, own);
    }
}
