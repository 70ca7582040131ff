/* The geometry of a window that slides over an image: convolutions and pools share it. */
#ifndef OPS_WINDOW_H
#define OPS_WINDOW_H

#include "graph/graph.h"

/* Tap t of output o reads input o * stride + t * dilation - before, or padding if there is none.
 * The padded length, before + input + after, fits int32_t and covers every tap. */
typedef struct {
    int32_t input, output;          /* lengths; either may be 0 */
    int32_t taps, stride, dilation; /* at least 1 */
    int32_t before, after;          /* padding */
} WindowAxis;

typedef struct {
    int32_t batches;
    WindowAxis rows, columns;
} Window;

/* From `first` up to `end`, which is never less. */
typedef struct {
    int32_t first, end;
} Span;

/* Checks an axis's input, taps, stride and dilation, and fills in its output and padding. */
bool window_axis_resolve(WindowAxis *axis, Padding padding) MUST_CHECK;

/* The window of a convolution or a pool over a [batch, height, width, channels] shape. */
bool window_of_filter(const Options *options, const Shape *image, int32_t filter_height,
                      int32_t filter_width, Window *window) MUST_CHECK;
bool window_of_pool(const Options *options, const Shape *image, Window *window) MUST_CHECK;

Shape window_output_shape(const Window *window, int32_t channels);

/* The taps of one output that fall inside the input. */
Span window_taps_inside(const WindowAxis *axis, int32_t output);

/* The outputs that read no padding. */
Span window_outputs_inside(const WindowAxis *axis);

/* Where a tap reads; outside the input for padding. */
static inline int32_t window_source(const WindowAxis *axis, int32_t output, int32_t tap) {
    return output * axis->stride + tap * axis->dilation - axis->before;
}

#endif
