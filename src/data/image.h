/* Decoding JPEG and PNG files a row at a time, so that a photograph is never whole in memory. */
#ifndef DATA_IMAGE_H
#define DATA_IMAGE_H

#include "base/arena.h"

enum { PIXEL_SIZE = 4, MAX_IMAGE_SIDE = 65535, MAX_IMAGE_PIXELS = 1 << 27 };

typedef struct {
    size_t width, height; /* as it is stored */

    /* What turns it upright: first the mirrors, then the transposition. */
    bool mirrors_x, mirrors_y, transposes;

    /* Gives the next row's red, green, blue and alpha. Damage may show as late as the last row. */
    bool (*read_row)(void *decoder, uint8_t *pixels);
    void *decoder;
} Image;

/* Goes by the content, not the name. The image lasts as long as the arena and the file do. */
bool image_open(Arena *arena, Bytes file, Image *image) MUST_CHECK;

/* For the two decoders. `exif` is as a JPEG file holds it, from EXIF_PREFIX on; or empty. */
#define EXIF_PREFIX "Exif\0"
bool image_describe(size_t width, size_t height, Bytes exif, Image *image) MUST_CHECK;
bool open_jpeg(Arena *arena, Bytes file, Image *image) MUST_CHECK;
bool open_png(Arena *arena, Bytes file, Image *image) MUST_CHECK;

#endif
