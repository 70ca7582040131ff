/* Brightness and contrast variants of image samples, which widen ranges that few samples miss. */
#ifndef QUANTIZE_CALIBRATE_AUGMENT_H
#define QUANTIZE_CALIBRATE_AUGMENT_H

#include "quantize/subject.h"

bool has_image_input(const Graph *graph, const Feed *feed);

/* Applies the variant that belongs to this turn. Values stay between the sample's own extremes,
 * since nothing else says what black and white are. */
void relight_images(const Subject *subject, size_t turn, void *const *inputs);

#endif
