/* Ways to slide a float filter over an image. Every float layer and its gradient is one of them. */
#ifndef OPS_MATRIX_FILTER_H
#define OPS_MATRIX_FILTER_H

#include "kernels/panels.h"
#include "kernels/winograd.h"
#include "ops/activation.h"
#include "ops/step.h"
#include "ops/window.h"

/* Steps count floats. The input is dense, and neither image is empty. */
typedef struct {
    Window window; /* padding before may be negative, and padding after is ignored */
    size_t groups;
    size_t input_channels, output_channels;  /* over all groups */
    size_t image_step, row_step, pixel_step; /* in the output */
    RealBounds bounds;
} Filter;

/* Each output reads the input at its own place, and no other. */
static inline bool axis_is_pointwise(const WindowAxis *axis) {
    return axis->taps == 1 && axis->before == 0 && axis->input == axis->output &&
           (axis->stride == 1 || axis->input == 1);
}

/* The steps say where each weight lies, so that any layout, turned or flipped, needs no copy. */
typedef struct {
    const float *values;
    ptrdiff_t group_step, output_step, input_step, row_step, column_step;
    const float *bias; /* or NULL */
} FilterWeights;

typedef struct {
    size_t first, end;
} PartRange;

/* Where parts come in runs of `count`, those of a range that fall in one run, counted from it. */
static inline PartRange parts_within(PartRange range, size_t run, size_t count) {
    size_t start = run * count;
    return (PartRange){MAX(range.first, start) - start, MIN(range.end - start, count)};
}

typedef struct {
    const float *packed, *input;
    float *output;
    void *scratch;
    PartRange parts;      /* not empty */
    const Call *followed; /* told of finished outputs, which must be dense; or NULL */
} FilterCall;

typedef struct {
    const void *state;
    size_t packed_count;
    size_t parts, scratch_size;
    void (*pack)(const void *state, const FilterWeights *weights, float *packed);
    void (*run)(const void *state, const FilterCall *call);
} Method;

/* The fastest of the three below. */
bool method_choose(const Preparation *preparation, const Filter *filter, Method *method) MUST_CHECK;

/* The transpose of a filter. Its window's `input` lengths are those of the image that it writes. */
bool method_transposed(const Preparation *preparation, const Filter *filter,
                       Method *method) MUST_CHECK;

/* For any filter. Its cost is for one pixel of one group, as panel_row_cost counts. */
double direct_cost(const PanelKernels *kernels, const Filter *filter);
bool method_direct(const Preparation *preparation, const Filter *filter, Method *method) MUST_CHECK;

/* For one input channel in each group. */
bool method_depthwise(const Preparation *preparation, const Filter *filter,
                      Method *method) MUST_CHECK;

/* The fastest form of Winograd's method, or NULL if the direct one is faster. */
const WinogradForm *winograd_form(const Backend *backend, const Filter *filter);
bool method_winograd(const Preparation *preparation, const Filter *filter, const WinogradForm *form,
                     Method *method) MUST_CHECK;

/* One tap's weights for a group: a row for each input channel, and a column for each output. */
MatrixView filter_tap(const FilterWeights *weights, size_t group, ptrdiff_t row, ptrdiff_t column);

/* Tells the call's followers of some channels of consecutive pixels, counted over all images. */
void filter_finished(const Filter *filter, const FilterCall *call, size_t first_pixel,
                     size_t pixels, size_t first_channel, size_t channels);

/* Copies `count` biases, or zeros for NULL, and fills them out to `padded` with zeros. */
void pack_bias(const float *bias, size_t count, size_t padded, float *packed);

#endif
