/* The integer convolution that every layer and matrix product is cast as.
 *
 * It runs a block of output pixels at a time: stage the patch of input that the block reads, then
 * for each panel of output channels multiply and finish. docs/integer-kernels.md has the reasons.
 */
#ifndef OPS_MATRIX_INTEGER_CONVOLUTION_H
#define OPS_MATRIX_INTEGER_CONVOLUTION_H

#include "kernels/dot/finish.h"
#include "kernels/dot/multiply.h"
#include "kernels/dot/slide.h"
#include "kernels/dot/winograd_shorts.h"
#include "ops/step.h"
#include "ops/window.h"

/* Where a filter's elements are; strides count elements. */
typedef struct {
    TareCodes type;
    int32_t zero_point;
    ptrdiff_t origin, output_stride, row_stride, column_stride, channel_stride;
    bool avoids_lowest; /* no weight is -128 */
} FilterLayout;

/* Where the outputs go, in bytes. */
typedef struct {
    size_t origin, batch_stride, row_stride, pixel_stride;
} OutputLayout;

typedef struct {
    Window window; /* `after` is not read, and `before` may be negative */
    size_t input_channels, output_channels, groups;
    int32_t input_zero_point;
    FilterLayout filter;
    TareType bias_type;
    bool is_constant;           /* the weights and the bias both are */
    const void *weights, *bias; /* where they are known and the same for every run; else NULL */
    bool has_bias;
    bool wide;                         /* the sums have 64 bits */
    const TareMultiplier *multipliers; /* by output channel */
    OutputCodes codes;                 /* the input has their type too */
    OutputLayout output;
} ConvolutionTask;

/* Output o's tap t is at staged index o * step + t * tap_step, and staged indices are `pitch`
 * apart in the image. A depthwise layer's tap down the rows is a whole group. */
typedef struct {
    size_t taps, pitch, step, tap_step;
} StagedAxis;

/* One step's weights for one output channel: `count` of them, from this element on. */
typedef struct {
    ptrdiff_t first;
    size_t count;
} WeightGroup;

typedef struct {
    size_t channel;
    size_t lane;          /* its place in the arrays by lane */
    size_t staged_offset; /* of its group's input channels */
    Scaling scaling;
    bool is_shuffled; /* see FinishKernels */
    ProductFunction *multiply;
    ProductFunction *finish; /* NULL if `multiply` goes on to bytes, or if sums are wide */
    StageFunction *stage;    /* if depthwise */
    SlideFunction *slide;    /* or NULL; else it stands for `stage` and `multiply` */
} Panel;

typedef enum { SPLIT_ROWS, SPLIT_COLUMNS, SPLIT_PANELS } Split;

/* Offsets in a thread's scratch memory, which starts with the staged patch. */
typedef struct {
    size_t sources, targets, sums, totals, input_planes, output_planes, size;
} Workspace;

typedef struct {
    ConvolutionTask task; /* less the taps that only ever read padding */
    const MultiplyKernels *multiplying;
    const FinishKernels *finishing;
    const WinogradMethod *winograd; /* NULL unless it is used */
    const SlideKernels *sliding;    /* likewise */
    bool depthwise;
    DotForm form;

    StagedAxis rows, columns;
    size_t block_rows, block_columns;
    StageFunction *stage; /* unless depthwise */
    Patch patch;          /* what all blocks have in common */

    size_t steps;
    uint32_t *taps;
    WeightGroup *weight_groups;
    ptrdiff_t group_stride; /* between a group's weights */
    const uint32_t *zeros;  /* one for each step and each lane */

    Panel *panels;
    size_t panel_count, lanes, widest; /* the last in lanes */
    int32_t *offsets;                  /* by lane: what its scale needs added to the bias */
    size_t lane_bytes;                 /* of packed weights */

    Split split;
    size_t parts, rows_in_part, most_threads;
    Workspace workspace;
} Convolution;

enum {
    STRIP_VECTORS = 192, /* sums that are finished together, while they are in the first cache */
    COLUMNS_IN_PART = 2, /* for SPLIT_COLUMNS */
    WIDE_STEPS = 127,    /* so many products of a short and a byte fit 32 bits, in pairs */
};

