#include "data/image.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

/* Cameras write about ten. Each one costs a pass over the whole image. */
enum { MAX_SCANS = 200 };

typedef struct {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
} Decoder;

static void give_up(j_common_ptr state) {
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    set_error(state->err->msg_code == JERR_OUT_OF_MEMORY ? TARE_NO_MEMORY : TARE_INVALID,
              "the JPEG image cannot be decoded: %s", message);
    longjmp(((Decoder *)state)->escape, 1);
}

/* libjpeg only warns where it has lost data, and fills the gap with grey. */
static void heed_warning(j_common_ptr state, int level) {
    int code = state->err->msg_code;
    if (level < 0 && (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER ||
                      code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        give_up(state);
}

static void limit_scans(j_common_ptr state) {
    Decoder *decoder = (Decoder *)state;
    if (decoder->state.input_scan_number <= MAX_SCANS) return;
    set_error(TARE_UNSUPPORTED, "the JPEG image has more than %d scans", MAX_SCANS);
    longjmp(decoder->escape, 1);
}

/* As every writer follows Adobe, 255 is no ink. */
static void inks_to_colors(uint8_t *pixels, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint8_t *pixel = pixels + i * PIXEL_SIZE;
        for (int color = 0; color < 3; color++)
            pixel[color] = (uint8_t)((pixel[color] * pixel[3] + 127) / 255);
        pixel[3] = 255;
    }
}

static Bytes find_exif(jpeg_saved_marker_ptr marker) {
    for (; marker; marker = marker->next)
        if (marker->data_length > sizeof EXIF_PREFIX &&
            memcmp(marker->data, EXIF_PREFIX, sizeof EXIF_PREFIX) == 0)
            return (Bytes){marker->data, marker->data_length};
    return (Bytes){0};
}

static bool start(Decoder *decoder, Bytes file, Image *image) {
    struct jpeg_decompress_struct *state = &decoder->state;
    jpeg_create_decompress(state);
    state->progress = &decoder->progress;
    jpeg_mem_src(state, file.data, file.size);
    jpeg_save_markers(state, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(state, TRUE);
    TRY(image_describe(state->image_width, state->image_height, find_exif(state->marker_list),
                       image));
    if (state->out_color_space != JCS_CMYK) state->out_color_space = JCS_EXT_RGBA;
    jpeg_start_decompress(state);
    return true;
}

static bool start_or_escape(Decoder *decoder, Bytes file, Image *image) {
    if (setjmp(decoder->escape)) return false;
    return start(decoder, file, image);
}

static bool read_row(void *context, uint8_t *pixels) {
    Decoder *decoder = context;
    if (setjmp(decoder->escape)) return false;
    jpeg_read_scanlines(&decoder->state, &pixels, 1);
    if (decoder->state.out_color_space == JCS_CMYK)
        inks_to_colors(pixels, decoder->state.output_width);
    return true;
}

static void destroy(void *decoder) {
    jpeg_destroy_decompress(&((Decoder *)decoder)->state);
}

bool open_jpeg(Arena *arena, Bytes file, Image *image) {
    Decoder *decoder = NULL;
    TRY(ALLOCATE(arena, decoder, 1) && arena_defer(arena, destroy, decoder));
    decoder->state.err = jpeg_std_error(&decoder->errors);
    decoder->errors.error_exit = give_up;
    decoder->errors.emit_message = heed_warning;
    decoder->progress.progress_monitor = limit_scans;
    *image = (Image){.read_row = read_row, .decoder = decoder};
    return start_or_escape(decoder, file, image);
}
