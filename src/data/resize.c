#include "data/resize.h"

#include <math.h>
#include <string.h>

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

/* Along one stored axis, each output is the weighted sum of `count` inputs from its `first`. */
typedef struct {
    size_t inputs, outputs;
    bool is_mirrored;
    size_t stride; /* on the canvas, in pixels */
    size_t count, *first;
    float *weights;
} Taps;

static size_t mirrored(const Taps *taps, size_t index, size_t count) {
    return taps->is_mirrored ? count - 1 - index : index;
}

/* The outputs cover the central `kept` of the inputs. They are placed on the upright image, since
 * ties do not fall alike from both ends. */
static bool plan_taps(Arena *arena, TareResize method, double kept, Taps *taps) {
    double inputs = (double)taps->inputs;
    /* Pillow holds the ends as float32. */
    float start = (float)((inputs - kept) / 2), end = (float)((inputs + kept) / 2);
    double step = (double)(end - start) / (double)taps->outputs;
    double stretch = filters[method].antialiases ? fmax(step, 1) : 1;
    double radius = filters[method].radius * stretch;
    size_t count = taps->count = MIN((size_t)ceil(2 * radius), taps->inputs);
    TRY(ALLOCATE(arena, taps->first, taps->outputs) &&
        ALLOCATE(arena, taps->weights, taps->outputs * count));
    double centre = 0;
    for (size_t upright = 0; upright < taps->outputs; upright++) {
        /* For NEAREST, Pillow adds up the steps, and their rounding decides ties. */
        bool adds_up = method == TARE_RESIZE_NEAREST && upright > 0;
        centre = adds_up ? centre + step : start + ((double)upright + 0.5) * step;
        double first = CLAMP(floor(centre - radius + 0.5), 0, inputs - (double)count), total = 0;
        size_t i = mirrored(taps, upright, taps->outputs);
        float *weights = taps->weights + i * count;
        taps->first[i] = mirrored(taps, (size_t)first, taps->inputs - count + 1);
        for (size_t tap = 0; tap < count; tap++) {
            double distance = (first + (double)mirrored(taps, tap, count) - centre + 0.5) / stretch;
            weights[tap] = count == 1 ? 1 : (float)filters[method].weight(distance);
            total += weights[tap];
        }
        for (size_t tap = 0; tap < count; tap++)
            weights[tap] = (float)(weights[tap] / total);
    }
    return true;
}

/* The most outputs that one input adds to. */
static size_t most_overlaps(const Taps *taps) {
    size_t most = 1;
    for (size_t oldest = 0, i = 0; i < taps->outputs; i++) {
        while (taps->first[oldest] + taps->count <= taps->first[i])
            oldest++;
        most = MAX(most, i - oldest + 1);
    }
    return most;
}

/* Pillow keeps 8 bits after each pass. */
static Pixel to_eight_bits(Pixel pixel) {
    Mask whole = __builtin_convertvector(pixel + 0.5F, Mask), too_bright = whole > 255;
    return __builtin_convertvector((whole | too_bright) & (whole > 0) & 255, Pixel);
}

