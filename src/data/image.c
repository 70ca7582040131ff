#include "data/image.h"

#include <libexif/exif-data.h>
#include <string.h>

#include "data/disk.h"
#include "data/view.h"

bool image_allocate(Arena *arena, size_t width, size_t height, Image *image) {
    REQUIRE_SUPPORT(width <= MAX_IMAGE_SIDE && height <= MAX_IMAGE_SIDE &&
                        width * height <= MAX_IMAGE_PIXELS,
                    "it is %zux%zu, past the limit of %d megapixels or %d on a side", width, height,
                    MAX_IMAGE_PIXELS / 1000000, MAX_IMAGE_SIDE);
    image->width = width;
    image->height = height;
    return (image->pixels = scratch_allocate(arena, width * height * PIXEL_SIZE));
}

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

static bool turn_upright(Arena *arena, Image *image) {
    unsigned orientation = 1;
    TRY(read_orientation(image->exif, &orientation));
    if (orientation < 2 || orientation > 8) return true;
    bool transposes = orientation >= 5;
    bool mirrors_x = orientation == 2 || orientation == 3 || orientation >= 7;
    bool mirrors_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    ptrdiff_t row = (ptrdiff_t)image->width * PIXEL_SIZE;
    const uint8_t *corner = image->pixels + (mirrors_x ? row - PIXEL_SIZE : 0) +
                            (mirrors_y ? ((ptrdiff_t)image->height - 1) * row : 0);
    View view = {TARE_UINT32, .rank = 2};
    view.dims[transposes] = image->height;
    view.strides[transposes] = mirrors_y ? -row : row;
    view.dims[!transposes] = image->width;
    view.strides[!transposes] = mirrors_x ? -PIXEL_SIZE : PIXEL_SIZE;
    TRY(image_allocate(arena, view.dims[1], view.dims[0], image));
    view_gather(&view, corner, image->pixels);
    return true;
}

static bool starts_with(Bytes file, const char *magic) {
    return file.size >= strlen(magic) && memcmp(file.data, magic, strlen(magic)) == 0;
}

bool image_decode(Arena *arena, Bytes file, Image *image) {
    *image = (Image){0};
    bool is_png = starts_with(file, "\x89PNG");
    REQUIRE(is_png || starts_with(file, "\xff\xd8"), "it is neither a JPEG nor a PNG image");
    return (is_png ? decode_png : decode_jpeg)(arena, file, image) && turn_upright(arena, image);
}
