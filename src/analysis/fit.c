#include "analysis/fit.h"

#include <math.h>

#include "analysis/score.h"
#include "base/noise.h"
#include "base/numbers.h"
#include "graph/values.h"

enum {
    LEAST_ROWS = 192,
    LEAST_VALUES = 4096,
    LEAST_FOR_OFFSET = 6, /* points */
};

/* An offset must explain this many times the error of one point, or it is taken for chance. */
static const double OFFSET_EVIDENCE = 16;
static const double GAIN_TOLERANCE = 0.05;

/* Over one channel's unsaturated points, with x the original's value and y the twin's. */
typedef struct {
    double count, x, y, xx, xy, yy;
} Moments;

typedef struct {
    const Twin *twin;
    size_t channels;
    Moments *moments;
    double signal, noise;
    float low, high;
} Gathering;

static void gather_row(Gathering *gathering, const float *original, const float *came) {
    const Twin *twin = gathering->twin;
    for (size_t c = 0; c < gathering->channels; c++) {
        double x = original[c], y = came[c];
        if (!isfinite(x) || !isfinite(y)) continue;
        gathering->low = MIN(gathering->low, original[c]);
        gathering->high = MAX(gathering->high, original[c]);
        double clamped = CLAMP(x, twin->low, twin->high);
        gathering->signal += clamped * clamped;
        gathering->noise += (y - clamped) * (y - clamped);
        /* An exact 0 may be a ReLU's, which a symmetric range does not show as saturation. */
        if (y <= twin->low || y >= twin->high || (x == 0 && y == 0)) continue;
        Moments *m = &gathering->moments[c];
        *m = (Moments){m->count + 1,  m->x + x,      m->y + y,
                       m->xx + x * x, m->xy + x * y, m->yy + y * y};
    }
}

static bool gather(Gathering *gathering, const Probes *probes, float *came) {
    const Twin *twin = gathering->twin;
    size_t channels = gathering->channels, rows = tensor_elements(twin->original) / channels;
    size_t wanted = MAX((size_t)LEAST_ROWS, LEAST_VALUES / channels);
    size_t stride = divide_up(rows, divide_up(wanted, probes->count));
    Tensor one_row = *twin->last;
    one_row.shape = (Shape){1, {(int32_t)channels}};
    for (size_t probe = 0; probe < probes->count; probe++) {
        const float *original = runner_tensor(probes->floats[probe], twin->original);
        const char *stored = runner_tensor(probes->quantized[probe], twin->last);
        for (size_t first = 0; first < rows; first += stride) {
            size_t row = first + noise_bits(probe * rows + first) % MIN(stride, rows - first);
            TRY(tensor_to_reals(&one_row, stored + row * tensor_bytes(&one_row), came));
            gather_row(gathering, original + row * channels, came);
        }
    }
    return true;
}

/* Returns the squared error that is left, as it would be on as many new points. */
static double fit_channel(const Moments *m, float step, float *gain, float *offset) {
    double spread = m->xx, slope = m->xy / m->xx, shift = 0, terms = 1;
    double left = fmax(m->yy - slope * m->xy, 0);
    double centred_xx = m->xx - m->x * m->x / m->count, centred_xy = m->xy - m->x * m->y / m->count;
    if (m->count >= LEAST_FOR_OFFSET && centred_xx > 1e-6 * m->xx) {
        double centred_yy = m->yy - m->y * m->y / m->count;
        double centred_left = fmax(centred_yy - centred_xy * centred_xy / centred_xx, 0);
        if (left - centred_left > OFFSET_EVIDENCE * centred_left / (m->count - 2)) {
            slope = centred_xy / centred_xx;
            shift = (m->y - slope * m->x) / m->count;
            spread = centred_xx;
            left = centred_left;
            terms = 2;
        }
    }
    double variance = fmax(left / fmax(m->count - terms, 1), (double)step * step / 12);
    bool is_known = sqrt(variance / spread) < GAIN_TOLERANCE * fabs(slope) &&
                    isnormal((float)slope) && isfinite((float)shift);
    *gain = is_known ? (float)slope : 0;
    *offset = is_known ? (float)shift : 0;
    return variance * (m->count + terms);
}

bool fit_twin(Arena *arena, const Twin *twin, const Probes *probes, Fit *fit) {
    SCOPED_ARENA(scratch);
    Gathering gathering = {twin, shape_channels(&twin->original->shape)};
    float *came;
    *fit = (Fit){0};
    TRY(ALLOCATE(&scratch, gathering.moments, gathering.channels));
    TRY(ALLOCATE(&scratch, came, gathering.channels));
    TRY(ALLOCATE(arena, fit->gains, gathering.channels));
    TRY(ALLOCATE(arena, fit->offsets, gathering.channels));
    TRY(gather(&gathering, probes, came));

    double plain = 0, rescaled = 0, variation = 0;
    for (size_t c = 0; c < gathering.channels; c++) {
        const Moments *m = &gathering.moments[c];
        if (!(m->xx > 0)) continue;
        double left = fit_channel(m, twin->step, &fit->gains[c], &fit->offsets[c]);
        double as_it_is = fmax(m->yy - 2 * m->xy + m->xx, 0);
        plain += as_it_is;
        rescaled += fit->gains[c] != 0 && m->count > 1 ? left : as_it_is;
        variation += m->yy - m->y * m->y / m->count;
    }
    fit->plain_sqnr = decibels(gathering.signal, gathering.noise);
    fit->rescaled_sqnr = rescaled > 0 ? decibels(variation, rescaled) : 0;
    /* Between floats, anything below this is float32's own rounding. */
    fit->improvement = plain > 1e-9 * gathering.signal ? plain / fmax(rescaled, 1e-12 * plain) : 1;
    fit->low = gathering.low;
    fit->high = gathering.high;
    return true;
}
