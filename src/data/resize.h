/* Turning an image upright and resampling it, as its rows are decoded. */
#ifndef DATA_RESIZE_H
#define DATA_RESIZE_H

#include "data/image.h"
#include "tare/samples.h"

/* Where the pixels go: as grey, as three colours, or with alpha too. */
typedef struct {
    size_t width, height, colors;
    TareColors order;
    bool is_planar; /* all of one colour comes before the next */
    float *values;
} Canvas;

/* TareSampleOptions explains `method` and `crop`. */
bool image_resize(const Image *image, TareResize method, float crop,
                  const Canvas *canvas) MUST_CHECK;

#endif
