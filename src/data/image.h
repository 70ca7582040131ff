/* Decoding JPEG and PNG files. */
#ifndef DATA_IMAGE_H
#define DATA_IMAGE_H

#include "base/arena.h"

enum { PIXEL_SIZE = 4, MAX_IMAGE_SIDE = 65535, MAX_IMAGE_PIXELS = 1 << 27 };

typedef struct {
    size_t width, height;
    uint8_t *pixels; /* red, green, blue and alpha, row by row */
    Bytes exif;      /* as a JPEG file holds it, from "Exif" on; or empty */
} Image;

/* Goes by the content, not the name. The image is turned as its EXIF orientation says. */
bool image_decode(Arena *arena, Bytes file, Image *image) MUST_CHECK;

/* For the two decoders. */
bool image_allocate(Arena *arena, size_t width, size_t height, Image *image) MUST_CHECK;
bool decode_jpeg(Arena *arena, Bytes file, Image *image) MUST_CHECK;
bool decode_png(Arena *arena, Bytes file, Image *image) MUST_CHECK;

#define EXIF_PREFIX "Exif\0"

#endif
