#include "data/image.h"

#include <libexif/exif-data.h>
#include <string.h>

/* 1 to 8, where 1 is upright. */
static bool read_orientation(Bytes exif, unsigned *orientation) {
    *orientation = 1;
    if (exif.size == 0) return true;
    ExifData *data = exif_data_new_from_data(exif.data, (unsigned)exif.size);
    TRY(data || FAIL(TARE_NO_MEMORY, "out of memory"));
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort))
        *orientation = exif_get_short(entry->data, exif_data_get_byte_order(data));
    exif_data_unref(data);
    return true;
}

bool image_describe(size_t width, size_t height, Bytes exif, Image *image) {
    REQUIRE_SUPPORT(width <= MAX_IMAGE_SIDE && height <= MAX_IMAGE_SIDE &&
                        width * height <= MAX_IMAGE_PIXELS,
                    "it is %zux%zu, past the limit of %d megapixels or %d on a side", width, height,
                    MAX_IMAGE_PIXELS / 1000000, MAX_IMAGE_SIDE);
    unsigned turn = 1;
    TRY(read_orientation(exif, &turn));
    image->width = width;
    image->height = height;
    image->mirrors_x = turn == 2 || turn == 3 || turn == 7 || turn == 8;
    image->mirrors_y = turn == 3 || turn == 4 || turn == 6 || turn == 7;
    image->transposes = turn >= 5 && turn <= 8;
    return true;
}

static bool starts_with(Bytes file, const char *magic) {
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

bool image_open(Arena *arena, Bytes file, Image *image) {
    bool is_png = starts_with(file, "\x89PNG");
    REQUIRE(is_png || starts_with(file, "\xff\xd8"), "it is neither a JPEG nor a PNG image");
    return (is_png ? open_png : open_jpeg)(arena, file, image);
}