/* The luma of ITU-R BT.601, in place of red. */
static void to_grey(uint8_t *pixels, size_t count) {
    for (uint8_t *pixel = pixels; pixel < pixels + count * PIXEL_SIZE; pixel += PIXEL_SIZE)
        *pixel = (uint8_t)((19595 * pixel[0] + 38470 * pixel[1] + 7471 * pixel[2] + 32768) >> 16);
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

typedef struct {
    const Canvas *canvas;
    Taps across, down;
    bool rounds;
    bool goes_down_first;
    Pixel *wide, *narrow; /* a row before and after it is resampled */
    Pixel *sums;          /* a ring of the output rows from `finished` up to `started` */
    size_t sum_width, sum_count;
    size_t finished, started;
} Resizer;

static Pixel *sums_of(const Resizer *resizer, size_t y) {
    return resizer->sums + y % resizer->sum_count * resizer->sum_width;
}

static void paint_row(const Resizer *resizer, size_t y, const Pixel *row) {
    const Canvas *canvas = resizer->canvas;
    const Taps *across = &resizer->across, *down = &resizer->down;
    size_t width = across->outputs, pixel_size = canvas->is_planar ? 1 : canvas->colors;
    size_t color_stride = canvas->is_planar ? canvas->height * canvas->width : 1;
    size_t corner = mirrored(down, y, down->outputs) * down->stride +
                    mirrored(across, 0, width) * across->stride;
    ptrdiff_t step = (across->is_mirrored ? -1 : 1) * (ptrdiff_t)(across->stride * pixel_size);
    for (size_t color = 0; color < canvas->colors; color++) {
        bool swaps = canvas->order == TARE_COLORS_BGR && canvas->colors > 1 && color < 3;
        const float *from = (const float *)row + (swaps ? 2 - color : color);
        float *to = canvas->values + corner * pixel_size + color * color_stride;
        for (size_t x = 0; x < width; x++)
            to[(ptrdiff_t)x * step] = from[x * PIXEL_SIZE];
    }
}

static void finish_row(const Resizer *resizer, size_t y) {
    Pixel *sums = sums_of(resizer, y);
    size_t width = resizer->sum_width;
    for (size_t x = 0; resizer->rounds && x < width; x++)
        sums[x] = to_eight_bits(sums[x]);
    if (resizer->goes_down_first)
        resample_row(&resizer->across, resizer->rounds, sums, resizer->narrow);
    paint_row(resizer, y, resizer->goes_down_first ? resizer->narrow : sums);
}

static void add_weighted(const Pixel *restrict row, float weight, size_t width,
                         Pixel *restrict sums) {
    for (size_t x = 0; x < width; x++)
        sums[x] += row[x] * weight;
}

static void take_row(Resizer *resizer, size_t number, uint8_t *pixels) {
    const Taps *across = &resizer->across, *down = &resizer->down;
    while (resizer->started < down->outputs && down->first[resizer->started] == number)
        memset(sums_of(resizer, resizer->started++), 0, resizer->sum_width * sizeof(Pixel));
    if (resizer->finished == resizer->started) return;

    if (resizer->canvas->colors == 1) to_grey(pixels, across->inputs);
    widen(pixels, (float *)resizer->wide, across->inputs * PIXEL_SIZE);
    if (!resizer->goes_down_first)
        resample_row(across, resizer->rounds, resizer->wide, resizer->narrow);
    for (size_t y = resizer->finished; y < resizer->started; y++) {
        size_t tap = number - down->first[y];
        add_weighted(resizer->goes_down_first ? resizer->wide : resizer->narrow,
                     down->weights[y * down->count + tap], resizer->sum_width, sums_of(resizer, y));
        if (tap == down->count - 1) finish_row(resizer, resizer->finished++);
    }
}

static bool plan_axes(Arena *arena, const Image *image, TareResize method, float crop,
                      Resizer *resizer) {
    const Canvas *canvas = resizer->canvas;
    size_t sizes[] = {canvas->width, canvas->height}, strides[] = {1, canvas->width};
    bool x = image->transposes, y = !x;
    resizer->across = (Taps){image->width, sizes[x], image->mirrors_x, strides[x]};
    resizer->down = (Taps){image->height, sizes[y], image->mirrors_y, strides[y]};
    double kept_width = (double)image->width, kept_height = (double)image->height;
    if (crop > 0) {
        double zoom = crop * fmin(kept_width / (double)sizes[x], kept_height / (double)sizes[y]);
        kept_width = zoom * (double)sizes[x];
        kept_height = zoom * (double)sizes[y];
    }
    return plan_taps(arena, method, kept_width, &resizer->across) &&
           plan_taps(arena, method, kept_height, &resizer->down);
}

/* Rounding between the passes makes their order matter. Pillow starts with the upright image's
 * columns only if they shrink by much more than its rows do. */
static bool pillow_starts_with_columns(const Taps *rows, const Taps *columns) {
    ptrdiff_t width_lost = (ptrdiff_t)rows->inputs - (ptrdiff_t)rows->outputs;
    return (ptrdiff_t)columns->inputs - (ptrdiff_t)columns->outputs > MAX(2 * width_lost, 0);
}

bool image_resize(const Image *image, TareResize method, float crop, const Canvas *canvas) {
    SCOPED_ARENA(scratch);
    Resizer resizer = {canvas, .rounds = method != TARE_RESIZE_TENSORFLOW};
    TRY(plan_axes(&scratch, image, method, crop, &resizer));
    if (resizer.rounds)
        resizer.goes_down_first = image->transposes
                                      ? !pillow_starts_with_columns(&resizer.down, &resizer.across)
                                      : pillow_starts_with_columns(&resizer.across, &resizer.down);
    resizer.sum_width = resizer.goes_down_first ? image->width : resizer.across.outputs;
    resizer.sum_count = most_overlaps(&resizer.down);
    resizer.sums =
        scratch_allocate(&scratch, resizer.sum_count * resizer.sum_width * sizeof(Pixel));
    resizer.wide = scratch_allocate(&scratch, image->width * sizeof(Pixel));
    resizer.narrow = scratch_allocate(&scratch, resizer.across.outputs * sizeof(Pixel));
    uint8_t *pixels = scratch_allocate(&scratch, image->width * PIXEL_SIZE);
    TRY(resizer.sums && resizer.wide && resizer.narrow && pixels);
    for (size_t number = 0; number < image->height; number++) {
        TRY(image->read_row(image->decoder, pixels));
        take_row(&resizer, number, pixels);
    }
    return true;
}
