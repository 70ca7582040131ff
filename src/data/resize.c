#include "data/resize.h"

#include <math.h>

#include "base/numbers.h"
#include "data/disk.h"

typedef float Pixel __attribute__((vector_size(PIXEL_SIZE * sizeof(float))));
typedef int32_t Mask __attribute__((vector_size(sizeof(Pixel))));

static double box(double x) {
    return x > -0.5 && x <= 0.5;
}

static double triangle(double x) {
    return fmax(1 - fabs(x), 0);
}

/* Keys's cubic, with a = -0.5. */
static double cubic(double x) {
    x = fabs(x);
    if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
    return x < 2 ? ((2.5 - 0.5 * x) * x - 4) * x + 2 : 0;
}

static double lanczos(double x) {
    if (fabs(x) >= 3) return 0;
    return x == 0 ? 1 : 3 * sin(M_PI * x) * sin(M_PI * x / 3) / (M_PI * M_PI * x * x);
}

static const struct {
    double (*weight)(double);
    double radius;
    bool antialiases; /* widens with the reduction */
} filters[] = {
    [TARE_RESIZE_BILINEAR] = {triangle, 1, true}, [TARE_RESIZE_BICUBIC] = {cubic, 2, true},
    [TARE_RESIZE_LANCZOS] = {lanczos, 3, true},   [TARE_RESIZE_BOX] = {box, 0.5, true},
    [TARE_RESIZE_NEAREST] = {box, 0.5, false},    [TARE_RESIZE_TENSORFLOW] = {triangle, 1, false},
};

/* Along one axis, each output is the weighted sum of `count` inputs from its `first`. */
typedef struct {
    size_t outputs, count;
    size_t *first;
    float *weights;
} Taps;

/* The outputs cover the central `kept` of the inputs. */
static bool plan_taps(Arena *arena, TareResize method, size_t inputs, double kept, size_t outputs,
                      Taps *taps) {
    /* Pillow holds the ends as float32. */
    float start = (float)(((double)inputs - kept) / 2), end = (float)(((double)inputs + kept) / 2);
    double step = (double)(end - start) / (double)outputs;
    double stretch = filters[method].antialiases ? fmax(step, 1) : 1;
    double radius = filters[method].radius * stretch;
    *taps = (Taps){outputs, MIN((size_t)ceil(2 * radius), inputs)};
    TRY(ALLOCATE(arena, taps->first, outputs) &&
        ALLOCATE(arena, taps->weights, outputs * taps->count));
    for (size_t i = 0; i < outputs; i++) {
        double centre = start + ((double)i + 0.5) * step, total = 0;
        double first = CLAMP(floor(centre - radius + 0.5), 0, (double)(inputs - taps->count));
        float *weights = taps->weights + i * taps->count;
        taps->first[i] = (size_t)first;
        for (size_t tap = 0; tap < taps->count; tap++) {
            double distance = (first + (double)tap - centre + 0.5) / stretch;
            weights[tap] = taps->count == 1 ? 1 : (float)filters[method].weight(distance);
            total += weights[tap];
        }
        for (size_t tap = 0; tap < taps->count; tap++)
            weights[tap] = (float)(weights[tap] / total);
    }
    return true;
}

/* Pillow keeps 8 bits after each pass. */
static Pixel to_eight_bits(Pixel pixel) {
    Mask whole = __builtin_convertvector(pixel + 0.5F, Mask), too_bright = whole > 255;
    return __builtin_convertvector((whole | too_bright) & (whole > 0) & 255, Pixel);
}

static void widen(const uint8_t *restrict from, float *restrict to, size_t count) {
    enum { BLOCK = 16 }; /* a loop of fixed length becomes vector code */
    size_t i = 0;
    for (; i + BLOCK <= count; i += BLOCK)
        for (size_t j = 0; j < BLOCK; j++)
            to[i + j] = from[i + j];
    for (; i < count; i++)
        to[i] = from[i];
}

static void resample_row(const Taps *taps, bool rounds, const Pixel *from, Pixel *to) {
    for (size_t x = 0; x < taps->outputs; x++) {
        const float *weights = taps->weights + x * taps->count;
        const Pixel *window = from + taps->first[x];
        Pixel sum = {0};
        for (size_t tap = 0; tap < taps->count; tap++)
            sum += window[tap] * weights[tap];
        to[x] = rounds ? to_eight_bits(sum) : sum;
    }
}

/* `rows` is a ring of the latest `taps->count` resampled rows. */
static void blend_rows(const Taps *taps, size_t y, bool rounds, const Pixel *rows, size_t width,
                       Pixel *to) {
    for (size_t x = 0; x < width; x++)
        to[x] = (Pixel){0};
    for (size_t tap = 0; tap < taps->count; tap++) {
        const Pixel *row = rows + (taps->first[y] + tap) % taps->count * width;
        float weight = taps->weights[y * taps->count + tap];
        for (size_t x = 0; x < width; x++)
            to[x] += row[x] * weight;
    }
    for (size_t x = 0; rounds && x < width; x++)
        to[x] = to_eight_bits(to[x]);
}

static void paint_row(const Canvas *canvas, size_t y, const Pixel *row) {
    size_t width = canvas->width, step = canvas->is_planar ? 1 : canvas->colors;
    for (size_t color = 0; color < canvas->colors; color++) {
        size_t start = canvas->is_planar ? color * canvas->height * width : color;
        float *to = canvas->values + start + y * width * step;
        for (size_t x = 0; x < width; x++)
            to[x * step] = row[x][color];
    }
}

bool image_resize(const Image *image, TareResize method, float crop, const Canvas *canvas) {
    SCOPED_ARENA(scratch);
    Arena *arena = &scratch;
    size_t width = canvas->width, height = canvas->height;
    double kept_width = (double)image->width, kept_height = (double)image->height;
    if (crop > 0) {
        double zoom = crop * fmin(kept_width / (double)width, kept_height / (double)height);
        kept_width = zoom * (double)width;
        kept_height = zoom * (double)height;
    }
    Taps across, down;
    TRY(plan_taps(arena, method, image->width, kept_width, width, &across) &&
        plan_taps(arena, method, image->height, kept_height, height, &down));
    Pixel *line = scratch_allocate(arena, image->width * sizeof *line);
    Pixel *rows = scratch_allocate(arena, down.count * width * sizeof *rows);
    Pixel *result = scratch_allocate(arena, width * sizeof *result);
    TRY(line && rows && result);

    bool rounds = method != TARE_RESIZE_TENSORFLOW;
    size_t row_size = image->width * PIXEL_SIZE, next = 0;
    for (size_t y = 0; y < height; y++) {
        for (next = MAX(next, down.first[y]); next < down.first[y] + down.count; next++) {
            widen(image->pixels + next * row_size, (float *)line, row_size);
            resample_row(&across, rounds, line, rows + next % down.count * width);
        }
        blend_rows(&down, y, rounds, rows, width, result);
        paint_row(canvas, y, result);
    }
    return true;
}
