/* Resampling an image, along its rows and then its columns. */
#ifndef DATA_RESIZE_H
#define DATA_RESIZE_H

#include "data/image.h"
#include "tare/samples.h"

/* Where the first `colors` of each pixel go. */
typedef struct {
    size_t width, height, colors;
    bool is_planar; /* all of one colour comes before the next */
    float *values;
} Canvas;

/* TareSampleOptions explains `method` and `crop`. */
bool image_resize(const Image *image, TareResize method, float crop,
                  const Canvas *canvas) MUST_CHECK;

#endif
