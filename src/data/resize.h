/* Resampling an image, along its rows and then its columns. */
#ifndef DATA_RESIZE_H
#define DATA_RESIZE_H

#include "data/image.h"
#include "tare/samples.h"

/* Gives PIXEL_SIZE floats for each pixel. TareSampleOptions explains `method` and `crop`. */
bool image_resize(Arena *arena, const Image *image, size_t width, size_t height, TareResize method,
                  float crop, float **resized) MUST_CHECK;

#endif
