#include "data/image.h"

#include <png.h>
#include <string.h>

#include "data/disk.h"

enum { SIGNATURE_SIZE = 8, CHUNK_HEAD = 8, CHUNK_FRAME = 12 };

typedef struct {
    png_structp state;
    png_infop info;
    Bytes unread;
    png_bytep *rows; /* of an interlaced image, which is decoded at once; else NULL */
    size_t row_size;
} Decoder;

static void give_up(png_structp state, const char *message) {
    set_error(TARE_INVALID, "the PNG image cannot be decoded: %s", message);
    png_longjmp(state, 1);
}

/* libpng would print it. */
static void ignore_warning(png_structp state, const char *message) {
    (void)state;
    (void)message;
}

static void supply(png_structp state, png_bytep to, size_t size) {
    Bytes *unread = png_get_io_ptr(state);
    if (size > unread->size) png_error(state, "it is cut short");
    memcpy(to, unread->data, size);
    *unread = (Bytes){unread->data + size, unread->size - size};
}

/* The chunk may follow the pixels, where libpng would find it too late. */
static bool find_exif(Arena *arena, Bytes file, Bytes *exif) {
    for (size_t at = SIGNATURE_SIZE, size = 0; at + CHUNK_FRAME <= file.size;
         at += CHUNK_FRAME + size) {
        size = png_get_uint_32(file.data + at);
        if (size > file.size - at - CHUNK_FRAME) break;
        if (memcmp(file.data + at + 4, "eXIf", 4) != 0) continue;
        uint8_t *copy = NULL;
        TRY(ALLOCATE(arena, copy, sizeof EXIF_PREFIX + size));
        memcpy(copy, EXIF_PREFIX, sizeof EXIF_PREFIX);
        memcpy(copy + sizeof EXIF_PREFIX, file.data + at + CHUNK_HEAD, size);
        *exif = (Bytes){copy, sizeof EXIF_PREFIX + size};
        break;
    }
    return true;
}

static bool decode_whole(Arena *arena, Decoder *decoder, size_t height) {
    uint8_t *pixels = scratch_allocate(arena, height * decoder->row_size);
    TRY(pixels && ALLOCATE(arena, decoder->rows, height));
    for (size_t y = 0; y < height; y++)
        decoder->rows[y] = pixels + y * decoder->row_size;
    png_read_image(decoder->state, decoder->rows);
    return true;
}

static bool start(Arena *arena, Decoder *decoder, Image *image) {
    png_structp state = decoder->state;
    Bytes exif = {0};
    TRY(find_exif(arena, decoder->unread, &exif));
    png_set_read_fn(state, &decoder->unread, supply);
    png_set_compression_buffer_size(state, DISK_CHUNK);
    png_set_keep_unknown_chunks(state, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels' */
#ifdef PNG_IGNORE_ADLER32 /* each chunk's CRC already covers the data */
    png_set_option(state, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
#endif
    png_read_info(state, decoder->info);
    TRY(image_describe(png_get_image_width(state, decoder->info),
                       png_get_image_height(state, decoder->info), exif, image));
    png_set_expand(state);
    png_set_strip_16(state);
    png_set_gray_to_rgb(state);
    png_set_add_alpha(state, UINT8_MAX, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(state);
    png_read_update_info(state, decoder->info);
    decoder->row_size = image->width * PIXEL_SIZE;
    return passes == 1 || decode_whole(arena, decoder, image->height);
}

static bool start_or_escape(Arena *arena, Decoder *decoder, Image *image) {
    if (setjmp(png_jmpbuf(decoder->state))) return false;
    return start(arena, decoder, image);
}

static bool read_row(void *context, uint8_t *pixels) {
    Decoder *decoder = context;
    if (setjmp(png_jmpbuf(decoder->state))) return false;
    if (decoder->rows)
        memcpy(pixels, *decoder->rows++, decoder->row_size);
    else
        png_read_row(decoder->state, pixels, NULL);
    return true;
}

static void destroy(void *context) {
    Decoder *decoder = context;
    png_destroy_read_struct(&decoder->state, &decoder->info, NULL);
}

bool open_png(Arena *arena, Bytes file, Image *image) {
    Decoder *decoder = NULL;
    TRY(ALLOCATE(arena, decoder, 1) && arena_defer(arena, destroy, decoder));
    decoder->state = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, give_up, ignore_warning);
    decoder->info = png_create_info_struct(decoder->state);
    TRY(decoder->info || FAIL(TARE_NO_MEMORY, "out of memory"));
    decoder->unread = file;
    *image = (Image){.read_row = read_row, .decoder = decoder};
    return start_or_escape(arena, decoder, image);
}