/* The output must not be empty. */
bool convolution_plan(const Preparation *preparation, const ConvolutionTask *task,
                      Convolution *plan) MUST_CHECK;

/* The last step of that: chooses how each panel's sums become codes, and so its kernels. */
bool convolution_plan_scales(Arena *arena, Convolution *plan) MUST_CHECK;

/* How many pixels of a row would better be one with all their channels; 1 for none. */
size_t convolution_pixels_to_join(const Convolution *plan);

/* The task that does so, with its constants in the arena. */
bool convolution_join_pixels(Arena *arena, const ConvolutionTask *task, size_t pixels,
                             ConvolutionTask *joined) MUST_CHECK;

/* Packed weights are a 64-bit slot for each lane's bias, then each panel's [step][lane] groups. */
size_t convolution_packed_size(const Convolution *plan);

/* What convolution_pack needs beside its result. */
size_t convolution_packing_size(const Convolution *plan);

/* `bias` may be NULL. Both pieces of memory are aligned, and may hold anything. */
void convolution_pack(const Convolution *plan, const void *weights, const void *bias,
                      uint8_t *packed, uint8_t *packing);

typedef struct {
    const uint8_t *input, *packed;
    uint8_t *output, *scratch;
    size_t first_part, end_part;
    const uint8_t *twin;  /* packed weights that equal these, but for the bias; or NULL */
    const Call *followed; /* told of finished outputs, which must be dense; or NULL */
} ConvolutionCall;

void convolution_run(const Convolution *plan, const ConvolutionCall *call);

static inline size_t code_bytes(TareCodes type) {
    return type == TARE_CODES_INT16 ? 2 : 1;
}

static inline int32_t filter_weight(const FilterLayout *filter, const void *weights,
                                    ptrdiff_t index) {
    if (filter->type == TARE_CODES_INT16) return ((const int16_t *)weights)[index];
    if (filter->type == TARE_CODES_INT8)
        return ((const int8_t *)weights)[index] - filter->zero_point;
    return ((const uint8_t *)weights)[index] - filter->zero_point;
}

static inline size_t group_length(const Convolution *plan) {
    return plan->form == FORM_BYTES ? 4 : 2;
}

/* Blocks are cut into squares of outputs this long. */
static inline size_t tile_side(const Convolution *plan) {
    return plan->winograd ? plan->winograd->side : 1;
}

static inline size_t lane_of(const Panel *panel, size_t lanes, size_t channel) {
    return panel->is_shuffled ? channel / 4 % 4 * lanes + channel / 16 * 4 + channel % 4 : channel;
}

/* By Ending. */
static inline ProductFunction *const *panel_kernels(const Convolution *plan, const Panel *panel) {
    int size = __builtin_ctzl(panel->scaling.vectors);
    return plan->depthwise ? plan->multiplying->depthwise[plan->form][size]
                           : plan->multiplying->dense[plan->form][size];
}

static inline size_t panel_width(const Convolution *plan, const Panel *panel) {
    return panel->scaling.vectors * plan->multiplying->lanes;
}

static inline size_t staged_length(const StagedAxis *axis, size_t outputs) {
    return (outputs - 1) * axis->step + (axis->taps - 1) * axis->tap_step + 1;
}

/* 16-bit weights are packed twice, low bytes then high, so that 32-bit sums can take them. */
static inline size_t weight_halves(const Convolution *plan) {
    return code_bytes(plan->task.filter.type);
}

static inline size_t packed_weights_offset(const Convolution *plan, size_t lane) {
    return plan->lanes * sizeof(int64_t) + lane * plan->lane_bytes;
}

/* From one Winograd plane to the next: an odd number of cache lines, so that planes do not evict
 * each other, with one to spare. */
static inline size_t plane_stride(size_t bytes) {
    return ((bytes / ARENA_ALIGNMENT + 2) | 1) * ARENA_ALIGNMENT;
}

#endif
