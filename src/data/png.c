#include "data/image.h"

#include <spng.h>
#include <string.h>

enum { MAX_CHUNK_BYTES = 1 << 26 };

static bool succeeded(int status) {
    return status == 0 || FAIL(status == SPNG_EMEM ? TARE_NO_MEMORY : TARE_INVALID,
                               "the PNG image cannot be decoded: %s", spng_strerror(status));
}

static void destroy(void *decoder) {
    spng_ctx_free(decoder);
}

static bool copy_exif(Arena *arena, spng_ctx *decoder, Image *image) {
    struct spng_exif exif;
    if (spng_get_exif(decoder, &exif) != 0) return true;
    uint8_t *copy = NULL;
    TRY(ALLOCATE(arena, copy, sizeof EXIF_PREFIX + exif.length));
    memcpy(copy, EXIF_PREFIX, sizeof EXIF_PREFIX);
    memcpy(copy + sizeof EXIF_PREFIX, exif.data, exif.length);
    image->exif = (Bytes){copy, sizeof EXIF_PREFIX + exif.length};
    return true;
}

bool decode_png(Arena *arena, Bytes file, Image *image) {
    spng_ctx *decoder = spng_ctx_new(0);
    TRY(succeeded(decoder ? 0 : SPNG_EMEM) && arena_defer(arena, destroy, decoder));
    struct spng_ihdr header;
    TRY(succeeded(spng_set_chunk_limits(decoder, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES)) &&
        succeeded(spng_set_png_buffer(decoder, file.data, file.size)) &&
        succeeded(spng_get_ihdr(decoder, &header)) &&
        image_allocate(arena, header.width, header.height, image));
    size_t size = image->width * image->height * PIXEL_SIZE;
    return succeeded(
               spng_decode_image(decoder, image->pixels, size, SPNG_FMT_RGBA8, SPNG_DECODE_TRNS)) &&
           copy_exif(arena, decoder, image);
}
