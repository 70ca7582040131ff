#include "ops/matrix/filter.h"

bool method_choose(const Preparation *preparation, const Filter *filter, Method *method) {
    if (filter->groups > 1 && filter->groups == filter->input_channels)
        return method_depthwise(preparation, filter, method);
    const WinogradForm *form = winograd_form(preparation->backend, filter);
    return form ? method_winograd(preparation, filter, form, method)
                : method_direct(preparation, filter, method);
}

MatrixView filter_tap(const FilterWeights *weights, size_t group, ptrdiff_t row, ptrdiff_t column) {
    ptrdiff_t at = (ptrdiff_t)group * weights->group_step + row * weights->row_step +
                   column * weights->column_step;
    return (MatrixView){weights->values + at, weights->input_step, weights->output_step};
}

void filter_finished(const Filter *filter, const FilterCall *call, size_t first_pixel,
                     size_t pixels, size_t first_channel, size_t channels) {
    if (!call->followed) return;
    size_t all = filter->output_channels;
    if (channels == all) {
        call_finished(call->followed, first_pixel * all, pixels * all);
        return;
    }
    for (size_t pixel = first_pixel; pixel < first_pixel + pixels; pixel++)
        call_finished(call->followed, pixel * all + first_channel, channels);
}

void pack_bias(const float *bias, size_t count, size_t padded, float *packed) {
    for (size_t i = 0; i < padded; i++)
        packed[i] = bias && i < count ? bias[i] : 0;
}
